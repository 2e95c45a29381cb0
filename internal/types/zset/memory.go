package zset

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
)

// Footprint is like [dict.Footprint].
func Footprint(value []byte, samples int) int {
	return treeOf(value).Footprint() + dict.Footprint(value, samples)
}

// Compact is like [dict.Compact], for a linked sorted set.
func Compact(o *object.Object, cursor uint64, n int) uint64 {
	z := Of(o)
	return z.dict.Compact(cursor, n, z.tree(), func(e entry.Entry) (uint64, bool) { return keyOf(Score(e)), true })
}
