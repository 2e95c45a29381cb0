package ordered

import (
	"math"
	"math/bits"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// Rank returns the number of elements that sort before the given key and name.
func (t *Tree) Rank(key uint64, name []byte) int {
	var p path
	t.descend(&p, key, name)
	rank := 0
	for level := range t.height {
		rank += countOf(p.branch[level+1].branches()[:p.index[level]])
	}
	i, _ := p.leaf().search(key, name)
	return rank + i
}

// At returns the entry with the given rank, which must be below Len.
func (t *Tree) At(rank int) entry.Entry {
	var p path
	i := t.descendToRank(&p, rank)
	return p.leaf().at(i).entry()
}

// descend finds the leaf where the given key and name belong, and starts loading it.
func (t *Tree) descend(p *path, key uint64, name []byte) {
	b := &t.root
	for level := int(t.height); level > 0; level-- {
		i, found := b.node(level).search(key, name)
		if !found {
			i = max(i-1, 0)
		}
		p.branch[level], p.index[level-1] = b, uint8(i)
		b = &b.branches()[i]
		if level <= coldLevels {
			arena.PrefetchRange(b.block.ref(), int(b.width)*b.order.strideAt(level-1))
		}
	}
	p.branch[0] = b
}

// coldLevels is the number of levels, from the leaves up, that are worth prefetching.
const coldLevels = 2

// descendToRank finds the leaf that holds a rank, and returns its index there.
func (t *Tree) descendToRank(p *path, rank int) int {
	b := &t.root
	for level := t.height; level > 0; level-- {
		var i int
		i, rank = b.childWith(rank)
		p.branch[level], p.index[level-1] = b, uint8(i)
		b = &b.branches()[i]
	}
	p.branch[0] = b
	return rank
}

// childWith returns which child holds a rank, counting from the nearer end,
// and the rank within that child.
func (b *branch) childWith(rank int) (i, within int) {
	children := b.branches()
	if rank < b.len()/2 {
		for ; rank >= children[i].len(); i++ {
			rank -= children[i].len()
		}
		return i, rank
	}
	for i, rank = len(children), rank-b.len(); rank < 0; {
		i--
		rank += children[i].len()
	}
	return i, rank
}

// search returns the index of the first item that is not below the given key
// and name, and whether that item equals them.
func (n node) search(key uint64, name []byte) (i int, found bool) {
	if n.bare() {
		return n.searchEntries(0, n.width, key, name)
	}
	i = n.keysBelow(key)
	if i == n.width || n.at(i).key() != key {
		return i, false
	}
	end := i + 1
	if len(name) > 0 && end < n.width && n.at(end).key() == key {
		if end = n.width; key < math.MaxUint64 {
			end = n.keysBelow(key + 1)
		}
	}
	return n.searchEntries(i, end, key, name)
}

// keysBelow returns the number of items whose keys are less than key.
func (n node) keysBelow(key uint64) int {
	if n.width == 0 {
		return 0
	}
	// A mask takes the place of a jump, which would be mispredicted half the time.
	i, at := 0, n.block
	for left := n.width; left > 1; {
		half := left >> 1
		step := half * n.stride
		mask := -below(at+arena.Ref(step), key)
		i, at, left = i+half&mask, at+arena.Ref(step&mask), left-half
	}
	return i + below(at, key)
}

// below returns 1 if the key of the item at r is less than key, and otherwise 0.
func below(r arena.Ref, key uint64) int {
	_, borrow := bits.Sub64(arena.At[element](r).key(), key, 0)
	return int(borrow)
}

// searchEntries is search among the items low..high, whose keys tie or are not
// at hand. Each entry is a cache miss, so it loads those of the next three
// halvings together.
func (n node) searchEntries(low, high int, key uint64, name []byte) (i int, found bool) {
	for step := 0; low < high; step++ {
		if step%3 == 0 && high-low > 1 {
			n.prefetchPivots(low, high)
		}
		middle := (low + high) >> 1
		switch order := n.order.Compare(n.at(middle).entry(), key, name); {
		case order < 0:
			low = middle + 1
		case order > 0:
			high = middle
		default:
			return middle, true
		}
	}
	return low, false
}

func (n node) prefetchPivots(low, high int) {
	var pivots [7]arena.Ref
	middle := (low + high) >> 1
	lower, upper := (low+middle)>>1, (middle+1+high)>>1
	for j, i := range [...]int{
		middle, lower, upper,
		(low + lower) >> 1, (lower + 1 + middle) >> 1, (middle + 1 + upper) >> 1, (upper + 1 + high) >> 1,
	} {
		pivots[j] = n.at(min(i, high-1)).address.ref()
	}
	arena.Prefetch(pivots[:], nameReach)
}

// locate returns the index of e in a leaf, without reading any entry.
func (n node) locate(key uint64, e entry.Entry) int {
	i := 0
	if !n.bare() {
		i = n.keysBelow(key)
	}
	for ; i < n.width; i++ {
		if n.at(i).entry() == e {
			return i
		}
	}
	panic("ordered: entry is not under its key")
}
