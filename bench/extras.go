//go:build linux

package main

import (
	"math"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// The rows here cover bitmaps, HyperLogLogs, places and SORT.

const (
	megabyte       = 1 << 20
	sketchElements = 10_000 // Enough to make a sketch dense.
	sortedLength   = 1000
	// bitmapItems makes 20 bitmaps of a million items: more than a core's own cache holds.
	bitmapItems = 50_000
)

var (
	bitmaps = &dataset{size: bitmapItems, add: func(g *generator, n int) {
		g.send("SET", g.key(n), strings.Repeat("\x0f", megabyte)).expect("OK")
	}}
	sketches = &dataset{size: sketchElements, add: func(g *generator, n int) {
		args := []string{"PFADD", g.key(n)}
		g.eachElement(n, sketchElements, func(item int) { args = append(args, g.key(item)) })
		g.send(args...).expect("1")
	}}
	places = &dataset{lookup: "ZSCORE", add: func(g *generator, item int) {
		lon, lat := placeOf(g, item)
		g.send("GEOADD", largeKey, lon, lat, g.key(item)).expect("1")
	}}
	numberLists = collections("RPUSH", sortedLength, func(_ *generator, item int) []string {
		return []string{strconv.Itoa(shuffled[item%sortedLength])}
	})
	shuffled = newRandom().Perm(sortedLength)
)

var smallTypeRows = []row{
	{name: "SETBIT x32", data: bitmaps, workload: pipeline{command: setBit, depth: 32}},
	{name: "BITCOUNT of 1 MB", data: bitmaps, workload: pipeline{command: bitCount, per: bitmapItems}},
	{name: "PFADD x32", data: sketches, workload: pipeline{command: pfAdd, depth: 32}},
	{name: "PFCOUNT of two keys x16", data: sketches, workload: pipeline{command: pfCountTwo, depth: 16, per: sketchElements}},
	{name: "GEOADD x16", data: empty, spoils: true, workload: onePass{places.add, 16}},
	{name: "GEOSEARCH, nearest 10 x16", data: places, workload: pipeline{command: geoSearch, depth: 16}},
	{name: "SORT of 1,000", data: numberLists, workload: pipeline{command: sortList, per: sortedLength}},
}

func setBit(g *generator, item int) {
	offset := strconv.Itoa(g.random.IntN(8 * megabyte))
	g.send("SETBIT", g.key(item/bitmapItems), offset, strconv.Itoa(item%2)).expectAny()
}

func pfAdd(g *generator, item int) {
	g.send("PFADD", g.key(item/sketchElements), g.value(item)).expectAny()
}

func bitCount(g *generator, n int) { g.send("BITCOUNT", g.key(n)).expectAny() }

func pfCountTwo(g *generator, n int) { g.send("PFCOUNT", g.key(n), g.key(g.pick())).expectAny() }

func placeOf(g *generator, item int) (lon, lat string) { return placeAmong(g.items, item) }

// placeAmong scatters the items evenly, about 100 m apart however many there are.
func placeAmong(items, item int) (lon, lat string) {
	h, side := xxh3.HashString(strconv.Itoa(item)), math.Sqrt(float64(items))/1000
	angle := func(from float64, share uint32) string {
		return strconv.FormatFloat(from+side*float64(share)/(1<<32), 'f', 6, 64)
	}
	return angle(2, uint32(h)), angle(48, uint32(h>>32))
}

// geoSearch has about 100 places in its circle, and enough even in a corner of the map.
func geoSearch(g *generator, item int) {
	lon, lat := placeOf(g, item)
	g.send("GEOSEARCH", largeKey, "FROMLONLAT", lon, lat, "BYRADIUS", "500", "m", "ASC", "COUNT", "10")
	for range 10 {
		g.expectAny()
	}
}

func sortList(g *generator, n int) {
	g.send("SORT", g.key(n))
	for i := range sortedLength {
		g.expect(strconv.Itoa(i))
	}
}
