//go:build linux

package main

import (
	"math/rand/v2"
	"strconv"
	"sync"
)

// A request is one pipeline of commands and what must come back.
type request struct {
	data       []byte
	replies    int
	operations int
	want       digest
}

func (r *request) add(args ...string) *request {
	r.data = appendHeader(r.data, '*', len(args))
	for _, arg := range args {
		r.data = appendHeader(r.data, '$', len(arg))
		r.data = append(append(r.data, arg...), "\r\n"...)
	}
	r.replies++
	return r
}

func appendHeader(b []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(b, kind), int64(n), 10), "\r\n"...)
}

// A tape is a sequence of prebuilt requests.
type tape []request

// A command sends one operation on an item, and says what reply it expects.
type command func(g *generator, item int)

// A generator records commands on a tape.
type generator struct {
	*options
	random  *rand.Rand
	ranking func() ranking

	picks   []int // The items to visit, in order.
	picked  int
	current request
}

func newGenerator(o *options, picks []int) *generator {
	return &generator{
		options: o,
		random:  newRandom(),
		ranking: sync.OnceValue(func() ranking { return newRanking(o.items) }),
		picks:   picks,
	}
}

// record calls cmd until all picks are used, in pipelines of the given depth.
func (g *generator) record(cmd command, depth int, multi bool) tape {
	var t tape
	for g.picked < len(g.picks) {
		g.current = request{data: make([]byte, 0, len(g.current.data))}
		if multi {
			g.send("MULTI").expect("OK")
		}
		for ; g.current.operations < depth && g.picked < len(g.picks); g.current.operations++ {
			cmd(g, g.pick())
			if multi {
				g.expect("QUEUED")
			}
		}
		if multi {
			g.send("EXEC")
		}
		t = append(t, g.current)
	}
	return t
}

// pick returns the next item to visit, for commands that take several.
func (g *generator) pick() int {
	g.picked++
	return g.picks[(g.picked-1)%len(g.picks)]
}

// exists reports whether item is stored, rather than picked to be a miss.
func (g *generator) exists(item int) bool { return item < g.items }

func (g *generator) send(args ...string) *generator {
	g.current.add(args...)
	return g
}

func (g *generator) expect(texts ...string) {
	for _, text := range texts {
		g.current.want.add([]byte(text))
	}
}

// expectFound expects text(item) if item exists, and otherwise a null.
func (g *generator) expectFound(item int, text func(item int) string) {
	if g.exists(item) {
		g.expect(text(item))
	} else {
		g.current.want.nulls++
	}
}

// expectAny expects a value that depends on timing, such as a counter's.
func (g *generator) expectAny() {
	g.current.want.values++
	g.current.want.countsOnly = true
}
