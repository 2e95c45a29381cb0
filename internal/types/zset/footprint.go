package zset

import "github.com/riffledb/riffle/internal/types/dict"

// Footprint is like [dict.Footprint].
func Footprint(value []byte, samples int) int {
	return treeOf(value).Footprint() + dict.Footprint(value, samples)
}
