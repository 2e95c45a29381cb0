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
	for _, b := range Tag(key) {
		sum = sum<<8 ^ remainders[byte(sum>>8)^b]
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

// remainders is the table of CRC-16/XMODEM.
var remainders = func() (table [256]uint16) {
	const polynomial = 0x1021
	for b := range table {
		r := uint16(b) << 8
		for range 8 {
			r = r<<1 ^ r>>15*polynomial
		}
		table[b] = r
	}
	return table
}()
