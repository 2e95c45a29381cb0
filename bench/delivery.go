//go:build linux

package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

var deliveryRows = group("Delivery",
	row{name: "PUBLISH to 50 subscribers", data: empty, workload: fanOut(50, 1)},
	row{name: "PUBLISH x16 to 50 subscribers", data: empty, workload: fanOut(50, 16)},
	row{name: "BLPOP queue, 25 producers and 25 consumers", data: empty, workload: queue(25, 25, 1)},
	row{name: "BLPOP queue, RPUSH x32 to 32 consumers", data: empty, workload: queue(1, 32, 32)},
)

// An exchange is a workload in which what some connections send is delivered
// to others. It goes in steps, in each of which every connection plays its part
// once, so that a faster server does not get larger batches or a longer queue.
// Its operations are deliveries.
type exchange func(o *options) (opening, parts tape)

func (e exchange) prepare(o *options) probe {
	opening, parts := e(o)
	return func(s *server) (sample, error) {
		s.hangUp()
		defer s.hangUp() // Subscribers are of no use to other rows.
		p, err := s.connect(len(parts))
		if err == nil {
			err = new(traffic).play(p, opening.once())
		}
		if err != nil {
			return sample{}, err
		}
		return timeTraffic(s, len(parts), func(p *pool, sent *traffic) (err error) {
			for end := time.Now().Add(o.roundLength); err == nil && time.Now().Before(end); {
				err = sent.play(p, parts.once())
			}
			return err
		})
	}
}

// part records a request.
func part(o *options, operations int, build func(*generator)) request {
	g := newGenerator(o, nil)
	build(g)
	g.current.operations = operations
	return g.current
}

func fanOut(subscribers, depth int) exchange {
	return func(o *options) (opening, parts tape) {
		const channel = "events"
		subscribe := part(o, 0, func(g *generator) { g.send("SUBSCRIBE", channel).expect("subscribe", channel, "1") })
		listen := part(o, depth, func(g *generator) {
			for item := range depth {
				g.current.replies++
				g.expect("message", channel, g.value(item))
			}
		})
		publish := part(o, 0, func(g *generator) {
			for item := range depth {
				g.send("PUBLISH", channel, g.value(item)).expect(strconv.Itoa(subscribers))
			}
		})
		return slices.Repeat(tape{subscribe}, subscribers), append(slices.Repeat(tape{listen}, subscribers), publish)
	}
}

// queue has consumers wait, as those of a queue that keeps up do.
func queue(producers, consumers, depth int) exchange {
	if producers*depth != consumers {
		panic(fmt.Sprintf("%d consumers for %d jobs", consumers, producers*depth))
	}
	return func(o *options) (opening, parts tape) {
		pop := part(o, 1, func(g *generator) { g.send("BLPOP", "jobs", "5").expect("jobs", g.value(0)) })
		push := part(o, 0, func(g *generator) {
			for range depth {
				g.send("RPUSH", "jobs", g.value(0)).expectAny()
			}
		})
		return nil, append(slices.Repeat(tape{pop}, consumers), slices.Repeat(tape{push}, producers)...)
	}
}
