//go:build linux

package main

import "strconv"

// The rows here cover hashes whose fields have deadlines.

var (
	timedHashes = &dataset{size: hashFields, add: func(g *generator, n int) {
		args := []string{"HSETEX", g.key(n), "EX", oneDay, "FIELDS", strconv.Itoa(hashFields)}
		for item := n * hashFields; item < (n+1)*hashFields; item++ {
			args = append(args, field(item), g.value(item))
		}
		g.send(args...).expect("1")
	}}
	largeTimedHash = &dataset{lookup: largeHash.lookup, add: hsetExLarge}
)

var fieldExpiryRows = []row{
	{name: "HSETEX in 20 fields x32", data: timedHashes, workload: pipeline{command: hsetEx, depth: 32, per: hashFields}},
	{name: "HEXPIRE in 20 fields x32", data: timedHashes, workload: pipeline{command: hexpire, depth: 32, per: hashFields}},
	{name: "HGET in 20 expiring fields x32", data: timedHashes, workload: pipeline{command: hget, depth: 32, per: hashFields}},
	{name: "HSETEX, large hash x32", data: largeTimedHash, workload: pipeline{command: hsetExLarge, depth: 32}},
	{name: "HEXPIRE, large hash x32", data: largeTimedHash, workload: pipeline{command: hexpireLarge, depth: 32}},
	{name: "HGET, large expiring hash x32", data: largeTimedHash, workload: pipeline{command: hgetLarge, depth: 32}},
}

func (g *generator) anyFieldOf(hash int) (item int) {
	return hash*hashFields + g.random.IntN(hashFields)
}

func hsetEx(g *generator, hash int) {
	item := g.anyFieldOf(hash)
	g.send("HSETEX", g.key(hash), "EX", oneDay, "FIELDS", "1", field(item), g.value(item)).expect("1")
}

func hexpire(g *generator, hash int) {
	g.send("HEXPIRE", g.key(hash), oneDay, "FIELDS", "1", field(g.anyFieldOf(hash))).expect("1")
}

func hget(g *generator, hash int) {
	item := g.anyFieldOf(hash)
	g.send("HGET", g.key(hash), field(item)).expect(g.value(item))
}

func hsetExLarge(g *generator, item int) {
	g.send("HSETEX", largeKey, "EX", oneDay, "FIELDS", "1", g.key(item), g.value(item)).expect("1")
}

func hexpireLarge(g *generator, item int) {
	g.send("HEXPIRE", largeKey, oneDay, "FIELDS", "1", g.key(item)).expect("1")
}

func hgetLarge(g *generator, item int) { g.send("HGET", largeKey, g.key(item)).expect(g.value(item)) }
