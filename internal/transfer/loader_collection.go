package transfer

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/stream"
)

// A collection that is within these limits goes to the server in one RESTORE.
// A larger one goes in pieces of this size, which do not hold the server up.
const (
	pieceBytes    = 256 << 10
	pieceElements = 8192
)

// A collection is the one that the loader is being shown.
type collection struct {
	rdb.Item
	// wanted is cleared once the key has been counted.
	wanted bool

	// held are the elements that have not been sent, and bytes is what they point
	// to. For a stream, bytes is the nodes that are not in the spool.
	held  []element.Element
	bytes []byte
	// stage is the key under which the pieces so far have been put together.
	stage []byte

	outline rdb.Outline
	spool   *os.File
	spooled int64

	names   nameChecker
	payload []byte
}

func (l *loader) begin(it *rdb.Item) error {
	c := &l.value
	c.Item, c.Key, c.wanted = *it, append(c.Key[:0], it.Key...), l.admit(it)
	c.held, c.bytes, c.outline = c.held[:0], c.bytes[:0], rdb.Outline{}
	return nil
}

func (c *collection) keep(text []byte) []byte {
	c.bytes = append(c.bytes, text...)
	return c.bytes[len(c.bytes)-len(text):]
}

// Elements holds elements back until there are enough for a piece.
func (l *loader) Elements(batch []element.Element) error {
	c := &l.value
	for i := 0; i < len(batch) && c.wanted; i++ {
		e := &batch[i]
		if l.passed(e.Deadline) {
			continue
		}
		c.held = append(c.held, element.Element{})
		held := &c.held[len(c.held)-1] // Filled in place: copying one that was just written stalls the processor.
		held.Name, held.Value, held.Number, held.Deadline = c.keep(e.Name), c.keep(e.Value), e.Number, e.Deadline
		if len(c.held) == pieceElements || len(c.bytes) > pieceBytes {
			l.stagePiece()
		}
	}
	return nil
}

// Part encodes a part of a stream. Commands cannot rebuild all that a stream
// remembers, so even a large one is restored at once, from a temporary file.
func (l *loader) Part(part *stream.Content) (err error) {
	c := &l.value
	if !c.wanted {
		return nil
	}
	if c.bytes, err = l.encoder.AppendPart(c.bytes, &c.outline, part); err == nil && len(c.bytes) > pieceBytes {
		err = c.spill()
	}
	if err != nil {
		l.conclude(op{outcome: failed, err: err})
	}
	return nil
}

func (c *collection) spill() (err error) {
	if c.spool == nil {
		if c.spool, err = createScratch(); err != nil {
			return err
		}
	}
	_, err = c.spool.Write(c.bytes)
	c.spooled, c.bytes = c.spooled+int64(len(c.bytes)), c.bytes[:0]
	return err
}

func (l *loader) end() error {
	switch c := &l.value; {
	case !c.wanted:
	case c.Type == object.Stream:
		l.restoreStream()
	// Not every server notices a name that a payload has twice.
	case c.stage != nil || c.Type != object.List && c.names.repeat(c.held):
		l.commitStage()
	case len(c.held) == 0:
		l.expired.count(rdb.Key)
	default:
		c.payload = l.encoder.AppendPayload(c.payload[:0], c.Type, c.held)
		l.restore(c.payload)
	}
	l.abandon()
	return nil
}

func (l *loader) startRestore(w *resp.Writer) op {
	c := &l.value
	w.Array(5 + count(l.replace))
	w.BulkString("RESTORE")
	key := writeKey(w, c.Key)
	w.BulkInt(int64(c.Deadline))
	return op{key: key, db: l.dbOf(&c.Item), place: c.Offset}
}

func (l *loader) restoreOptions() string {
	if l.replace {
		return "$6\r\nABSTTL\r\n$7\r\nREPLACE\r\n"
	}
	return "$6\r\nABSTTL\r\n"
}

func (l *loader) restore(payload []byte) {
	w := &l.filling.bytes
	start, o := w.Len(), l.startRestore(w)
	w.Bulk(payload)
	w.Buf = append(w.Buf, l.restoreOptions()...)
	o.request = w.Buf[start:]
	l.enqueue(o)
}

func (l *loader) restoreStream() {
	c := &l.value
	nodes := func() io.Reader {
		return io.MultiReader(io.NewSectionReader(c.spool, 0, c.spooled), bytes.NewReader(c.bytes))
	}
	head, tail, err := l.encoder.StreamPayload(&c.outline, nodes())
	switch size := int64(len(head)+len(c.bytes)+len(tail)) + c.spooled; {
	case err != nil:
		l.conclude(op{outcome: failed, err: err})
	case c.spool == nil:
		c.payload = append(append(append(c.payload[:0], head...), c.bytes...), tail...)
		l.restore(c.payload)
	case l.fitsRequest(size):
		var w resp.Writer
		o := l.startRestore(&w)
		o.request = fmt.Appendf(w.Buf, "$%d\r\n%s", size, head)
		o.rest = func() io.Reader {
			return io.MultiReader(nodes(), bytes.NewReader(tail), strings.NewReader("\r\n"+l.restoreOptions()))
		}
		l.conclude(l.exchange(o))
	}
}

// fitsRequest concludes a key whose payload would make the server hang up.
func (l *loader) fitsRequest(size int64) bool {
	l.drain()
	link := l.sender.link(route{l.sender.layout.primaries[0], 0})
	if link.refusal != nil {
		return true
	}
	setting, _ := link.Do("CONFIG", "GET", "proto-max-bulk-len") // If it will not say, we can but try.
	limit := setting.Item(1).Int()
	if limit > 0 && size > limit {
		l.conclude(op{outcome: failed, err: fmt.Errorf("the stream takes %d bytes, which is over the server's proto-max-bulk-len", size)})
	}
	return l.value.wanted
}

// exchange delivers ops at once. It returns the first that went wrong, or else the last.
func (l *loader) exchange(ops ...op) op {
	l.drain()
	l.deliver(ops)
	for _, o := range ops {
		if o.outcome == failed || o.outcome == unconfirmed {
			return o
		}
	}
	return ops[len(ops)-1]
}

// conclude counts the collection as having had the outcome of o.
func (l *loader) conclude(o op) {
	o.key, o.place = l.value.Key, l.value.Offset
	l.record(rdb.Key, o)
	l.abandon()
}

// abandon removes all traces of a collection that is not complete.
func (l *loader) abandon() {
	c := &l.value
	if c.stage != nil && l.exchange(l.command("DEL", c.stage)).outcome == unconfirmed {
		l.Note("Part of the key %.200q may be left under the name %q.", c.Key, c.stage)
	}
	if c.spool != nil {
		c.spool.Close()
		os.Remove(c.spool.Name())
	}
	c.wanted, c.stage, c.spool, c.spooled = false, nil, nil, 0
}
