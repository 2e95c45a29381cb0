//go:build linux

package main

import (
	"errors"
	"fmt"
	"strconv"
)

// Where a server lacks one of Riffle's commands, these rows give it the usual workaround.
var pagingRows = group(extraGroup,
	row{name: "paging: memory, 128-byte orders", data: orders.hash, unit: itemBytes, workload: gauge(orders.memory)},
	row{name: "paging: 20 orders", data: orders.hash, workload: orders.pages(1)},
	row{name: "paging: 20 orders x16", data: orders.hash, workload: orders.pages(16)},
	row{name: "paging: memory, plain values", data: plainOrders.hash, unit: itemBytes, workload: gauge(plainOrders.memory)},
	row{name: "paging: 20 plain values x16", data: plainOrders.hash, workload: plainOrders.pages(16)},
	row{name: "100 hashes: MHGET of 5 fields", data: smallHashes, workload: either{
		probe: []string{"MHGET", "1", largeKey},
		own:   pipeline{command: mhget100, per: hashFields}, workaround: hmgetScript(),
	}},
	row{name: "100 hashes: pipeline of HMGETs", data: smallHashes, workload: pipeline{command: hmget100, per: hashFields}},
	row{name: "100 hashes: script of HMGETs", data: smallHashes, workload: hmgetScript()},
	row{name: "paging: first page of a 2M-field hash: worst wait", data: hugeHash, unit: waitTime, spoils: true,
		workload: worstWait{during: firstPage, reload: true}},
)

// either is a workload that runs own on a server that knows the command in probe.
type either struct {
	probe           []string
	own, workaround workload
	// setUp, if there is one, is called once for each server.
	setUp func(o *options, s *server) error
}

func (w either) prepare(o *options) probe {
	own, workaround := w.own.prepare(o), w.workaround.prepare(o)
	chosen := map[*server]probe{}
	return func(s *server) (sample, error) {
		if chosen[s] == nil {
			if w.setUp != nil {
				if err := w.setUp(o, s); err != nil {
					return sample{}, err
				}
			}
			known, err := s.try(w.probe...)
			if err != nil {
				return sample{}, err
			}
			if chosen[s] = workaround; known {
				chosen[s] = own
			}
		}
		return chosen[s](s)
	}
}

// try sends a command, and reports whether the server knows it.
func (s *server) try(args ...string) (known bool, err error) {
	if _, err = s.do(args...); errors.Is(err, errUnsupported) {
		s.hangUp()
		return false, nil
	}
	return true, err
}

const (
	pageSize   = 20
	orderOfKey = "by-time" // The sorted set that a server without HPAGE needs beside the hash.
)

var newestPage = []string{"HPAGE", largeKey, "LIMIT", strconv.Itoa(pageSize), "REV"}

// An orderBook is a large hash that is read a page at a time, newest first.
type orderBook struct {
	hash  *dataset
	value func(g *generator, item int) string
}

var (
	orders      = newOrderBook(orderRecord)
	plainOrders = newOrderBook(func(g *generator, item int) string { return g.value(item) })
)

func newOrderBook(value func(*generator, int) string) orderBook {
	return orderBook{value: value, hash: &dataset{lookup: "HEXISTS", add: func(g *generator, item int) {
		g.send("HSET", largeKey, g.key(item), value(g, item)).expect("1")
	}}}
}

// orderRecord returns 128 bytes of JSON.
func orderRecord(_ *generator, item int) string {
	return fmt.Sprintf(`{"customer":"c%05d","status":"shipped","items":%d,"total":%d.%02d,"currency":"EUR","placed":"2026-03-14T09:26:53Z","id":%d}`,
		item*7919%100_000, 1+item%9, 100+item%900, item%100, 10_000_000+item)
}

