//go:build linux

package main

import "slices"

var notifyRows = group("Notify",
	row{name: "SET x32, KEA, a subscriber", data: plainKeys, spoils: true, workload: preceded{
		notified(8, 32), [][]string{{"CONFIG", "SET", "notify-keyspace-events", "KEA"}},
	}},
	// The table has no limit, so that no invalidation comes among the replies.
	row{name: "GET x32, tracking", data: plainKeys, spoils: true, workload: preceded{
		pipeline{command: get, depth: 32, mayMiss: true},
		[][]string{{"CONFIG", "SET", "tracking-table-max-keys", "0"}, {"HELLO", "3"}, {"CLIENT", "TRACKING", "ON"}},
	}},
)

// preceded is a workload before each round of which every connection sends some commands.
type preceded struct {
	workload
	commands [][]string
}

func (w preceded) prepare(o *options) probe {
	round := w.workload.prepare(o)
	return func(s *server) (sample, error) {
		p, err := s.connect(o.connections)
		for i := 0; i < len(w.commands) && err == nil; i++ {
			_, err = p.do(o.connections, w.commands[i]...)
		}
		if err != nil {
			return sample{}, err
		}
		return round(s)
	}
}

// notified has writers set the same keys over and over, while a subscriber
// hears both notifications of each write.
func notified(writers, depth int) exchange {
	return func(o *options) (opening, parts tape) {
		const pattern = "__key*__:*"
		subscribe := part(o, 0, func(g *generator) { g.send("PSUBSCRIBE", pattern).expect("psubscribe", pattern, "1") })
		listen := part(o, writers*depth, func(g *generator) {
			for range 2 * writers * depth {
				g.current.replies++
				g.expect("pmessage", pattern)
				g.expectAny() // The channel and the text, since the writers come in any order.
				g.expectAny()
			}
		})
		write := part(o, 0, func(g *generator) {
			for item := range depth {
				set(g, item)
			}
		})
		return tape{subscribe}, append(tape{listen}, slices.Repeat(tape{write}, writers)...)
	}
}
