// Package slot divides keys among Redis Cluster's 16,384 hash slots.
package slot

import "bytes"

// Count is the number of slots.
const Count = 1 << 14

// A Slot is a number below Count.
type Slot uint16

// Of returns the slot of a key or a shard channel.
func Of(key []byte) Slot {
	var sum uint16
	b, t := Tag(key), &remainders
	for ; len(b) >= 8; b = b[8:] {
		sum = t[7][b[0]^byte(sum>>8)] ^ t[6][b[1]^byte(sum)] ^
			(t[5][b[2]] ^ t[4][b[3]] ^ t[3][b[4]] ^ t[2][b[5]] ^ t[1][b[6]] ^ t[0][b[7]])
	}
	for ; len(b) >= 2; b = b[2:] {
		sum = t[1][b[0]^byte(sum>>8)] ^ t[0][b[1]^byte(sum)]
	}
	if len(b) > 0 {
		sum = sum<<8 ^ t[0][b[0]^byte(sum>>8)]
	}
	return Slot(sum % Count)
}

// Tag returns the part of key that decides its slot: what lies between its
// first "{" and the next "}" if that is anything, and otherwise all of it.
func Tag(key []byte) []byte {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if size := bytes.IndexByte(key[open+1:], '}'); size > 0 {
			return key[open+1:][:size]
		}
	}
	return key
}

// remainders[n][b] is the CRC-16/XMODEM of b and then n zero bytes. With these,
// the lookups for neighbouring bytes need not wait for each other.
var remainders = func() (tables [8][256]uint16) {
	const polynomial = 0x1021
	for b := range 256 {
		r := uint16(b) << 8
		for n := range tables {
			for range 8 {
				r = r<<1 ^ r>>15*polynomial
			}
			tables[n][b] = r
		}
	}
	return tables
}()
