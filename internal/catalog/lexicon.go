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

// A lexicon keeps entries in the order of their names.
//
// A tree compares eight bytes of each name without reading it, but real keys
// share their first eight bytes and often their first fifty. So a lexicon comes
// in volumes, like a large dictionary, and each volume's tree takes its eight
// bytes from after the stem that the volume's names have in common.
type lexicon struct {
	block arena.Ref // The volumes, if count > 0.
	count int
	len   int
}

// A volume is never empty.
type volume struct {
	tree    ordered.Tree
	changes uint8
	stemLen uint16
	// bound starts with the stem. It is above every name of the volumes before,
	// and except in the first volume it is above no name of its own.
	bound entry.Entry
}

const (
	// A volume is split when it has more than minLimit entries and more than one
	// in share of them all. The number of volumes thus grows as a logarithm.
	minLimit, share = 2048, 16
	maxStem         = 1024
	// A volume is packed when it takes more than this many quarter bytes an entry.
	mostQuarterBytes = 63
)

func (l *lexicon) volumes() []volume { return arena.SliceAt[volume](l.block, l.count) }
func (l *lexicon) limit() int        { return max(minLimit, l.len/share) }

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

// find returns the volume where name belongs, and its number.
func (l *lexicon) find(name []byte) (*volume, int) {
	volumes := l.volumes()
	i, end := 0, len(volumes)
	for end-i > 1 {
		if middle := (i + end) >> 1; bytes.Compare(volumes[middle].bound.Name(), name) <= 0 {
			i = middle
		} else {
			end = middle
		}
	}
	return &volumes[i], i
}

func (l *lexicon) insert(a *arena.Arena, e entry.Entry) {
	if l.len++; l.count == 0 {
		l.splice(a, 0, 0, []entry.Entry{e})
		return
	}
	name := e.Name()
	v, i := l.find(name)
	if v.tree.Insert(a, v.keyOf(name), e); v.tree.Len() > l.limit() {
		entries := l.entries(i, i+1)
		at := seam(entries)
		l.splice(a, i, i+1, entries[:at], entries[at:])
	} else {
		v.keepPacked(a)
	}
}

func (l *lexicon) replace(old, e entry.Entry) {
	v, _ := l.find(e.Name())
	v.tree.Replace(v.keyOf(e.Name()), old, e)
}

func (l *lexicon) remove(a *arena.Arena, e entry.Entry) {
	v, i := l.find(e.Name())
	v.tree.Remove(a, v.keyOf(e.Name()), e)
	l.len--
	if v.tree.Len() == 0 {
		l.splice(a, i, i+1)
		return
	}
	v.keepPacked(a)
	volumes := l.volumes()
	for j := max(i, 1); j < min(i+2, l.count); j++ {
		if volumes[j-1].tree.Len()+volumes[j].tree.Len() < l.limit()/2 {
			l.splice(a, j-1, j+1, l.entries(j-1, j+1))
			return
		}
	}
}

func (v *volume) keepPacked(a *arena.Arena) {
	if v.changes++; v.changes%16 == 0 && 4*v.tree.Overhead() > mostQuarterBytes*v.tree.Len() {
		v.tree.Pack(a)
	}
}

func (l *lexicon) rank(name []byte) int {
	if l.count == 0 {
		return 0
	}
	v, i := l.find(name)
	rank, before := v.tree.Rank(v.keyOf(name), name), l.volumes()[:i]
	for j := range before {
		rank += before[j].tree.Len()
	}
	return rank
}

// volumeAt returns the volume that holds a rank, and the rank within it.
func (l *lexicon) volumeAt(rank int) (*volume, int) {
	volumes := l.volumes()
	for ; rank >= volumes[0].tree.Len(); volumes = volumes[1:] {
		rank -= volumes[0].tree.Len()
	}
	return &volumes[0], rank
}

// walk visits the entries whose ranks are from..to.
func (l *lexicon) walk(from, to int, visit func(entry.Entry)) {
	for from < to {
		v, first := l.volumeAt(from)
		n := min(to-from, v.tree.Len()-first)
		v.tree.Walk(first, first+n, false, func(e entry.Entry) bool {
			visit(e)
			return true
		})
		from += n
	}
}

// entries returns those of the volumes from..to.
func (l *lexicon) entries(from, to int) (all []entry.Entry) {
	for i := from; i < to; i++ {
		t := &l.volumes()[i].tree
		all = slices.Grow(all, t.Len())
		t.Walk(0, t.Len(), false, func(e entry.Entry) bool {
			all = append(all, e)
			return true
		})
	}
	return all
}

// seam returns where near the middle neighbouring names have least in common,
// which gives the halves the longest stems.
func seam(entries []entry.Entry) int {
	low, high := len(entries)/4, len(entries)*3/4
	common := func(i, j int) int { return commonLen(entries[i].Name(), entries[j].Name()) }
	for high-low > 1 {
		middle := (low + high) / 2
		if before, after := common(low, middle), common(middle, high); before < after || before == after && middle >= len(entries)/2 {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

func commonLen(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// splice replaces the volumes from..to by one for each list of entries.
func (l *lexicon) splice(a *arena.Arena, from, to int, contents ...[]entry.Entry) {
	old, oldBlock := l.volumes(), l.block
	if l.count += len(contents) - (to - from); l.count > 0 {
		l.block = a.Alloc(l.count * arena.SizeOf[volume]())
	}
	volumes := l.volumes()
	copy(volumes, old[:from])
	copy(volumes[from+len(contents):], old[to:])
	for i := from; i < to; i++ {
		old[i].tree.Free(a)
		a.Free(arena.Ref(old[i].bound))
	}
	if len(old) > 0 {
		a.Free(oldBlock)
	}
	for i, entries := range contents {
		var previous []byte
		if from+i > 0 {
			t := &volumes[from+i-1].tree
			previous = t.At(t.Len() - 1).Name()
		}
		volumes[from+i].fill(a, previous, entries)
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

func (l *lexicon) free(a *arena.Arena) { l.splice(a, 0, l.count) }

func (l *lexicon) size() (bytes int) {
	for i := range l.volumes() {
		v := &l.volumes()[i]
		bytes += v.tree.Overhead() + arena.Ref(v.bound).Size()
	}
	if l.count > 0 {
		bytes += l.block.Size()
	}
	return bytes
}
