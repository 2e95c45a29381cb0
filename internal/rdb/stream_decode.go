package rdb

import (
	"bytes"
	"fmt"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/stream"
)

// streamEncoding returns the encoding of one of the type bytes for streams.
func streamEncoding(code byte) encoding {
	return encoding{kind: object.Stream, packing: listpack, read: func(d *decoder) {
		r := streamReader{decoder: d, code: code, state: stream.State{Window: UsualWindow}}
		if d.visitor == nil {
			r.loader, r.stream = stream.NewLoader(d.target), stream.Of(d.target, nil)
			r.state.Window = r.stream.State().Window
		}
		r.read()
	}}
}

// A streamReader turns a stream into parts.
type streamReader struct {
	*decoder
	code    byte
	state   stream.State
	entries uint64
	// These are unset if there is a visitor.
	loader stream.Loader
	stream stream.Stream

	node  []byte
	pairs [][]byte
}

// times reads a count, and then yields that many times unless there is an error.
func (r *streamReader) times(yield func() bool) {
	for n := r.count(); n > 0 && r.err == nil && yield(); n-- {
	}
}

func (r *streamReader) id() stream.ID { return stream.ID{Ms: r.length(), Seq: r.length()} }

func (r *streamReader) rawID() stream.ID { return stream.ID{Ms: r.bigEndian(8), Seq: r.bigEndian(8)} }

func (r *streamReader) name() []byte { return bytes.Clone(r.string()) }

func (r *streamReader) check(err error) {
	if err != nil {
		r.fail(fmt.Errorf("%w: %w", ErrMalformed, err))
	}
}

func (r *streamReader) load(c *stream.Content) {
	switch {
	case r.err != nil:
	case r.visitor != nil:
		r.heed(r.visitor.Part(c))
	default:
		r.check(r.loader.Load(c))
	}
}

func (r *streamReader) read() {
	for range r.times {
		r.readNode()
	}
	s, length := &r.state, r.length()
	r.expect(length == r.entries, "a stream has the wrong length")
	if s.Last, s.Added = r.id(), int64(length); r.code >= streamWithCounters {
		r.id() // That of the first entry.
		s.MaxDeleted, s.Added = r.id(), int64(r.length())
	}
	for range r.times {
		r.readGroup()
	}
	if r.code >= streamWithReceipts {
		r.readReceipts()
	}
	if r.load(&stream.Content{State: *s}); r.err == nil && r.visitor == nil {
		r.check(r.loader.Finish())
	}
}

func (r *streamReader) readNode() {
	name := r.name()
	if r.expect(len(name) == stream.IDSize, "a stream's node has a bad ID"); r.err != nil {
		return
	}
	p, id := &r.packed, stream.IDFrom(name)
	claimed := r.openPacked()
	live, deleted := r.packedInt(), r.packedInt()
	r.kept, r.entries = r.kept[:0], r.entries+uint64(live)
	shared := r.packedPairs(nil, r.packedInt(), true, false)
	p.expect(r.packedInt() == 0, "a stream's node has bad names")
	r.node = stream.AppendNames(r.node[:0], shared)
	empty, namesEnd := live == 0, len(r.kept)
	for p.err == nil && p.left() > 1 {
		if r.kept = r.kept[:namesEnd]; r.readEntry(id, shared) {
			deleted--
		} else {
			live--
		}
	}
	_, more := r.nextPacked()
	p.expect(!more && live == 0 && deleted == 0 && (claimed == unknownCount || claimed == p.seen), "a stream's node has the wrong count")
	if p.err != nil {
		r.fail(p.err)
	} else if !empty {
		r.load(&stream.Content{Part: stream.Part{Kind: stream.NodePart, Name: name}, Node: r.node})
	}
}

func (r *streamReader) packedInt() int64 {
	n, ok := number.ParseInt(r.restOfElement())
	r.packed.expect(ok, "a stream's node lacks a number")
	return n
}