// makePageable has the server build its index, or else gives it a sorted set.
func makePageable(o *options, s *server) error {
	if known, err := s.try(newestPage...); known || err != nil {
		return err
	}
	byTime := dataset{add: func(g *generator, item int) {
		g.send("ZADD", orderOfKey, score(item), g.key(item)).expectAny()
	}}
	lookup := func(g *generator, _ int) { g.send("ZSCORE", orderOfKey, g.key(0)).expectAny() }
	finishResizing := newGenerator(o, make([]int, o.items/2)).record(lookup, 200, false)
	return s.playOnce(1, append(byTime.loader(o), finishResizing...))
}

func (orderBook) memory(o *options, s *server) (float64, error) {
	if err := makePageable(o, s); err != nil {
		return 0, err
	}
	return bytesPerItem(o, s)
}

// pages asks for pages at random offsets, each with the total.
func (b orderBook) pages(depth int) workload {
	const script = `
local ids = redis.call('ZRANGE', KEYS[2], ARGV[1], ARGV[2], 'REV')
return {redis.call('ZCARD', KEYS[2]), ids, redis.call('HMGET', KEYS[1], unpack(ids))}`
	expectPage := func(g *generator, offset int) {
		g.expect(strconv.Itoa(g.items))
		for i := range pageSize {
			item := g.items - 1 - offset - i
			g.expect(g.key(item), b.value(g, item))
		}
	}
	hash := scriptHash(script)
	return either{
		probe: newestPage, setUp: makePageable,
		own: pipeline{depth: depth, per: pageSize, command: func(g *generator, page int) {
			offset := page * pageSize
			g.send("HPAGE", largeKey, "LIMIT", strconv.Itoa(pageSize), "REV", "OFFSET", strconv.Itoa(offset))
			if expectPage(g, offset); offset+pageSize < g.items {
				g.expectAny() // The token.
			} else {
				g.current.want.nulls++
			}
		}},
		workaround: pipeline{script: script, depth: depth, per: pageSize, command: func(g *generator, page int) {
			offset := page * pageSize
			g.send("EVALSHA", hash, "2", largeKey, orderOfKey, strconv.Itoa(offset), strconv.Itoa(offset+pageSize-1))
			expectPage(g, offset)
		}},
	}
}

// firstPage is the activity of paging a hash that has never been paged. Without
// HPAGE, a client has to fetch every field and sort them itself.
func firstPage(*options) func(*server) error {
	return func(s *server) error {
		known, err := s.try(newestPage...)
		if !known && err == nil {
			_, err = s.do("HKEYS", largeKey)
		}
		return err
	}
}

var fiveFields = []string{field(0), field(4), field(8), field(12), field(16)}

// hundredHashes picks the keys of a batch, and expects fiveFields of each.
func hundredHashes(g *generator, hash int) (keys []string) {
	for i := range 100 {
		if i > 0 {
			hash = g.pick()
		}
		keys = append(keys, g.key(hash))
		for f := range fiveFields {
			g.expect(g.value(hash*hashFields + 4*f))
		}
	}
	return keys
}

func mhget100(g *generator, hash int) {
	args := append([]string{"MHGET", "100"}, hundredHashes(g, hash)...)
	g.send(append(append(args, "FIELDS", "5"), fiveFields...)...)
}

func hmget100(g *generator, hash int) {
	for i, key := range hundredHashes(g, hash) {
		if g.send(append([]string{"HMGET", key}, fiveFields...)...); i > 0 && g.multi {
			g.expect("QUEUED")
		}
	}
}

func hmgetScript() pipeline {
	const script = `
local rows = {}
for i = 1, #KEYS do rows[i] = redis.call('HMGET', KEYS[i], unpack(ARGV)) end
return rows`
	name := scriptHash(script)
	return pipeline{script: script, per: hashFields, command: func(g *generator, hash int) {
		args := append([]string{"EVALSHA", name, "100"}, hundredHashes(g, hash)...)
		g.send(append(args, fiveFields...)...)
	}}
}
