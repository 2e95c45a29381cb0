package command

import (
	"slices"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

// A narrator raises the keyspace events for what a call has changed. It runs
// only if the call changed something while notifications are on, so it may
// trust the arguments.
type narrator func(tx *keyspace.Tx, changes []keyspace.Change, args resp.Args)

// narrate raises the events of a call that has just settled, and returned err.
func (c *Command) narrate(tx *keyspace.Tx, args resp.Args, err error) {
	tell := c.Events
	if err != nil {
		tell = noEvent // It may still have changed a value's encoding.
	}
	tx.Narrate(func(changes []keyspace.Change) { tell(tx, changes, args) })
}

// usualEvents serves a command that declares none. Its event has its name.
func usualEvents(c *Command) narrator {
	name := c.fullName
	switch {
	case !c.Is(Write):
		return noEvent
	case c.Categories&AtKeyspace != 0:
		return genericEvent(name)
	case c.Categories&collections != 0 && len(c.Keys) > 0 && c.Keys[0].Use&Delete != 0:
		return removalEvent(name)
	}
	return event(name)
}

// event names the event, whose class is that of the value's type.
func event(name string) narrator {
	return func(tx *keyspace.Tx, changes []keyspace.Change, _ resp.Args) { tx.Tell(changes, 0, name) }
}

func genericEvent(name string) narrator {
	return func(tx *keyspace.Tx, changes []keyspace.Change, _ resp.Args) {
		tx.Tell(changes, keyspace.GenericEvents, name)
	}
}

// removalEvent is for a command that removes elements, which it may do by
// deleting the key when they are all to go.
func removalEvent(name string) narrator {
	return func(tx *keyspace.Tx, changes []keyspace.Change, _ resp.Args) {
		changes[0].Cause = keyspace.Edited
		tx.Tell(changes, 0, name)
	}
}

// fieldEvent is for a command whose arguments after the key are fields, each with an operand.
func fieldEvent(name string) narrator {
	return func(tx *keyspace.Tx, changes []keyspace.Change, args resp.Args) {
		var room [8][]byte
		fields := room[:0]
		for i := 2; i < len(args); i += 2 {
			fields = append(fields, args[i])
		}
		tx.Tell(changes, 0, name, fields...)
	}
}

// noEvent leaves only the events that follow from the change, or that the handler names.
var noEvent = event("")

func setEvents(tx *keyspace.Tx, changes []keyspace.Change, args resp.Args) {
	tx.Tell(changes, 0, "set")
	tellNewDeadline(tx, &changes[0], args[3:])
}

func mSetExEvents(tx *keyspace.Tx, changes []keyspace.Change, args resp.Args) {
	_, end := KeysCounted(1, 2, 0)[0].span(args)
	for i := range changes {
		c := &changes[i]
		tx.TellArrival(c)
		if tellNewDeadline(tx, c, args[end:]); c.Cause != keyspace.Deleted {
			tx.TellOf(c, 0, "set")
		}
		tx.TellDeparture(c)
	}
}

// tellNewDeadline is for a string that has been replaced. The deadline that it
// has is new, even if it equals the old one, unless it was kept.
func tellNewDeadline(tx *keyspace.Tx, c *keyspace.Change, options resp.Args) {
	if c.Deadline != object.Never && (c.Deadline != c.OldDeadline || !hasOption(options, "keepttl")) {
		tx.TellOf(c, keyspace.GenericEvents, "expire")
	}
}

func deadlineEvents(tx *keyspace.Tx, changes []keyspace.Change, _ resp.Args) {
	tx.Tell(changes, keyspace.GenericEvents, either(changes[0].Deadline == object.Never, "persist", "expire"))
}

func incrExEvents(tx *keyspace.Tx, changes []keyspace.Change, args resp.Args) {
	c, options := &changes[0], args[2:]
	tx.Tell(changes, 0, either(hasOption(options, "byfloat"), "incrbyfloat", "incrby"))
	timed := slices.ContainsFunc([]string{"ex", "px", "exat", "pxat"}, func(name string) bool { return hasOption(options, name) })
	if c.Cause != keyspace.Deleted && (c.Deadline != c.OldDeadline || timed && !hasOption(options, "enx")) {
		tx.TellOf(c, keyspace.GenericEvents, either(timed, "expire", "persist"))
	}
}

// bitOpEvents takes the deleting of the target and the writing of it for one replacement.
func bitOpEvents(tx *keyspace.Tx, changes []keyspace.Change, _ resp.Args) {
	last := changes[len(changes)-1:]
	if c := &last[0]; c.Is != object.None {
		c.Cause, c.Was = keyspace.Replaced, changes[0].Was
	}
	tx.Tell(last, 0, "set")
}

// arrivalEvents is for a command that puts a whole value in a key, which counts
// as new even if it replaces one. If the value left another key, that gets from.
func arrivalEvents(from, to string) narrator {
	return func(tx *keyspace.Tx, changes []keyspace.Change, _ resp.Args) {
		target := &changes[0]
		if target.Cause == keyspace.Deleted {
			tx.TellDeparture(target)
			return
		}
		if tx.TellOf(target, keyspace.CreationEvents, "new"); len(changes) > 1 {
			tx.TellOf(&changes[1], keyspace.GenericEvents, from)
		}
		tx.TellOf(target, keyspace.GenericEvents, to)
		tx.TellOverwrite(target)
	}
}

// multiPopEvents is for a command whose keys are counted at the given index, and
// followed by the end to pop from. The event is low if that is the word lowEnd.
func multiPopEvents(countAt int, lowEnd, low, high string) narrator {
	keys := KeysCounted(countAt, 1, 0)[0]
	return func(tx *keyspace.Tx, changes []keyspace.Change, args resp.Args) {
		_, end := keys.span(args)
		tx.Tell(changes, 0, either(is(args[end], lowEnd), low, high))
	}
}

func sMoveEvents(tx *keyspace.Tx, changes []keyspace.Change, _ resp.Args) {
	tx.Tell(changes[:1], 0, "srem")
	tx.Tell(changes[1:], 0, "sadd")
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}
