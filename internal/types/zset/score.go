package zset

import (
	"math"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// scoreSize is the length of an entry's payload.
const scoreSize = 8

// Split returns the member and the score that an entry holds.
func Split(e entry.Entry) (member []byte, score float64) {
	member, payload := e.Split()
	return member, *arena.At[float64](payload)
}

// Score returns the score that an entry holds.
func Score(e entry.Entry) float64 { return *scoreOf(e) }

func scoreOf(e entry.Entry) *float64 {
	_, payload := e.Split()
	return arena.At[float64](payload)
}

// packedScore is what a packed set stores. As in Redis, it has no negative zero.
func packedScore(score float64) float64 {
	if score == 0 {
		return 0
	}
	return score
}

// keyOf returns an integer that sorts as score does. Even infinity has a greater one after it.
func keyOf(score float64) uint64 {
	const sign = 1 << 63
	bits := math.Float64bits(score)
	if bits&sign != 0 {
		return -bits // Which gives both zeros the same key.
	}
	return bits | sign
}
