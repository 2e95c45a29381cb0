package rdb

import (
	"fmt"
	"math"
	"strconv"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/list"
	"github.com/riffledb/riffle/internal/types/stream"
)

// An encoding is what a type byte stands for.
type encoding struct {
	kind    object.Type
	read    func(*decoder)
	packing *packing
	dating  dating
	// lacking names the type, if Riffle has no such thing.
	lacking string
}

const (
	moduleTypes = "module types"

	// lastShared is the last type byte that Redis and Valkey agree on.
	lastShared = 21
)

var redisEncodings = [256]encoding{
	0:  {kind: object.String},
	1:  {kind: object.List, read: (*decoder).plain},
	2:  {kind: object.Set, read: (*decoder).plain},
	3:  {kind: object.ZSet, read: (*decoder).decimalScores},
	4:  {kind: object.Hash, read: (*decoder).plain},
	5:  {kind: object.ZSet, read: (*decoder).plain},
	6:  {lacking: moduleTypes},
	7:  {lacking: moduleTypes},
	9:  {kind: object.Hash, read: (*decoder).onePacked, packing: asZipmap},
	10: {kind: object.List, read: (*decoder).onePacked, packing: asZiplist},
	11: {kind: object.Set, read: (*decoder).onePacked, packing: asIntset},
	12: {kind: object.ZSet, read: (*decoder).onePacked, packing: asZiplist},
	13: {kind: object.Hash, read: (*decoder).onePacked, packing: asZiplist},
	14: {kind: object.List, read: (*decoder).quicklist, packing: asZiplist},
	15: streamEncoding(plainStream),
	16: {kind: object.Hash, read: (*decoder).onePacked, packing: asListpack},
	17: {kind: object.ZSet, read: (*decoder).onePacked, packing: asListpack},
	18: {kind: object.List, read: (*decoder).quicklist, packing: asListpack},
	19: streamEncoding(streamWithCounters),
	20: {kind: object.Set, read: (*decoder).onePacked, packing: asListpack},
	21: streamEncoding(streamWithActivity),
	22: {kind: object.Hash, read: (*decoder).datedFields, dating: absolute},
	23: {kind: object.Hash, read: (*decoder).datedPacked, packing: asListpack, dating: absolute},
	24: {kind: object.Hash, read: (*decoder).datedFields, dating: headed},
	25: {kind: object.Hash, read: (*decoder).datedPacked, packing: asListpack, dating: headed},
	26: streamEncoding(streamWithReceipts),
	27: streamEncoding(streamWithUnheld),
	28: {lacking: "arrays"},
}

var valkeyEncodings = func() (all [256]encoding) {
	copy(all[:], redisEncodings[:lastShared+1])
	all[22] = encoding{kind: object.Hash, read: (*decoder).datedFields, dating: trailing}
	return all
}()

const (
	// A batch goes to the builder when it has this many elements or bytes.
	batchElements = 256
	batchBytes    = 64 << 10
	// mostReserved bounds what a damaged count costs. Larger values grow as they load.
	mostReserved = 1 << 22
)

// A decoder reads values.
type decoder struct {
	input
	version  int
	code     byte
	encoding *encoding

	packed  packed
	builder element.Builder
	target  *object.Object
	visitor Visitor // If set, it takes the place of the builder and its target.
	added   uint64
	batch   []element.Element
	kept    []byte // The bytes of the batch.

	// Room for the parts of streams.
	nodes  stream.Unpacker
	part   stream.Content
	partID [stream.IDSize]byte
}

// begin readies the decoder for a value with the given type byte.
func (d *decoder) begin(code byte) {
	if d.code, d.encoding = code, &redisEncodings[code]; d.version == valkeyVersion {
		d.encoding = &valkeyEncodings[code]
	}
	switch {
	case d.encoding.lacking != "":
		d.fail(unsupported(d.encoding.lacking))
	case d.encoding.kind == object.None:
		d.fail(malformed("unknown type " + strconv.Itoa(int(code))))
	}
}

// build reads a collection into o, which stays missing if there are no elements.
func (d *decoder) build(o *object.Object) {
	d.target, d.added = o, 0
	d.builder.Start(o, 0)
	d.encoding.read(d)
	if d.flush(); d.err == nil {
		d.builder.Finish(0)
	}
}

// keep returns a copy of text that lasts as long as the batch.
func (d *decoder) keep(text []byte) []byte {
	d.kept = append(d.kept, text...)
	return d.kept[len(d.kept)-len(text):]
}

// lasting reads a string that lasts as long as the batch.
func (d *decoder) lasting() []byte {
	switch text, ok := d.short(); {
	case !ok:
		return d.keep(d.string())
	case d.source != nil:
		return d.keep(text)
	default:
		return text // Without a source, the window never moves.
	}
}

func (d *decoder) add(e element.Element) {
	*d.next() = e
	d.commit()
}