// packedPairs appends n pairs, of which it reads the given halves.
func (r *streamReader) packedPairs(pairs [][]byte, n int64, fields, values bool) [][]byte {
	for ; n > 0 && r.packed.err == nil; n-- {
		var field, value []byte
		if fields {
			field = r.keep(r.restOfElement())
		}
		if values {
			value = r.keep(r.restOfElement())
		}
		pairs = append(pairs, field, value)
	}
	return pairs
}

// readEntry adds an entry to the node, and reports whether it is a deleted one.
func (r *streamReader) readEntry(node stream.ID, shared [][]byte) (deleted bool) {
	start := r.packed.seen
	flags := r.packedInt()
	id := stream.ID{Ms: node.Ms + uint64(r.packedInt()), Seq: node.Seq + uint64(r.packedInt())}
	if flags&entrySharesNames == 0 {
		r.pairs = r.packedPairs(r.pairs[:0], r.packedInt(), true, true)
	} else {
		r.pairs = r.packedPairs(r.pairs[:0], int64(len(shared)/2), false, true)
		for i := 0; i < len(r.pairs); i += 2 {
			r.pairs[i] = shared[i]
		}
	}
	length := int64(r.packed.seen - start)
	r.packed.expect(r.packedInt() == length, "a stream's entry has the wrong length")
	r.node = stream.AppendEntry(r.node, node, id, r.pairs, flags&entryDeleted != 0)
	return flags&entryDeleted != 0
}

func (r *streamReader) readGroup() {
	group, progress := r.name(), stream.Progress{Last: r.id(), Read: stream.Unknown}
	if r.code >= streamWithCounters {
		progress.Read = int64(r.length())
	} else if r.visitor == nil {
		progress.Read = r.stream.EstimateRead(r.state, progress.Last)
	}
	r.load(&stream.Content{Part: stream.Part{Kind: stream.GroupPart, Name: group}, Progress: progress})

	// Entries are listed first, and then who holds each.
	unassigned := map[stream.ID]stream.Delivery{}
	for range r.times {
		id := r.rawID()
		_, twice := unassigned[id]
		r.expect(!twice, "an entry is pending twice")
		unassigned[id] = stream.Delivery{Time: r.signed(8), Count: int64(r.length())}
	}
	for range r.times {
		consumer := r.readConsumer(group)
		r.assign(unassigned, stream.Content{Part: stream.Part{Group: group}, Owner: consumer, Held: true})
	}
	if r.code >= streamWithUnheld {
		r.assign(unassigned, stream.Content{Part: stream.Part{Group: group}})
	}
	r.expect(len(unassigned) == 0, "a pending entry has no consumer")
}

func (r *streamReader) readConsumer(group []byte) (name []byte) {
	c := stream.Content{Part: stream.Part{Kind: stream.ConsumerPart, Group: group, Name: r.name()}}
	c.Activity.Seen = r.signed(8)
	if c.Activity.Active = c.Activity.Seen; r.code >= streamWithActivity {
		c.Activity.Active = r.signed(8)
	}
	r.load(&c)
	return c.Name
}

// assign reads IDs, and loads those entries with the group and owner of c.
func (r *streamReader) assign(unassigned map[stream.ID]stream.Delivery, c stream.Content) {
	turn := uint64(0)
	for range r.times {
		id := r.rawID()
		name, known := id.Bytes(), false
		c.Kind, c.Name = stream.PendingPart, name[:]
		c.Delivery, known = unassigned[id]
		r.expect(known, "a consumer holds an entry that is not pending")
		if delete(unassigned, id); !c.Held {
			c.Delivery.Turn, turn = turn, turn+1
		}
		r.load(&c)
	}
}

func (r *streamReader) readReceipts() {
	r.state.Window = stream.Window{Seconds: int64(r.length()), Size: int64(r.length())}
	c := stream.Content{Part: stream.Part{Kind: stream.ReceiptPart}}
	for range r.times {
		producer := r.name()
		for range r.times {
			c.Name = stream.AppendReceiptName(c.Name[:0], producer, r.string())
			c.ID = r.id()
			r.load(&c)
		}
	}
	r.state.Receipted, r.state.Duplicates = int64(r.length()), int64(r.length())
}
