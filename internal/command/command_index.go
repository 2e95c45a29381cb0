package command

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

// An index is a small hash table that ignores ASCII case. Go's map would need
// the name copied and lowered first, which costs more than a GET does.
type index struct {
	buckets [256][]named
}

type named struct {
	name string // In lower case.
	// ends is that of the name, and caseBits the bits that tell its letters from capitals.
	ends, caseBits uint64
	command        *Command
}

// endsOf returns the first and last four bytes of name, which for most names is all.
func endsOf(name []byte) uint64 {
	switch n := len(name); {
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(name)) | uint64(binary.LittleEndian.Uint32(name[n-4:]))<<32
	case n > 0:
		return uint64(name[0]) | uint64(name[n/2])<<8 | uint64(name[n-1])<<16
	}
	return 0
}

func (x *index) bucket(ends uint64) *[]named {
	const anyCase, mix = 0x2020202020202020, 0x9E3779B97F4A7C15
	return &x.buckets[(ends|anyCase)*mix>>56]
}

func (x *index) find(name []byte) *Command {
	ends := endsOf(name)
	bucket := *x.bucket(ends)
	for i := range bucket {
		e := &bucket[i]
		if ends|e.caseBits == e.ends && len(name) == len(e.name) && (len(name) <= 8 || is(name, e.name)) {
			return e.command
		}
	}
	return nil
}

func (x *index) add(name string, c *Command) {
	lower := []byte(lowerASCII(name))
	upper := bytes.Clone(lower)
	for i, b := range upper {
		if b-'a' < 26 {
			upper[i] -= 'a' - 'A'
		}
	}
	ends := endsOf(lower)
	bucket := x.bucket(ends)
	*bucket = append(*bucket, named{string(lower), ends, ends ^ endsOf(upper), c})
}

func (x *index) remove(name string) *Command {
	c, bucket := x.find([]byte(name)), x.bucket(endsOf([]byte(name)))
	*bucket = slices.DeleteFunc(*bucket, func(entry named) bool { return entry.command == c })
	return c
}

// all returns the commands in the order of their names.
func (x *index) all() (commands []*Command) {
	for _, bucket := range x.buckets {
		for _, entry := range bucket {
			commands = append(commands, entry.command)
		}
	}
	slices.SortFunc(commands, func(a, b *Command) int { return strings.Compare(a.fullName, b.fullName) })
	return commands
}
