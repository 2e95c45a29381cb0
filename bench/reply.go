//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// errUnsupported marks a command or setting that a server does not have.
var errUnsupported = errors.New("unsupported")

// A digest sums up the scalars in some replies. It ignores their order and
// nesting, which differ between protocols and between correct servers.
type digest struct {
	values, nulls int
	sum           uint64
	countsOnly    bool // In an expectation: sum cannot be known.
	anything      bool // In an expectation: any reply but an error will do.
}

// add counts a value by its length and its last eight bytes, which is where
// keys and values differ from one another.
func (d *digest) add(text []byte) {
	var tail uint64
	if len(text) >= 8 {
		tail = binary.LittleEndian.Uint64(text[len(text)-8:])
	} else {
		for _, b := range text {
			tail = tail<<8 | uint64(b)
		}
	}
	const spread = 0x9e3779b97f4a7c15
	mixed := (tail*spread + uint64(len(text))) * spread
	d.sum += mixed ^ mixed>>29
	d.values++
}

func (d *digest) merge(other digest) {
	d.values, d.nulls, d.sum = d.values+other.values, d.nulls+other.nulls, d.sum+other.sum
}

func (d digest) check(want digest) error {
	if want.anything {
		return nil
	}
	if d.values != want.values || d.nulls != want.nulls {
		return fmt.Errorf("got %d values and %d nulls, want %d and %d", d.values, d.nulls, want.values, want.nulls)
	}
	if d.sum != want.sum && !want.countsOnly {
		return errors.New("got the right number of values, but not the right ones")
	}
	return nil
}

// A tally digests RESP2 or RESP3 replies in place, as they arrive.
type tally struct {
	digest
	pending int // Replies and nested elements still to come.
	offset  int // Where the first of them starts.
}

// advance goes on through in, which holds all that has arrived so far.
func (t *tally) advance(in []byte) error {
	for t.pending > 0 {
		rest := in[t.offset:]
		end := lineEnd(rest)
		if end < 0 {
			return nil
		}
		size := end + 2
		switch rest[0] {
		case '$', '=':
			length, ok := parseLength(rest[1:end])
			if !ok {
				t.nulls++
				break
			}
			if size += length + 2; size > len(rest) {
				return nil
			}
			t.add(rest[end+2 : size-2])
		case '*', '~', '%', '>':
			count, ok := parseLength(rest[1:end])
			if !ok {
				t.nulls++
			}
			if rest[0] == '%' {
				count *= 2
			}
			t.pending += count
		case '+', ':', ',':
			t.add(rest[1:end])
		case '_':
			t.nulls++
		default:
			return refusal(rest[:end])
		}
		t.offset += size
		t.pending--
	}
	if t.offset < len(in) {
		return fmt.Errorf("got %.40q after the last reply", in[t.offset:])
	}
	return nil
}

// lineEnd finds the CRLF that ends the first line, or returns -1. Lines are so
// short that this loop beats bytes.Index.
func lineEnd(b []byte) int {
	for i := 1; i+1 < len(b); i++ {
		if b[i] == '\r' {
			return i
		}
	}
	return -1
}

// parseLength fails on anything but digits, as on the -1 of a RESP2 null.
func parseLength(digits []byte) (n int, ok bool) {
	for _, d := range digits {
		if d-'0' > 9 {
			return 0, false
		}
		n = n*10 + int(d-'0')
	}
	return n, true
}

func refusal(line []byte) error {
	if bytes.HasPrefix(line, []byte("-ERR unknown ")) {
		return fmt.Errorf("%w: %.60q", errUnsupported, line)
	}
	return fmt.Errorf("got %.200q", line)
}
