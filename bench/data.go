//go:build linux

package main

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// Items are numbered from 0. An item's key and value follow from its number,
// so that the reply to any read is known without asking a server.

var keyShapes = map[string]func(item int) string{
	"short": func(item int) string { return numbered("key:", item, 12) },
	"long-prefix": func(item int) string {
		return numbered("tenant:00042:region:eu-west-1:service:checkout:session:", item, 12)
	},
	"uuid": func(item int) string {
		id := xxh3.HashString128(strconv.Itoa(item)).Bytes()
		h := hex.EncodeToString(id[:])
		return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
	},
}

// key names an item, be it a key, a field of the large hash or a member.
func (o *options) key(item int) string { return keyShapes[o.keyShape](item) }

func (o *options) value(item int) string { return numbered("v", item, o.valueSize-1) }

// groupsOf returns how many values of size items the data set holds. There is
// always one, so that no row is left with nothing to work on.
func (o *options) groupsOf(size int) int { return max(1, o.items/size) }

// field names a field of a small hash. All small hashes have the same ones.
func field(item int) string { return numbered("field:", item%hashFields, 10) }

// numbered returns prefix followed by the last width digits of n, zero-padded.
func numbered(prefix string, n, width int) string {
	digits := strconv.Itoa(n)
	digits = digits[max(0, len(digits)-width):]
	return prefix + strings.Repeat("0", width-len(digits)) + digits
}

// newRandom returns the same random sequence in every run.
func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// A ranking is the order of the large sorted set: unrelated to the members'
// names and to the order in which they are added.
type ranking struct{ rankOf, itemAt []int }

func newRanking(items int) ranking {
	r := ranking{rankOf: rand.New(rand.NewPCG(3, 4)).Perm(items), itemAt: make([]int, items)}
	for item, rank := range r.rankOf {
		r.itemAt[rank] = item
	}
	return r
}

// score gives each rank a score that looks like a Unix time.
func score(rank int) string { return strconv.Itoa(1_700_000_000 + rank) }

// A dataset is what a fresh server is given before a row runs.
type dataset struct {
	settings  []string  // Server arguments.
	size      int       // Items that one call of add stores, if more than one.
	scale     int       // How many times -items it holds, if more than once.
	add       command   // Nil leaves the server empty.
	formation formation // Zero for one server.
	lookup    string    // The command that finds an item in largeKey, if the items are there.
	// requests, if set, stores the data in place of add.
	requests func(o *options) tape
}

const (
	hashFields = 20
	setMembers = 20
	listLength = 100

	largeKey = "large" // Holds all items, in the data sets with one collection.
	oneDay   = "86400"
)

var (
	empty      = &dataset{}
	plainKeys  = &dataset{add: set}
	expiring   = &dataset{add: setEx}
	manyKeys   = &dataset{scale: 3, add: set}
	hugeHash   = &dataset{scale: 2, lookup: largeHash.lookup, add: largeHash.add}
	largeSet   = &dataset{lookup: "SISMEMBER", add: addMember("1")}
	loggedKeys = &dataset{
		// A rewrite would land in some servers' rounds and not in others'.
		settings: []string{"--appendonly", "yes", "--appendfsync", "everysec", "--auto-aof-rewrite-percentage", "0"},
		add:      set,
	}
	counters = &dataset{add: func(g *generator, item int) {
		g.send("SET", g.key(item), "1", "EX", oneDay).expect("OK")
	}}
	documents = &dataset{add: func(g *generator, item int) {
		doc := `{"id":` + strconv.Itoa(item) + `,"name":"` + g.value(item) + `","visits":0,"tags":["new","web"]}`
		g.send("SET", g.key(item), doc).expect("OK")
	}}
	largeHash = &dataset{lookup: "HEXISTS", add: func(g *generator, item int) {
		g.send("HSET", largeKey, g.key(item), g.value(item)).expect("1")
	}}
	largeSortedSet = &dataset{lookup: "ZSCORE", add: func(g *generator, item int) {
		g.send("ZADD", largeKey, score(g.ranking().rankOf[item]), g.key(item)).expect("1")
	}}
	smallHashes = collections("HSET", hashFields, func(g *generator, item int) []string {
		return []string{field(item), g.value(item)}
	})
	smallSets = collections("SADD", setMembers, func(g *generator, item int) []string {
		return []string{g.key(item)}
	})
	lists = collections("RPUSH", listLength, func(g *generator, item int) []string {
		return []string{g.value(item)}
	})
)

// collections spreads the items over many keys, each written by one command.
func collections(name string, size int, element func(g *generator, item int) []string) *dataset {
	return &dataset{size: size, add: func(g *generator, n int) {
		args := []string{name, g.key(n)}
		for i := range size {
			args = append(args, element(g, n*size+i)...)
		}
		g.send(args...).expect(strconv.Itoa(size))
	}}
}

// scaled returns the options with the number of items that the data set holds.
func (d *dataset) scaled(o *options) *options {
	scaled := *o
	scaled.items *= max(1, d.scale)
	return &scaled
}

// loader returns the requests that store the data set.
func (d *dataset) loader(o *options) tape {
	if d.requests != nil {
		return d.requests(o)
	}
	if d.add == nil {
		return nil
	}
	// Pipelines stay small, or connection buffers would count as data.
	const pipelineBytes = 16 << 10
	size := max(1, d.size)
	depth := max(1, pipelineBytes/(size*(len(o.key(0))+o.valueSize)))
	picks := make([]int, o.groupsOf(size))
	for i := range picks {
		picks[i] = i
	}
	return append(newGenerator(o, picks).record(d.add, depth, false), d.finishResizing(o, len(picks)/2)...)
}

// finishResizing returns lookups for their side effect. Redis and Valkey grow
// a table a step per access, and caught halfway they are larger and slower.
func (d *dataset) finishResizing(o *options, steps int) tape {
	const depth = 200
	args := []string{"TTL", o.key(0)}
	if d.lookup != "" {
		args = []string{d.lookup, largeKey, o.key(0)}
	}
	lookup := func(g *generator, _ int) { g.send(args...).expectAny() }
	lookups := newGenerator(o, make([]int, depth)).record(lookup, depth, false)
	return slices.Repeat(lookups, steps/depth+1)
}
