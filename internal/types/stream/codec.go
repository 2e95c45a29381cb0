package stream

import (
	"bytes"
	"encoding/binary"

	"github.com/riffledb/riffle/internal/entry"
)

// The bytes of a node are as follows. A number is a varint, and a text is a
// number and then that many bytes.
//
//	node  = names text, entries
//	names = a text for each field of the first entry that was added
//	entry = tag number, ms number, seq number, body
//	body  = a text for each value; or, if the entry's fields are not the
//	        node's names, a text for each field and for its value
//
// The tag is the length of the body, above two flags. Ms is counted from that of
// the node's ID. A deleted entry stays, with a flag, as a trace.
const (
	deletedFlag = 1 << iota
	ownNamesFlag
	flagBits = iota

	maxEntryHead = 3 * binary.MaxVarintLen64
)

func uvarint(b []byte) (n uint64, rest []byte) {
	for i, shift := 0, 0; ; i, shift = i+1, shift+7 {
		n |= uint64(b[i]&0x7f) << (shift & 63)
		if b[i] < 0x80 {
			return n, b[i+1:]
		}
	}
}

func cutText(b []byte) (text, rest []byte) {
	n, b := uvarint(b)
	return b[:n], b[n:]
}

func appendText(b, text []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func countTexts(b []byte) (n int) {
	for ; len(b) > 0; n++ {
		_, b = cutText(b)
	}
	return n
}

// An Entry is a view of an entry, valid until the stream changes.
type Entry struct {
	ID ID
	// names is nil if the body has its own.
	names, body []byte
	tag         *byte
}

// Deleted reports whether the entry is only a trace of one. Only [Node.Next] finds those.
func (e *Entry) Deleted() bool { return *e.tag&deletedFlag != 0 }

// sharesNames reports whether the entry's fields are the node's names.
func (e *Entry) sharesNames() bool { return e.names != nil }

// Len returns the number of fields that Next has yet to return.
func (e *Entry) Len() int {
	if e.names != nil {
		return countTexts(e.names)
	}
	return countTexts(e.body) / 2
}

// Next takes the next field off the view.
func (e *Entry) Next() (field, value []byte) {
	if e.names != nil {
		field, e.names = cutText(e.names)
	} else {
		field, e.body = cutText(e.body)
	}
	value, e.body = cutText(e.body)
	return field, value
}

// A Node reads the entries of a node in turn.
type Node struct {
	ID          ID // Of the first entry that was added to it.
	names, rest []byte
}

// openNode views bytes that are known to be sound.
func openNode(id ID, b []byte) Node {
	names, rest := cutText(b)
	return Node{id, names, rest}
}

// Next makes e the next entry, deleted or not, and reports whether there is one.
func (n *Node) Next(e *Entry) bool {
	if len(n.rest) == 0 {
		return false
	}
	e.tag, e.names = &n.rest[0], n.names
	tag, b := uvarint(n.rest)
	ms, b := uvarint(b)
	seq, b := uvarint(b)
	e.ID, e.body, n.rest = ID{n.ID.Ms + ms, seq}, b[:tag>>flagBits], b[tag>>flagBits:]
	if tag&ownNamesFlag != 0 {
		e.names = nil
	}
	return true
}

// First returns the next entry that is not deleted, of which there must be one.
func (n Node) First() (e Entry) {
	for n.Next(&e) && e.Deleted() {
	}
	return e
}

// skipTo passes the entries before id.
func (n *Node) skipTo(id ID) {
	rest, base := n.rest, n.ID.Ms
	for len(rest) > 0 {
		tag, b := uvarint(rest)
		ms, b := uvarint(b)
		seq, b := uvarint(b)
		if !(ID{base + ms, seq}).Less(id) {
			break
		}
		rest = b[tag>>flagBits:]
	}
	n.rest = rest
}

func textsSize(texts [][]byte, step int) (size int) {
	for i := 0; i < len(texts); i += step {
		size += entry.TextSize(texts[i])
	}
	return size
}

func appendTexts(b []byte, texts [][]byte, step int) []byte {
	for i := 0; i < len(texts); i += step {
		b = appendText(b, texts[i])
	}
	return b
}

// AppendNames starts the bytes of a node. Of pairs, which are fields and their
// values, it uses the fields.
func AppendNames(b []byte, pairs [][]byte) []byte {
	return appendTexts(binary.AppendUvarint(b, uint64(textsSize(pairs, 2))), pairs, 2)
}

// AppendEntry appends an entry to b, the bytes of the node with the given ID.
func AppendEntry(b []byte, node, id ID, pairs [][]byte) []byte {
	d := draftOf(b, pairs)
	return d.append(b, node, id)
}

func appendHead(b []byte, tag uint64, node, id ID) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(b, tag), id.Ms-node.Ms), id.Seq)
}

// A draft is an entry that has been measured for a node.
type draft struct {
	tag uint64
	// The body is every step'th of texts.
	texts [][]byte
	step  int
}

func draftOf(node []byte, pairs [][]byte) draft {
	if names, _ := cutText(node); hasNames(pairs, names) {
		return draft{uint64(textsSize(pairs[1:], 2)) << flagBits, pairs[1:], 2}
	}
	return draft{uint64(textsSize(pairs, 1))<<flagBits | ownNamesFlag, pairs, 1}
}

func hasNames(pairs [][]byte, names []byte) bool {
	for i := 0; i < len(pairs); i += 2 {
		if len(names) == 0 {
			return false
		}
		var name []byte
		if name, names = cutText(names); !bytes.Equal(name, pairs[i]) {
			return false
		}
	}
	return len(names) == 0
}

func (d *draft) size(node, id ID) int {
	return entry.VarintSize(d.tag) + entry.VarintSize(id.Ms-node.Ms) + entry.VarintSize(id.Seq) + int(d.tag>>flagBits)
}

func (d *draft) append(b []byte, node, id ID) []byte {
	return appendTexts(appendHead(b, d.tag, node, id), d.texts, d.step)
}
