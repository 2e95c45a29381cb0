package dict

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/table"
)

// Footprint returns the bytes in the blocks that a value in the Linked form
// owns, judging its entries by so many samples.
func Footprint(value []byte, samples int) int {
	l := linkedOf(value)
	size := l.table.Footprint(samples)
	for block := l.indexes; block != 0; block = arena.At[index](block).next {
		size += block.Size() + arena.At[index](block).tree.Footprint()
	}
	return size
}

// Compact moves about n entries' worth of a linked dict's blocks out of condemned
// slabs. It starts at a cursor, which is zero at first, and returns the next, or
// zero at the end. The dict may change between calls.
func Compact(o *object.Object, cursor uint64, n int) uint64 {
	return Dict{o}.Compact(cursor, n, nil, nil)
}

// A KeyFunc returns the key under which an entry is in a tree, if it is.
type KeyFunc func(entry.Entry) (key uint64, inTree bool)

// Compact is like the function, for an owner that has a tree of entries.
func (d Dict) Compact(cursor uint64, n int, tree *ordered.Tree, keyOf KeyFunc) uint64 {
	// The cursor is a position in the table and then, beyond those, a rank in the trees.
	if pos := table.Position(cursor); pos < table.End {
		if cursor = uint64(d.compactEntries(pos, n, tree, keyOf)); cursor < uint64(table.End) {
			return cursor
		}
	}
	const perNode = 32 // A node is as much work as an entry, and has at least this many.
	from := int(cursor - uint64(table.End))
	to := from + n*perNode
	if tree != nil {
		tree.Compact(d.Arena, from, to)
	}
	for x := range linkedOf(d.Value()).eachIndex {
		x.tree.Compact(d.Arena, from, to)
	}
	if to >= d.Len() {
		return 0
	}
	return uint64(table.End) + uint64(to)
}

func (d Dict) compactEntries(from table.Position, n int, tree *ordered.Tree, keyOf KeyFunc) table.Position {
	var room [table.BatchSize]entry.Entry
	condemned := room[:0]
	next := d.Table().Compact(d.Arena, d.Hasher, from, n, func(e entry.Entry) {
		if arena.Ref(e).Condemned() {
			condemned = append(condemned, e)
		}
	})
	for _, old := range condemned {
		e := entry.Entry(d.Arena.Refuge(arena.Ref(old)))
		if tree != nil {
			if key, inTree := keyOf(e); inTree {
				tree.Replace(key, old, e)
			}
		}
		d.replace(d.Hasher.Position(e.Name()), old, e)
	}
	return next
}
