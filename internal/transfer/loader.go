package transfer

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
)

// A batch is sent when it has this many bytes or ops.
const (
	batchBytes = 512 << 10
	batchOps   = 8192
)

// A batch is ops, and the bytes that they point to.
type batch struct {
	ops   []op
	bytes resp.Writer
}

// A loader is the sink that writes to servers. It fills one batch while the one
// before is being delivered. Its methods record their failures in the tally.
type loader struct {
	*tally
	selection selection
	into      *int // The database for every key.
	replace   bool
	encoder   rdb.Encoder
	skew      time.Duration   // Of the server's clock, which judges deadlines.
	lately    object.Deadline // What that clock said when it was last read.

	filling, sent *batch
	delivery      sync.WaitGroup
	sender        *sender // It is the delivery's until that has been waited for.

	value collection
}

// newLoader returns a loader that hangs up when ctx ends.
func newLoader(ctx context.Context, i *Import, t *tally) (*loader, error) {
	l := &loader{
		tally: t, selection: selectBy(i.FromDB, i.Match), into: i.DB, replace: i.Replace,
		filling: new(batch), sent: new(batch), sender: &sender{ctx: ctx, replace: i.Replace, links: map[route]*link{}},
	}
	return l, visit(ctx, i.Options, func(c *client.Conn) (err error) {
		if l.sender.layout, err = discover(c, i.Options); err != nil {
			return err
		}
		l.sender.groups = !l.sender.layout.clustered()
		if now, err := c.Do("TIME"); err == nil {
			l.skew = time.Until(time.Unix(now.Item(0).Int(), now.Item(1).Int()*1000))
		}
		l.encoder.ForValkey, l.lately = isValkey(c), l.now()
		return nil
	})
}

func (l *loader) now() object.Deadline {
	return object.Deadline(time.Now().Add(l.skew).UnixMilli())
}

// passed may be a batch behind the time, in which case the server drops the key.
func (l *loader) passed(d object.Deadline) bool { return d != object.Never && d <= l.lately }

// admit reports whether an item is to be imported, and counts it if not.
func (l *loader) admit(it *rdb.Item) bool {
	switch {
	case !l.selection.has(it):
		l.unselected.count(it.Kind)
	case it.Kind == rdb.Key && l.passed(it.Deadline):
		l.expired.count(it.Kind)
	default:
		return true
	}
	return false
}

func (l *loader) add(it *rdb.Item) error {
	switch {
	case !l.admit(it):
	case it.Kind == rdb.Library:
		l.loadLibrary(it)
	default:
		l.addString(it)
	}
	return nil
}

func (l *loader) addString(it *rdb.Item) {
	w, pair := &l.filling.bytes, it.Deadline == object.Never
	start := w.Len()
	if !pair {
		w.Array(5 + count(!l.replace))
		w.BulkString("SET")
	}
	key := writeKey(w, it.Key)
	if w.Bulk(it.Text); !pair {
		w.BulkString("PXAT")
		if w.BulkInt(int64(it.Deadline)); !l.replace {
			w.BulkString("NX")
		}
	}
	l.enqueue(op{key: key, db: l.dbOf(it), place: it.Offset, request: w.Buf[start:], pair: pair})
}

func count(present bool) int {
	if present {
		return 1
	}
	return 0
}

// writeKey returns the copy of key that it has written.
func writeKey(w *resp.Writer, key []byte) []byte {
	w.Bulk(key)
	end := w.Len() - len("\r\n")
	return w.Buf[end-len(key) : end]
}

func (l *loader) dbOf(it *rdb.Item) int { return *cmp.Or(l.into, &it.DB) }

func (l *loader) enqueue(o op) {
	b := l.filling
	if b.ops = append(b.ops, o); len(b.ops) == batchOps || b.bytes.Len() > batchBytes {
		l.dispatch()
	}
}

func (l *loader) dispatch() {
	l.delivery.Wait()
	full, empty := l.filling, l.sent
	empty.ops, empty.bytes.Buf = empty.ops[:0], empty.bytes.Buf[:0]
	l.filling, l.sent, l.lately = empty, full, l.now()
	l.delivery.Go(func() {
		l.deliver(full.ops)
		l.record(rdb.Key, full.ops...)
	})
}

func (l *loader) deliver(ops []op) {
	if l.sender.deliver(ops); l.sender.lost != nil {
		l.stop(l.sender.lost)
	}
}

// drain delivers all that has been enqueued, which leaves the sender free.
func (l *loader) drain() {
	if len(l.filling.ops) > 0 {
		l.dispatch()
	}
	l.delivery.Wait()
}

func (l *loader) finish() {
	l.abandon()
	l.drain()
}

func (l *loader) reject(line int64, key []byte, cause error) {
	l.abandon()
	l.record(rdb.Key, op{key: key, place: line, outcome: failed, err: cause})
}

// loadLibrary gives a library to every primary.
func (l *loader) loadLibrary(it *rdb.Item) {
	l.drain()
	request := []string{"FUNCTION", "LOAD", "REPLACE"}[:2+count(l.replace)]
	result := op{place: it.Offset, outcome: existing}
	for _, server := range l.sender.layout.primaries {
		link := l.sender.link(route{server, 0})
		err := link.refusal
		if err == nil {
			_, err = link.Do(append(request, string(it.Text))...)
		}
		switch {
		case err == nil:
			result.outcome = imported
			continue
		case client.Code(err) == "":
			result.outcome, l.sender.lost = unconfirmed, err
			l.stop(err)
		case strings.HasPrefix(err.Error(), "ERR Library") && strings.HasSuffix(err.Error(), "already exists"):
			continue
		default:
			result.outcome, result.err = failed, err
		}
		break
	}
	l.record(rdb.Library, result)
}
