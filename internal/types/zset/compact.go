package zset

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// Compact is like [dict.Compact], for a linked sorted set.
func Compact(o *object.Object, cursor uint64, n int) uint64 {
	z := Of(o)
	return z.dict.Compact(cursor, n, z.tree(), func(e entry.Entry) (uint64, bool) { return keyOf(Score(e)), true })
}
