package list

import (
	"sort"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// A directory is the value of a Linked list: an array of its chunks, with free
// room on both sides.
type directory struct {
	block                arena.Ref
	length               int // Elements in the list.
	start, end, capacity uint32
	limit                limit // As it was set when the list became Linked.
}

// A link names a chunk and numbers its first element. Numbers are consecutive
// along the list but start anywhere, so a push on the left changes only one.
type link struct {
	chunk chunk
	first int
}

const linkSize = 16

func directoryOf(value []byte) *directory { return arena.At[directory](arena.RefOf(value)) }

func (d *directory) len() int      { return int(d.end - d.start) }
func (d *directory) links() []link { return arena.SliceAt[link](d.block, int(d.end))[d.start:] }

func (d *directory) link(i int) *link {
	return arena.At[link](d.block + arena.Ref(int(d.start)+i)*linkSize)
}

// locate returns the chunk that holds an element, and the element's index in it.
func (d *directory) locate(index int) (i, within int) {
	links := d.links()
	number := links[0].first + index
	switch last := len(links) - 1; {
	case number >= links[last].first:
		i = last
	case number >= links[1].first:
		i = sort.Search(last, func(j int) bool { return links[j+1].first > number })
	}
	return i, number - links[i].first
}

// renumber makes up for chunk i having gained delta elements.
func (d *directory) renumber(i, delta int) {
	d.length += delta
	if n := d.len(); i < n/2 {
		for j := range i + 1 {
			d.link(j).first -= delta
		}
	} else {
		for j := i + 1; j < n; j++ {
			d.link(j).first += delta
		}
	}
}

// insert makes c chunk i. Its elements, if any, must be the ones just taken
// from the end of the chunk before it.
func (d *directory) insert(a *arena.Arena, i int, c chunk) {
	if d.start == 0 || d.end == d.capacity {
		d.relay(a)
	}
	old, added := d.links(), link{chunk: c}
	if i > 0 {
		added.first = old[i-1].first + old[i-1].chunk.count()
	} else if len(old) > 0 {
		added.first = old[0].first
	}
	if i < len(old)-i {
		d.start--
		copy(d.links(), old[:i])
	} else {
		d.end++
		copy(d.links()[i+1:], old[i:])
	}
	*d.link(i) = added
}

// remove takes out the links from..to, whose elements are accounted for.
func (d *directory) remove(a *arena.Arena, from, to int) {
	if old := d.links(); from < len(old)-to {
		d.start += uint32(to - from)
		copy(d.links(), old[:from])
	} else {
		d.end -= uint32(to - from)
		copy(old[from:], old[to:])
	}
	if 4*(d.len()+2) < int(d.capacity) {
		d.relay(a)
	}
}

// relay moves the links to the middle of a block that suits their number.
func (d *directory) relay(a *arena.Arena) {
	old, oldBlock := d.links(), d.block
	n := uint32(len(old))
	d.start = n/4 + 1
	d.end, d.capacity = d.start+n, 2*d.start+n
	d.block = a.Alloc(int(d.capacity) * linkSize)
	copy(d.links(), old)
	if oldBlock != 0 {
		a.Free(oldBlock)
	}
}

// Free frees the blocks that a value in the Linked form owns.
func Free(a *arena.Arena, value []byte) {
	d := directoryOf(value)
	for _, link := range d.links() {
		a.Free(arena.Ref(link.chunk))
	}
	a.Free(d.block)
}

// Effort returns how many small blocks take as long to free or copy as a value in the Linked form.
func Effort(value []byte) int { return directoryOf(value).len() * blocksPerChunk }

const blocksPerChunk = 8

// Unshare gives a bytewise copy of a value in the Linked form blocks of its own.
func Unshare(env *object.Env, value []byte) {
	d := directoryOf(value)
	d.block = env.Arena.Clone(d.block)
	for i, link := range d.links() {
		d.link(i).chunk = chunk(env.Arena.Clone(arena.Ref(link.chunk)))
	}
}
