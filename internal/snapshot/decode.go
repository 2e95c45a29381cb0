package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/object"
)

// A Decoder reads a snapshot from start to end. It hands out only what has
// passed its checksum, and checks that the items add up to what was announced.
type Decoder struct {
	r            io.Reader
	offset, size int64
	sequence     uint32
	frame        [frameSize]byte
	parser       parser
	items        []Item

	header Header
	// awaited counts the keys of each database that have yet to start.
	awaited []int
	open    map[uint64]*openValue
	// promised sums the counts in the header and in openings. Each thing counted
	// takes a byte at least, so a reader may set memory aside for them.
	promised int64
}

// An openValue is a large value of which the stretch from..to is still missing.
type openValue struct {
	head     Head
	from, to int
}

// NewDecoder reads the header of the snapshot in r, which holds no more than
// size bytes. It reads in whole blocks, so r needs no buffer.
func NewDecoder(r io.Reader, size int64) (*Decoder, error) {
	d := &Decoder{r: r, size: size, open: map[uint64]*openValue{}}
	var prefix [prefixSize]byte
	if err := d.read(prefix[:], 0); err != nil {
		return nil, err
	}
	if string(prefix[:len(Magic)]) != Magic {
		return nil, &Error{0, ErrNotSnapshot}
	}
	if v := binary.LittleEndian.Uint32(prefix[len(Magic):]); v != Version {
		if d.readHeader() == nil { // No other version's checksums would match.
			return nil, malformed(int64(len(Magic)), "the version is damaged")
		}
		return nil, &Error{int64(len(Magic)), fmt.Errorf("%w %d (this build reads %d)", ErrVersion, v, Version)}
	}
	if err := d.readHeader(); err != nil {
		return nil, err
	}
	return d, nil
}

// NewItemDecoder returns a decoder for the items of database 0 that come without a
// file around them. It is good only for [Decoder.Items].
func NewItemDecoder() *Decoder {
	return &Decoder{size: math.MaxInt64, open: map[uint64]*openValue{}, awaited: []int{math.MaxInt}}
}

// Items is like Next, for the payload of a block.
func (d *Decoder) Items(payload []byte) ([]Item, error) {
	d.parser.reset(payload)
	return d.parseItems(0)
}

func (d *Decoder) readHeader() error {
	start := d.offset
	kind, err := d.readBlock()
	if err != nil {
		return err
	}
	d.header = d.parser.header()
	if kind != headerBlock || d.parser.faulty || d.parser.left() > 0 {
		return malformed(start, "bad header")
	}
	d.parser.reset(nil) // The preamble keeps the payload.
	d.awaited = slices.Clone(d.header.Keys)
	for _, keys := range d.awaited {
		if err := d.promise(keys, start); err != nil {
			return err
		}
	}
	return nil
}

// Header returns the snapshot's header.
func (d *Decoder) Header() Header { return d.header }

// Offset returns the number of bytes read so far.
func (d *Decoder) Offset() int64 { return d.offset }

// Next returns the items of the next block, which are valid until the next
// call. It returns io.EOF at the end mark. After any error the decoder is spent.
func (d *Decoder) Next() ([]Item, error) {
	start := d.offset
	kind, err := d.readBlock()
	switch {
	case err != nil:
		return nil, err
	case kind == itemBlock:
		return d.parseItems(start + frameSize)
	case kind != endBlock || d.parser.left() > 0:
		return nil, malformed(start, "unknown kind of block")
	case len(d.open) > 0 || slices.ContainsFunc(d.awaited, func(keys int) bool { return keys > 0 }):
		return nil, malformed(start, "keys or pieces are missing")
	}
	return nil, io.EOF
}

// Verify reads what is left, only to find any fault in it.
func (d *Decoder) Verify() (err error) {
	for err == nil {
		_, err = d.Next()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readBlock gives the parser the payload of the next block.
func (d *Decoder) readBlock() (kind byte, err error) {
	start := d.offset
	if err := d.read(d.frame[:], start); err != nil {
		return 0, err
	}
	length := binary.LittleEndian.Uint64(d.frame[lengthOffset:])
	if length > uint64(max(d.size-d.offset, 0)) {
		return 0, &Error{start, ErrTruncated}
	}
	payload := slices.Grow(d.parser.payload[:0], int(length))[:length]
	if err := d.read(payload, start); err != nil {
		return 0, err
	}
	if checksumOf(&d.frame, payload) != binary.LittleEndian.Uint32(d.frame[:]) {
		return 0, &Error{start, ErrChecksum}
	}
	if binary.LittleEndian.Uint32(d.frame[sequenceOffset:]) != d.sequence {
		return 0, malformed(start, "a block is out of sequence")
	}
	d.sequence++
	d.parser.reset(payload)
	return d.frame[kindOffset], nil
}

func (d *Decoder) read(b []byte, blockStart int64) error {
	n, err := io.ReadFull(d.r, b)
	d.offset += int64(n)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &Error{blockStart, ErrTruncated}
	}
	return err
}

func (d *Decoder) parseItems(payloadOffset int64) ([]Item, error) {
	d.items = d.items[:0]
	for p := &d.parser; p.left() > 0; {
		d.items = append(d.items, Item{})
		it, start := &d.items[len(d.items)-1], p.at
		p.item(it)
		it.Offset = payloadOffset + int64(start)
		var err error
		switch {
		case p.faulty:
			err = malformed(it.Offset, "bad item")
		case it.Shape == Piece:
			err = d.admitPiece(it)
		default:
			err = d.admitKey(it)
		}
		if err != nil {
			return nil, err
		}
	}
	return d.items, nil
}

func (d *Decoder) admitKey(it *Item) error {
	if it.DB >= len(d.awaited) || d.awaited[it.DB] == 0 {
		return malformed(it.Offset, "more keys than the header counts")
	}
	d.awaited[it.DB]--
	if it.Last = it.Shape == Whole; it.Last {
		return nil
	}
	if it.Count == 0 || d.open[it.ID] != nil {
		return malformed(it.Offset, "bad head of a large value")
	}
	it.Key = bytes.Clone(it.Key)
	d.open[it.ID] = &openValue{head: it.Head, to: it.Count}
	return d.promise(it.Count, it.Offset)
}

func (d *Decoder) admitPiece(it *Item) error {
	v, n := d.open[it.ID], it.Len()
	ordered := it.Type == object.String || it.Type == object.List
	switch {
	case v == nil || v.head.Type != it.Type || n > v.to-v.from:
		return malformed(it.Offset, "a piece fits no value")
	case !ordered || it.Index == v.from:
		v.from += n
	case it.Index == v.to-n:
		v.to -= n
	default:
		return malformed(it.Offset, "a piece is out of order")
	}
	if it.Head, it.Last = v.head, v.from == v.to; it.Last {
		delete(d.open, it.ID)
	}
	return nil
}

func (d *Decoder) promise(count int, offset int64) error {
	if int64(count) > d.size-d.promised {
		return &Error{offset, ErrTruncated}
	}
	d.promised += int64(count)
	return nil
}
