package rdb

import (
	"bytes"
	"fmt"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/stream"
)

// streamEncoding returns the encoding of one of the type bytes for streams.
func streamEncoding(code byte) encoding {
	return encoding{kind: object.Stream, packing: asListpack, read: func(d *decoder) {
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

func (r *streamReader) load(c stream.Content) {
	switch r.part = c; {
	case r.err != nil:
	case r.visitor != nil:
		r.heed(r.visitor.Part(&r.part))
	default:
		r.check(r.loader.Load(&r.part))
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
	if r.load(stream.Content{State: *s}); r.err == nil && r.visitor == nil {
		r.check(r.loader.Finish())
	}
}

func (r *streamReader) readNode() {
	name, given := r.partID[:], r.string()
	copy(name, given)
	r.expect(len(given) == len(name), "a stream's node has a bad ID")
	claimed := r.openPacked()
	node, live, sound := r.nodes.Unpack(name, r.packed.window[r.packed.at:], claimed)
	r.expect(sound, "a stream's node is unsound")
	if r.entries += uint64(live); live > 0 {
		r.load(node)
	}
}

func (r *streamReader) readGroup() {
	group, progress := r.name(), stream.Progress{Last: r.id(), Read: stream.Unknown}
	if r.code >= streamWithCounters {
		progress.Read = int64(r.length())
	} else if r.visitor == nil {
		progress.Read = r.stream.EstimateRead(r.state, progress.Last)
	}
	r.load(stream.Content{Part: stream.Part{Kind: stream.GroupPart, Name: group}, Progress: progress})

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
	r.load(c)
	return c.Name
}

// assign reads IDs, and loads those entries with the group and owner of c.
func (r *streamReader) assign(unassigned map[stream.ID]stream.Delivery, c stream.Content) {
	turn := uint64(0)
	for range r.times {
		id := r.rawID()
		known := false
		r.partID, c.Kind, c.Name = id.Bytes(), stream.PendingPart, r.partID[:]
		c.Delivery, known = unassigned[id]
		r.expect(known, "a consumer holds an entry that is not pending")
		if delete(unassigned, id); !c.Held {
			c.Delivery.Turn, turn = turn, turn+1
		}
		r.load(c)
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
			r.load(c)
		}
	}
	r.state.Receipted, r.state.Duplicates = int64(r.length()), int64(r.length())
}
