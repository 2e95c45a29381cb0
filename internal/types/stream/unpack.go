package stream

import (
	"github.com/riffledb/riffle/internal/types/listpack"
)

// An Unpacker turns listpacks, which are not trusted, into nodes. The zero value is ready.
type Unpacker struct {
	node, body []byte
	header     nodeHeader
	digits     listpack.Digits

	id, last ID // Of the node, and of its latest entry.
	names    int64
	// count is that of the listpack's own entries so far.
	entries, deleted, count int64
	// improper means that the entries make a listpack, but not a node as they are.
	improper bool
}

// Unpack reads what follows the header of a listpack, which claims a count. It
// returns the named node, which lasts until the next call and is no part of a
// stream unless it has live entries.
func (u *Unpacker) Unpack(name, b []byte, claimed int) (c Content, live int, sound bool) {
	*u = Unpacker{node: u.node, body: u.body, id: IDFrom(name)}
	alive, b := listpack.CutInt(b)
	deleted, b := listpack.CutInt(b)
	u.names, b = listpack.CutInt(b)
	zero, b := listpack.CutInt(u.cutBody(b, u.names))
	u.node, u.count = appendText(u.node[:0], u.body), u.names+4
	for len(b) > 1 {
		b = u.takeUsualEntries(u.takeEntry(b))
	}
	sound = len(b) == 1 && b[0] == listpack.End && zero == 0 && deleted == u.deleted && alive == u.entries-deleted &&
		(claimed == listpack.UnknownCount || int64(claimed) == u.count)
	if !sound || alive == 0 {
		return c, 0, sound
	}
	u.header = nodeHeader{label: labelOf(u.id), used: uint32(len(u.node)), live: uint32(alive), deleted: uint32(deleted), last: u.last}
	c = Content{Part: Part{Kind: NodePart, Name: name}, Node: u.node}
	if u.improper || u.names <= 0 || len(u.node) > maxNodeSize {
		var err error
		u.header, err = c.nodeHeader()
		sound = err == nil
	}
	c.header = &u.header
	return c, int(alive), sound
}

// takeEntry converts the entry that starts b. After a fault, rest is empty.
func (u *Unpacker) takeEntry(b []byte) (rest []byte) {
	flags, b := listpack.CutInt(b)
	ms, b := listpack.CutInt(b)
	seq, b := listpack.CutInt(b)
	tag, texts, head := uint64(0), u.names, int64(3)
	if flags&packedDeleted != 0 {
		tag, u.deleted = deletedFlag, u.deleted+1
	}
	if flags&packedSharesNames == 0 {
		texts, b = listpack.CutInt(b)
		tag, texts, head = tag|ownNamesFlag, 2*min(max(texts, -1), int64(len(b))), 4
	}
	count, b := listpack.CutInt(u.cutBody(b, texts))
	if count != head+texts {
		return nil
	}
	id := ID{u.id.Ms + uint64(ms), u.id.Seq + uint64(seq)}
	if texts == 0 || id.Less(u.id) || u.entries > 0 && !u.last.Less(id) {
		u.improper = true
	}
	u.node = append(appendHead(u.node, tag|uint64(len(u.body))<<flagBits, u.id, id), u.body...)
	u.last, u.entries, u.count = id, u.entries+1, u.count+count+1
	return b
}

// cutBody makes a body of the next n texts.
func (u *Unpacker) cutBody(b []byte, n int64) (rest []byte) {
	for u.body = u.body[:0]; n != 0 && len(b) > 0; n-- {
		var text []byte
		text, b = listpack.CutText(b, &u.digits)
		u.body = appendText(u.body, text)
	}
	return b
}
