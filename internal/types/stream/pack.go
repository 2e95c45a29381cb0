package stream

import (
	"slices"

	"github.com/riffledb/riffle/internal/types/listpack"
)

// In Redis's formats a node is a listpack:
//
//	node  = live, deleted, count of names, names, 0, entries
//	entry = flags, ms, seq, [count of fields], texts, count of all those
//
// Ms and seq are counted from the node's ID. The texts are values, each after its
// field unless the entry shares the node's names.
const (
	packedDeleted = 1 << iota
	packedSharesNames
)

// A Packer turns nodes into listpacks. The zero value is ready.
type Packer struct {
	out   []byte
	names int
	// count is that of the listpack's own entries so far.
	live, deleted, count int
}

// Pack returns the listpack of n, which lasts until the next call, and the
// number of entries that are not deleted.
func (p *Packer) Pack(n Node) (packed []byte, live int) {
	// What comes first is known last, so it is written backwards into this much room.
	const headRoom = listpack.HeaderSize + 3*10
	*p = Packer{out: slices.Grow(p.out[:0], headRoom)[:headRoom]}
	p.names = p.putTexts(n.names)
	p.out, p.count = listpack.AppendInt(p.out, 0), p.names+4
	var e Entry
	for p.putUsualEntries(&n); n.Next(&e); p.putUsualEntries(&n) {
		p.putEntry(n.ID, &e)
	}

	var room [headRoom]byte
	head := room[:listpack.HeaderSize]
	for _, number := range [...]int{p.live, p.deleted, p.names} {
		head = listpack.AppendInt(head, int64(number))
	}
	start := headRoom - len(head)
	copy(p.out[start:], head)
	return listpack.Seal(p.out[start:], p.count), p.live
}

func (p *Packer) putEntry(node ID, e *Entry) {
	flags, count := int64(0), 3
	if e.sharesNames() {
		flags = packedSharesNames
	}
	if e.Deleted() {
		flags, p.deleted = flags|packedDeleted, p.deleted+1
	} else {
		p.live++
	}
	p.out = listpack.AppendInt(listpack.AppendInt(listpack.AppendInt(p.out, flags), int64(e.ID.Ms-node.Ms)), int64(e.ID.Seq-node.Seq))
	if !e.sharesNames() {
		p.out, count = listpack.AppendInt(p.out, int64(e.Len())), 4
	}
	count += p.putTexts(e.body)
	p.out, p.count = listpack.AppendInt(p.out, int64(count)), p.count+count+1
}

// putTexts adds the texts that make up body, and counts them.
func (p *Packer) putTexts(body []byte) (count int) {
	for ; len(body) > 0; count++ {
		var text []byte
		text, body = cutText(body)
		p.out = listpack.AppendText(p.out, text)
	}
	return count
}
