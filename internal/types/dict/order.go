package dict

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// Move makes entry from of a packed dict entry to, and returns it. The entries
// between the two close up.
func (d Dict) Move(from, to int) entry.Entry {
	d.MarkChanged()
	if from == to {
		return d.At(to)
	}
	var room [128]byte
	moved := append(room[:0], d.bytesAt(from)...)
	index, body := d.index(), d.Value()[d.bodyOffset():]
	it, size := index[from], len(moved)
	start, target := it.offset(), index[to].offset()
	if from < to {
		target = d.offsetOf(to+1) - size
		copy(body[start:target], body[start+size:])
		for i := from; i < to; i++ {
			index[i] = index[i+1] - item(size<<8)
		}
	} else {
		copy(body[target+size:], body[target:start])
		for i := from; i > to; i-- {
			index[i] = index[i-1] + item(size<<8)
		}
	}
	copy(body[target:], moved)
	index[to] = it + item((target-start)<<8)
	return d.At(to)
}

// Lookup returns the entry with the given name in a value in the Linked form, or zero.
func Lookup(env *object.Env, value, name []byte) entry.Entry {
	return tableOf(value).Find(env.Hasher.Position(name), name)
}
