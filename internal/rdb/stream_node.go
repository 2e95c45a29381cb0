package rdb

import (
	"slices"

	"github.com/riffledb/riffle/internal/types/stream"
)

// The listpack of a stream's node is
//
//	node  = live, deleted, count of names, names, 0, entries
//	entry = flags, ms, seq, [count of fields], texts, count of all those
//
// Ms and seq are counted from the node's ID. The texts are values, each after its
// field unless the entry shares the node's names.
const (
	entryDeleted = 1 << iota
	entrySharesNames
)

// packNode returns the listpack of a node, and counts it in o.
func (e *Encoder) packNode(o *Outline, n stream.Node) []byte {
	// What comes first is known last, so it is written backwards into this much room.
	const headRoom = listpackHeader + 3*10
	b, names := slices.Grow(e.listpack[:0], headRoom)[:headRoom], int64(0)
	for name := range n.Names {
		b, names = packText(b, name), names+1
	}
	b = packInt(b, 0)
	var entry stream.Entry
	live, deleted, count := int64(0), int64(0), names+4
	for n.Next(&entry) {
		flags, texts := int64(0), names
		if entry.SharesNames() {
			flags = entrySharesNames
		}
		if entry.Deleted() {
			flags, deleted = flags|entryDeleted, deleted+1
		} else if live++; live == 1 && (o.first.IsZero() || entry.ID.Less(o.first)) {
			o.first = entry.ID
		}
		b = packInt(packInt(packInt(b, flags), int64(entry.ID.Ms-n.ID.Ms)), int64(entry.ID.Seq-n.ID.Seq))
		if !entry.SharesNames() {
			fields := int64(entry.Len())
			b, texts = packInt(b, fields), 1+2*fields
		}
		for text := range entry.Texts {
			b = packText(b, text)
		}
		b, count = packInt(b, 3+texts), count+4+texts
	}
	o.nodes, o.length = o.nodes+1, o.length+int(live)

	var room [headRoom]byte
	head := packInt(packInt(packInt(room[:listpackHeader], live), deleted), names)
	start := headRoom - len(head)
	copy(b[start:], head)
	e.listpack = b
	return sealListpack(b[start:], int(count))
}

// A nodeUnpacker turns listpacks, which are not trusted, into the bytes of nodes.
type nodeUnpacker struct {
	node, body []byte
	digits     digits
}

// unpack reads what follows the header of a listpack. It checks the counts, and
// leaves the order of the IDs to whoever takes the node.
func (u *nodeUnpacker) unpack(node stream.ID, b []byte, claimed int) (live int64, sound bool) {
	live, b = cutInt(b)
	deleted, b := cutInt(b)
	names, b := cutInt(b)
	b = u.cutBody(b, names)
	zero, b := cutInt(b)
	out := stream.AppendText(u.node[:0], u.body)
	entries, flagged, count := int64(0), int64(0), names+4
	for ; len(b) > 1; entries++ {
		var flags, ms, seq, length int64
		flags, b = cutInt(b)
		ms, b = cutInt(b)
		seq, b = cutInt(b)
		shares, texts, head := flags&entrySharesNames != 0, names, int64(3)
		if !shares {
			texts, b = cutInt(b)
			texts, head = 2*min(max(texts, -1), int64(len(b))), 4
		}
		if length, b = cutInt(u.cutBody(b, texts)); length != head+texts {
			return 0, false
		}
		id := stream.ID{Ms: node.Ms + uint64(ms), Seq: node.Seq + uint64(seq)}
		out = stream.AppendBody(out, node, id, u.body, shares, flags&entryDeleted != 0)
		flagged, count = flagged+flags&entryDeleted, count+length+1
	}
	u.node = out
	return live, len(b) == 1 && b[0] == packedEnd && zero == 0 && deleted == flagged && live == entries-flagged &&
		(claimed == unknownCount || int64(claimed) == count)
}

// cutBody makes a body of the next n texts.
func (u *nodeUnpacker) cutBody(b []byte, n int64) (rest []byte) {
	u.body = u.body[:0]
	for ; n != 0 && len(b) > 0; n-- {
		var text []byte
		text, b = cutText(b, &u.digits)
		u.body = stream.AppendText(u.body, text)
	}
	return b
}
