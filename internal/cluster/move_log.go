package cluster

import (
	"encoding/json"
	"fmt"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
)

// takeInCommand brings a part of a copy. The rest of a move reaches the target's
// log as the ordinary commands of the tail.
const takeInCommand = "CLUSTER-TAKE-IN"

// A slotChange is a logged change to the keys of whole slots.
type slotChange struct {
	name string
	run  func(*keyspace.Tx, slot.Range)
}

var (
	admitSlots      = slotChange{"CLUSTER-ADMIT", (*keyspace.Tx).AdmitArrivals}
	dropSlots       = slotChange{"CLUSTER-DROP", (*keyspace.Tx).DropSlots}
	discardArrivals = slotChange{"CLUSTER-DISCARD", func(tx *keyspace.Tx, _ slot.Range) { tx.DiscardArrivals() }}
)

// perform is for the leader, which must have the turn.
func (c slotChange) perform(tx *keyspace.Tx, r slot.Range) {
	c.run(tx, r)
	text, _ := json.Marshal(r) // It holds nothing that could fail.
	tx.NoteChange()
	tx.Record([]byte(c.name), [][]byte{text})
}

func (c slotChange) replay(tx *keyspace.Tx, args resp.Args, _ *resp.Writer) error {
	var r slot.Range
	if err := json.Unmarshal(args[1], &r); err != nil || r.First > r.Last || r.Last >= slot.Count {
		return fmt.Errorf("malformed range of slots %.100q", args[1])
	}
	c.run(tx, r)
	return nil
}

func runTakeIn(tx *keyspace.Tx, args resp.Args, _ *resp.Writer) error {
	tx.NoteChange()
	return tx.TakeIn(args[1])
}

func moveLogCommands() []command.Command {
	commands := []command.Command{{Name: takeInCommand, Arity: 2, Flags: command.Global, Run: runTakeIn}}
	for _, c := range []slotChange{admitSlots, dropSlots, discardArrivals} {
		commands = append(commands, command.Command{Name: c.name, Arity: 2, Flags: command.Global, Run: c.replay})
	}
	return commands
}
