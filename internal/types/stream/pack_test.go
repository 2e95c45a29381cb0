package stream

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/riffledb/riffle/internal/types/listpack"
)

// randomNode returns a node whose entries are mostly usual, or just barely not.
func randomNode(r *rand.Rand) (first ID, b []byte) {
	pick := func(usual int, others ...int) int {
		if r.IntN(8) > 0 {
			return usual
		}
		return others[r.IntN(len(others))]
	}
	text := func() []byte {
		if r.IntN(20) == 0 {
			return strconv.AppendInt(nil, int64(r.Uint64())>>r.IntN(64), 10)
		}
		return bytes.Repeat([]byte{'a' + byte(r.IntN(26))}, pick(r.IntN(40), 0, 15, 16, 61, 62, 63, 64, 200))
	}
	pairs := make([][]byte, 2*pick(1+r.IntN(3), mostUsualNames, mostUsualNames+1))
	for i := range pairs {
		pairs[i] = text()
	}
	first = ID{1 + r.Uint64N(1<<41), uint64(pick(0, 1, 128, 4096, 4097, 32768, 32769))}
	b = AppendNames(nil, pairs)
	for id, i := first, 0; i < 30; i++ {
		start, plain := len(b), r.IntN(2) == 0
		for j := 1; j < len(pairs); j += 2 {
			if pairs[j] = []byte("v"); !plain || len(pairs) < 10 {
				pairs[j] = text()
			}
		}
		if b = AppendEntry(b, first, id, pairs[:pick(len(pairs), 2)]); i > 0 {
			b[start] |= byte(pick(0, deletedFlag))
		}
		if id.Seq++; r.IntN(3) > 0 {
			id = ID{id.Ms + uint64(pick(1, 100, 4000, 15000)), 0}
		}
	}
	return first, b
}

// countPacked counts the entries of a listpack, and reports whether all are sound.
func countPacked(b []byte) (count int, sound bool) {
	for ; len(b) > 1; count++ {
		_, b = listpack.CutText(b, new(listpack.Digits))
	}
	return count, len(b) == 1
}

// unpack checks that what u accepts is a listpack, and makes a sound node.
func unpack(t *testing.T, u *Unpacker, id ID, entries []byte) (node []byte) {
	name := id.Bytes()
	count, isListpack := countPacked(entries)
	c, live, sound := u.Unpack(name[:], entries, count)
	if !sound || live == 0 {
		return nil
	}
	if h, err := survey(id, c.Node); !isListpack || err != nil || h != *c.header {
		t.Fatalf("%q got the header %+v, where a survey gives %+v and %v", entries, *c.header, h, err)
	}
	return c.Node
}

func TestNodesSurviveListpacks(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var p Packer
	var u Unpacker
	for range 1000 {
		id, b := randomNode(r)
		n := openNode(id, b)
		packed, _ := p.Pack(n)
		entries := packed[listpack.HeaderSize:]
		if again := unpack(t, &u, id, entries); !bytes.Equal(again, b) {
			t.Fatalf("%q came back as %q", b, again)
		}
		// The weight is worked out apart, and shows that each entry has its shortest form.
		h, _ := survey(id, b)
		if want := nodeWeight(n) + intWeight(int64(h.live)) + intWeight(int64(h.deleted)); len(packed) != want {
			t.Fatalf("%q packs into %d bytes, but weighs %d", b, len(packed), want)
		}
		entries[r.IntN(len(entries))] ^= 1 << r.IntN(8)
		unpack(t, &u, id, entries)
	}
}

// Whatever the unpacker passes is stored unchecked, so it must be a sound node.
func FuzzUnpack(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 8 {
		id, b := randomNode(r)
		packed, _ := new(Packer).Pack(openNode(id, b))
		f.Add(id.Ms, id.Seq, packed[listpack.HeaderSize:])
	}
	f.Fuzz(func(t *testing.T, ms, seq uint64, entries []byte) {
		unpack(t, &Unpacker{node: make([]byte, 0, 2*len(entries))}, ID{ms, seq}, entries)
	})
}
