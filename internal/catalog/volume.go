package catalog

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
)

// A volume is a stretch of a lexicon. It is never empty.
//
// One insertion into a cold tree waits for memory several times, so new entries
// queue, and go in together when the queue is full or the tree is needed.
type volume struct {
	tree    ordered.Tree
	queued  uint8
	changes uint8
	stemLen uint16
	// bound starts with the stem. It is above every name of the volumes before,
	// and except in the first volume it is above no name of its own.
	bound entry.Entry
	queue arena.Ref // Room for queueLen items, if queued > 0.
}

const (
	queueLen = 64
	maxStem  = 1024
	// A tree is packed when it takes more than this many quarter bytes an entry.
	mostQuarterBytes = 62
)

func (v *volume) len() int                { return v.tree.Len() + int(v.queued) }
func (v *volume) waiting() []ordered.Item { return arena.SliceAt[ordered.Item](v.queue, int(v.queued)) }

// keyOf returns a number that never falls as names rise. Names that have
// arrived without the stem tie at either end, until the volume is next rebuilt.
func (v *volume) keyOf(name []byte) uint64 {
	stem := v.bound.Name()[:v.stemLen]
	rest, ok := bytes.CutPrefix(name, stem)
	switch {
	case ok && len(rest) >= 8:
		return binary.BigEndian.Uint64(rest)
	case ok && len(name) >= 8:
		return binary.BigEndian.Uint64(name[len(name)-8:]) << (64 - 8*len(rest))
	case ok:
		var padded [8]byte
		copy(padded[:], rest)
		return binary.BigEndian.Uint64(padded[:])
	case bytes.Compare(name, stem) < 0:
		return 0
	}
	return math.MaxUint64
}

func (v *volume) insert(a *arena.Arena, e entry.Entry) {
	if v.queued == 0 {
		v.queue = a.Alloc(queueLen * arena.SizeOf[ordered.Item]())
	}
	v.queued++
	if v.waiting()[v.queued-1] = (ordered.Item{Key: v.keyOf(e.Name()), Entry: e}); v.queued == queueLen {
		v.settled(a)
	}
}

func (v *volume) replace(old, e entry.Entry) {
	for i, item := range slices.Backward(v.waiting()) {
		if item.Entry == old {
			v.waiting()[i].Entry = e
			return
		}
	}
	v.tree.Replace(v.keyOf(e.Name()), old, e)
}

func (v *volume) remove(a *arena.Arena, e entry.Entry) {
	v.settled(a).Remove(a, v.keyOf(e.Name()), e)
	v.keepPacked(a, 1)
}

// settled returns the tree, with every entry in it.
func (v *volume) settled(a *arena.Arena) *ordered.Tree {
	if n := v.queued; n > 0 {
		v.tree.InsertAll(a, v.waiting())
		a.Free(v.queue)
		v.queued = 0
		v.keepPacked(a, n)
	}
	return &v.tree
}

func (v *volume) keepPacked(a *arena.Arena, changes uint8) {
	const changesPerCheck = 16
	if v.changes += changes; v.changes < changesPerCheck {
		return
	}
	if v.changes = 0; 4*v.tree.Overhead() > mostQuarterBytes*v.tree.Len() {
		v.tree.Pack(a)
	}
}

// fill makes v the volume of the given entries, which follow the name previous.
func (v *volume) fill(a *arena.Arena, previous []byte, entries []entry.Entry) {
	*v = volume{}
	first := entries[0].Name()
	if len(entries) > 1 {
		v.stemLen = uint16(commonLen(first[:min(len(first), maxStem)], entries[len(entries)-1].Name()))
	}
	boundLen := max(int(v.stemLen), commonLen(previous, first)+1)
	v.bound, _ = entry.New(a, first[:min(len(first), boundLen)], 0)
	v.tree.Fill(a, len(entries), func(i int) (uint64, entry.Entry) { return v.keyOf(entries[i].Name()), entries[i] })
}

func commonLen(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func (v *volume) free(a *arena.Arena) {
	v.tree.Free(a)
	a.Free(arena.Ref(v.bound))
	if v.queued > 0 {
		a.Free(v.queue)
	}
}

func (v *volume) size() int {
	size := v.tree.Overhead() + arena.Ref(v.bound).Size()
	if v.queued > 0 {
		size += v.queue.Size()
	}
	return size
}
