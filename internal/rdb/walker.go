package rdb

import (
	"io"
	"math"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/stream"
)

// UnknownSize is the size of a file that is still arriving.
const UnknownSize = math.MaxInt64 / 2

// A Visitor is shown a collection bit by bit. What it is given lasts only as
// long as the call. Nothing has checked that members are distinct or that a
// stream's parts agree.
type Visitor interface {
	// Elements takes the next elements, of which there is at least one.
	Elements([]element.Element) error
	// Part takes the next part of a stream: nodes in order, then each group
	// before what is in it, then receipts, and the state last.
	Part(*stream.Content) error
}

// A Walker reads values without building them, so it needs no more memory than
// their longest string. After each key comes one call of Text, Walk or Skip, or
// of [Splicer.Copy].
type Walker struct{ r Reader }

// NewWalker is like [NewReader]. If verified is set the checksum is not
// computed: [Verify] has passed the file, or it is known to have none.
func NewWalker(source io.Reader, size int64, verified bool) (*Walker, error) {
	r, err := NewReader(source, size)
	if err != nil {
		return nil, err
	}
	r.lazy, r.verified = true, verified
	return &Walker{*r}, nil
}

// Next is like [Reader.Next], but leaves the value of a string unread.
func (w *Walker) Next() (*Item, error) { return w.r.Next() }

// StreamDB returns the [Style.StreamDB] of a file that has been read.
func (w *Walker) StreamDB() int { return max(w.r.streamDB, 0) }

// NextDump is Next for a key whose DUMP payload, of the given size, is next in
// source. A zero Walker will do. After the value comes EndDump.
func (w *Walker) NextDump(db int, key []byte, d object.Deadline, source io.Reader, size int64) (*Item, error) {
	r := &w.r
	r.input = input{source: source, unread: size, window: r.window[:0], expanded: r.expanded, verified: true}
	// The version comes last, and only this type byte depends on it.
	code := r.byte()
	if r.version = newestRedis; code == valkeyDatedHash {
		r.version = valkeyVersion
	}
	r.begin(code)
	r.item = Item{DB: db, Key: key, Type: r.encoding.kind, Deadline: d}
	return &r.item, r.keyError()
}

// EndDump reads the rest of the payload.
func (w *Walker) EndDump() error {
	w.r.expect(w.r.left() == footerSize, "a payload has the wrong size")
	w.r.take(footerSize)
	return w.r.keyError()
}

// Text reads a string into the item's Text.
func (w *Walker) Text() error {
	w.r.item.Text = w.r.string()
	return w.r.keyError()
}

// Walk shows a collection to v.
func (w *Walker) Walk(v Visitor) error {
	w.r.visitor = v
	return w.r.Build(nil)
}

// Skip passes a value of any type.
func (w *Walker) Skip() error {
	if w.r.item.Type != object.String {
		return w.Walk(nobody{})
	}
	w.r.skipString()
	return w.r.keyError()
}

type nobody struct{}

func (nobody) Elements([]element.Element) error { return nil }
func (nobody) Part(*stream.Content) error       { return nil }

func (in *input) heed(err error) {
	if err != nil {
		in.fail(err)
	}
}

func (in *input) skipString() {
	var n int
	switch first := in.byte(); first {
	case stringInt8, stringInt16, stringInt32:
		n = 1 << (first - stringInt8)
	case stringLZF:
		n = in.count()
		in.length()
	default:
		n = in.present(in.lengthFrom(first))
	}
	for ; n > 0; n -= windowSize {
		in.take(min(n, windowSize))
	}
}
