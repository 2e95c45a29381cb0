package stream

import (
	"encoding/binary"
	"errors"
)

// A checker reads bytes that may be unsound. After a fault it yields zeros.
type checker struct {
	rest   []byte
	faulty bool
}

func (c *checker) expect(sound bool) {
	if !sound {
		c.rest, c.faulty = nil, true
	}
}

func (c *checker) number() uint64 {
	n, size := binary.Uvarint(c.rest)
	if c.expect(size > 0); c.faulty {
		return 0
	}
	c.rest = c.rest[size:]
	return n
}

func (c *checker) signed() int64 { return int64(c.number()) }
func (c *checker) id() ID        { return ID{c.number(), c.number()} }
func (c *checker) text() []byte  { return c.bytes(c.number()) }
func (c *checker) done() bool    { return !c.faulty && len(c.rest) == 0 }

func (c *checker) bytes(n uint64) (b []byte) {
	if c.expect(n <= uint64(len(c.rest))); !c.faulty {
		b, c.rest = c.rest[:n], c.rest[n:]
	}
	return b
}

// checkedUvarint is uvarint for bytes that may be unsound. It returns where the
// number at b[at] ends, or somewhere beyond b.
func checkedUvarint(b []byte, at int) (n uint64, end int) {
	for shift := 0; uint(at) < uint(len(b)) && shift < 64; shift += 7 {
		c := b[at]
		n |= uint64(c&0x7f) << shift
		if at++; c < 0x80 {
			return n, at
		}
	}
	return 0, len(b) + 1
}

// checkedTexts counts the texts that make up b. It returns zero if they do not.
func checkedTexts(b []byte) (count int) {
	for at := 0; at < len(b); count++ {
		n, start := checkedUvarint(b, at)
		if start > len(b) || n > uint64(len(b)-start) {
			return 0
		}
		at = start + int(n)
	}
	return count
}

// survey returns the header for the bytes of a node, if they are sound: its
// entries ascend from its ID, and not all of them are deleted.
func survey(id ID, b []byte) (h nodeHeader, err error) {
	c := checker{rest: b}
	names, rest := checkedTexts(c.text()), c.rest
	var last ID
	entries, deleted, ascending := 0, 0, true
	for at := 0; at < len(rest); entries++ {
		var tag, ms, seq uint64
		tag, at = checkedUvarint(rest, at)
		ms, at = checkedUvarint(rest, at)
		seq, at = checkedUvarint(rest, at)
		if at > len(rest) || tag>>flagBits > uint64(len(rest)-at) {
			return h, ErrMalformed
		}
		next, end := ID{id.Ms + ms, seq}, at+int(tag>>flagBits)
		texts := checkedTexts(rest[at:end])
		whole := texts == names
		if tag&ownNamesFlag != 0 {
			whole = texts > 0 && texts%2 == 0
		}
		if !whole || next.Less(id) {
			return h, ErrMalformed
		}
		ascending = ascending && (entries == 0 || last.Less(next))
		last, at, deleted = next, end, deleted+int(tag&deletedFlag)
	}
	switch {
	case names == 0 || deleted == entries || len(b) > maxNodeSize || !ascending && deleted == 0:
		return h, ErrMalformed
	case !ascending:
		return h, errStrayTrace
	}
	return nodeHeader{label: labelOf(id), used: uint32(len(b)), live: uint32(entries - deleted), deleted: uint32(deleted), last: last}, nil
}

// nodeHeader checks the bytes of a NodePart, and replaces them if they have a stray trace.
func (c *Content) nodeHeader() (nodeHeader, error) {
	if c.header != nil {
		return *c.header, nil
	}
	h, err := survey(IDFrom(c.Name), c.Node)
	if errors.Is(err, errStrayTrace) {
		c.Node = withoutTraces(c.Node)
		return survey(IDFrom(c.Name), c.Node)
	}
	return h, err
}

// OpenNode views the bytes of a NodePart. It checks them, unless this package gave them.
func (c *Content) OpenNode() (Node, error) {
	h, err := c.nodeHeader()
	if err != nil {
		return Node{}, err
	}
	return openNode(h.id(), c.Node), nil
}
