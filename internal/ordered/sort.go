package ordered

import (
	"math/bits"
	"slices"
)

// A Keyed is a value with the number by which it sorts.
type Keyed[T any] struct {
	Key   uint64
	Value T
}

// fewKeyed are sorted by insertion.
const fewKeyed = 32

// SortByKey is a radix sort, in place. It leaves each run of equal keys for
// sortTies to put in order.
func SortByKey[T any](all []Keyed[T], sortTies func([]Keyed[T])) {
	var differing, unsorted uint64
	for i := 1; i < len(all); i++ {
		_, ascends := bits.Sub64(all[i-1].Key, all[i].Key, 0)
		differing, unsorted = differing|(all[i].Key^all[0].Key), unsorted|(1-ascends)
	}
	switch {
	case unsorted == 0:
	case differing == 0:
		sortTies(all)
	case len(all) <= fewKeyed:
		sortFew(all, sortTies)
	default:
		sortByByte(all, max(bits.Len64(differing)-8, 0), sortTies)
	}
}

func sortFew[T any](all []Keyed[T], sortTies func([]Keyed[T])) {
	for i, item := range all {
		for ; i > 0 && item.Key < all[i-1].Key; i-- {
			all[i] = all[i-1]
		}
		all[i] = item
	}
	for start, end := 0, 1; start < len(all); start, end = end, end+1 {
		for end < len(all) && all[end].Key == all[start].Key {
			end++
		}
		if end-start > 1 {
			sortTies(all[start:end])
		}
	}
}

// sortByByte sorts keys that agree above the byte at shift.
func sortByByte[T any](all []Keyed[T], shift int, sortTies func([]Keyed[T])) {
	var next, end [256]int
	for i := range all {
		end[byte(all[i].Key>>shift)]++
	}
	var room [256]byte
	digits, total := room[:0], 0
	for digit, count := range end {
		if count > 0 {
			next[digit], total = total, total+count
			end[digit], digits = total, append(digits, byte(digit))
		}
	}
	// Each swap takes one item home. Going on to the next place, and coming back
	// for the item that has arrived, lets the swaps overlap.
	for len(digits) > 1 {
		digits = slices.DeleteFunc(digits, func(digit byte) bool {
			for i := next[digit]; i < end[digit]; i++ {
				home := &next[byte(all[i].Key>>shift)]
				all[i], all[*home] = all[*home], all[i]
				*home++
			}
			return next[digit] == end[digit]
		})
	}
	start := 0
	for _, stop := range end {
		if stop-start > 1 {
			SortByKey(all[start:stop], sortTies)
		}
		start = max(start, stop)
	}
}
