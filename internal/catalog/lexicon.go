package catalog

import (
	"bytes"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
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

// A volume is split when it has more than minLimit entries and more than one in
// share of them all. The number of volumes thus grows as a logarithm, until
// they reach maxLimit: a larger one would take milliseconds to split.
const minLimit, maxLimit, share = 2048, 32 << 10, 16

func (l *lexicon) volumes() []volume { return arena.SliceAt[volume](l.block, l.count) }
func (l *lexicon) limit() int        { return min(max(minLimit, l.len/share), maxLimit) }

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
	v, i := l.find(e.Name())
	if v.insert(a, e); v.queued == 0 && v.len() > l.limit() {
		entries := l.entries(a, i, i+1)
		at := seam(entries)
		l.splice(a, i, i+1, entries[:at], entries[at:])
	}
}

func (l *lexicon) replace(old, e entry.Entry) {
	v, _ := l.find(e.Name())
	v.replace(old, e)
}

func (l *lexicon) remove(a *arena.Arena, e entry.Entry) {
	v, i := l.find(e.Name())
	v.remove(a, e)
	l.len--
	if v.len() == 0 {
		l.splice(a, i, i+1)
		return
	}
	volumes := l.volumes()
	for j := max(i, 1); j < min(i+2, l.count); j++ {
		if volumes[j-1].len()+volumes[j].len() < l.limit()/2 {
			l.splice(a, j-1, j+1, l.entries(a, j-1, j+1))
			return
		}
	}
}

func (l *lexicon) rank(a *arena.Arena, name []byte) int {
	if l.count == 0 {
		return 0
	}
	v, i := l.find(name)
	rank, before := v.settled(a).Rank(v.keyOf(name), name), l.volumes()[:i]
	for j := range before {
		rank += before[j].len()
	}
	return rank
}

// volumeAt returns the volume that holds a rank, and the rank within it.
func (l *lexicon) volumeAt(rank int) (*volume, int) {
	volumes := l.volumes()
	for ; rank >= volumes[0].len(); volumes = volumes[1:] {
		rank -= volumes[0].len()
	}
	return &volumes[0], rank
}

// walk visits the entries whose ranks are from..to.
func (l *lexicon) walk(a *arena.Arena, from, to int, visit func(entry.Entry)) {
	for from < to {
		v, first := l.volumeAt(from)
		n := min(to-from, v.len()-first)
		v.settled(a).Walk(first, first+n, false, func(e entry.Entry) bool {
			visit(e)
			return true
		})
		from += n
	}
}

// entries returns those of the volumes from..to.
func (l *lexicon) entries(a *arena.Arena, from, to int) (all []entry.Entry) {
	for i := from; i < to; i++ {
		t := l.volumes()[i].settled(a)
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
		old[i].free(a)
	}
	if len(old) > 0 {
		a.Free(oldBlock)
	}
	for i, entries := range contents {
		var previous []byte
		if from+i > 0 {
			t := volumes[from+i-1].settled(a)
			previous = t.At(t.Len() - 1).Name()
		}
		volumes[from+i].fill(a, previous, entries)
	}
}

func (l *lexicon) free(a *arena.Arena) { l.splice(a, 0, l.count) }

func (l *lexicon) size() (bytes int) {
	for i := range l.volumes() {
		bytes += l.volumes()[i].size()
	}
	if l.count > 0 {
		bytes += l.block.Size()
	}
	return bytes
}