// next extends the batch by an element, for the caller to fill in and commit.
func (d *decoder) next() *element.Element {
	d.batch = append(d.batch, element.Element{})
	return &d.batch[len(d.batch)-1]
}

func (d *decoder) commit() {
	if d.encoding.kind == object.Hash {
		d.batch[len(d.batch)-1].Number = d.added
		d.added++
	}
	if len(d.batch) == batchElements || len(d.kept) > batchBytes {
		d.flush()
	}
}

func (d *decoder) flush() {
	switch {
	case d.err != nil || len(d.batch) == 0:
	case d.visitor != nil:
		d.heed(d.visitor.Elements(d.batch))
	case !arena.Fits(d.builder.Cost(d.batch)):
		d.fail(arena.ErrNoMemory)
	default:
		if err := d.builder.Add(d.batch); err != nil {
			d.fail(fmt.Errorf("%w: %w", ErrMalformed, err))
		}
	}
	d.batch, d.kept = d.batch[:0], d.kept[:0]
}

// counted reads a count, and then yields that many times unless there is an error.
func (d *decoder) counted(yield func() bool) {
	n := d.count()
	d.builder.Start(d.target, min(n, mostReserved))
	for ; n > 0 && d.err == nil && yield(); n-- {
	}
}

func (d *decoder) plain() {
	for range d.counted {
		e := d.next()
		switch e.Name = d.lasting(); d.encoding.kind {
		case object.Hash:
			e.Value = d.lasting()
		case object.ZSet:
			e.Number = uint64(d.signed(8))
		}
		d.commit()
	}
}

func (d *decoder) decimalScores() {
	const notANumber, infinity, minusInfinity = 253, 254, 255
	for range d.counted {
		member, score := d.keep(d.string()), math.NaN()
		switch n := d.byte(); n {
		case notANumber:
		case infinity:
			score = math.Inf(1)
		case minusInfinity:
			score = math.Inf(-1)
		default:
			score = parseScore(d.take(int(n)))
		}
		d.add(element.Scored(member, score))
	}
}

// parseScore returns NaN, which the builder refuses, for what is not a number.
func parseScore(text []byte) float64 {
	if score, ok := number.ParseFloat(text); ok {
		return score
	}
	return math.NaN()
}

func (d *decoder) quicklist() {
	for range d.counted {
		container := uint64(packedNode)
		if d.encoding.packing == asListpack {
			container = d.length()
		}
		if container == plainNode {
			d.add(element.Element{Name: d.keep(d.string())})
		} else {
			d.expect(container == packedNode, "bad quicklist node")
			if claimed := d.openPacked(); !d.adopt(claimed) {
				d.unpack(claimed)
			}
		}
	}
}

// adopt reports whether the list has taken the open listpack whole.
func (d *decoder) adopt(claimed int) bool {
	rest := d.packed.window[d.packed.at:]
	if d.visitor != nil || d.encoding.packing != asListpack || len(rest) == 0 || rest[len(rest)-1] != packedEnd {
		return false
	}
	d.flush()
	return d.err == nil && arena.Fits(len(rest)) && list.Of(d.target).Adopt(rest[:len(rest)-1], claimed)
}

func (d *decoder) onePacked() {
	start := d.offset()
	claimed := d.openPacked()
	elements := max(claimed, 0)
	if d.paired() {
		elements /= 2
	}
	// However well they compress, distinct elements take a byte each.
	d.builder.Start(d.target, min(elements, int(d.offset()-start), mostReserved))
	d.unpack(claimed)
}

func (d *decoder) paired() bool {
	return d.encoding.kind == object.Hash || d.encoding.kind == object.ZSet
}

func (d *decoder) openPacked() (claimed int) {
	d.packed.reset(d.string())
	return d.encoding.packing.open(&d.packed)
}

func (d *decoder) unpack(claimed int) {
	p := &d.packed
	for name, ok := d.nextPacked(); ok && d.err == nil; name, ok = d.nextPacked() {
		e := d.next()
		switch e.Name = d.keep(name); d.encoding.kind {
		case object.Hash:
			e.Value = d.keep(d.restOfElement())
		case object.ZSet:
			e.Number = math.Float64bits(parseScore(d.restOfElement()))
		}
		if d.encoding.dating != undated {
			e.Deadline = d.packedDeadline()
		}
		d.commit()
	}
	p.expect(p.left() == 0 && (claimed == unknownCount || claimed == p.seen), "a packed value has the wrong count")
	if p.err != nil {
		d.fail(p.err)
	}
}

func (d *decoder) nextPacked() (text []byte, ok bool) {
	if text, ok = d.encoding.packing.next(&d.packed); ok {
		d.packed.seen++
	}
	return text, ok && d.packed.err == nil
}

func (d *decoder) restOfElement() []byte {
	text, ok := d.nextPacked()
	d.packed.expect(ok, "a packed value ends inside an element")
	return text
}
