package difftest

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

// comparedEvents is every class on every kind of channel, but for expiry, whose
// moment each server chooses.
const comparedEvents = "KESTIVg$lshztmnoc"

// A listener is subscribed to the keyspace notifications of both servers.
type listener struct {
	*client
	on bool
}

func (s servers) listen(t *testing.T) listener {
	l := listener{s.dial(t, "2"), s.events != ""}
	l.send("CONFIG", "SET", "notify-keyspace-events", s.events)
	l.send("PSUBSCRIBE", "__*key*@*__:*")
	return l
}

// compare compares the events since it was last called, which c caused by sending args.
func (l listener) compare(c *client, args []string) *difference {
	if !l.on {
		return nil
	}
	l.redis.Send("PING")
	l.riffle.Send("PING")
	got, want := heard(l.riffle), heard(l.redis)
	if c.erred { // A command that fails may do so before or after it looks for its key.
		got, want, c.erred = slices.DeleteFunc(got, isMiss), slices.DeleteFunc(want, isMiss), false
	}
	if slices.Equal(got, want) || slices.ContainsFunc(c.callsOf(args), raisesOtherEvents) {
		return nil
	}
	spell := func(events []string) reply { return reply{Kind: '+', Text: "events " + strings.Join(events, ", ")} }
	return &difference{args, spell(got), spell(want)}
}

// heard returns the events before a pong. The misses come last, sorted and once
// each, since how a command looks for keys is its own affair.
func heard(conn *redistest.Conn) (events []string) {
	var misses []string
	for message := conn.Receive().Strings(); message[0] != "pong"; message = conn.Receive().Strings() {
		if event := message[2] + " " + message[3]; isMiss(event) {
			misses = append(misses, event)
		} else {
			events = append(events, event)
		}
	}
	slices.Sort(misses)
	return append(events, slices.Compact(misses)...)
}

func isMiss(event string) bool { return strings.Contains(event, "keymiss") }

func raisesOtherEvents(args []string) bool {
	differ := otherEvents[strings.ToUpper(args[0])]
	return differ != nil && differ(args)
}

// otherEvents are the calls whose events are known to differ.
var otherEvents = map[string]func(args []string) bool{
	// Given a time that has passed, Redis sets the keys and expires them later. Riffle deletes them.
	"MSETEX": func(args []string) bool { return hasWord(args, "EXAT") || hasWord(args, "PXAT") },
}

// callsOf returns what may have run because of args.
func (c *client) callsOf(args []string) [][]string {
	if strings.EqualFold(args[0], "EXEC") {
		return c.queued
	}
	return [][]string{args}
}
