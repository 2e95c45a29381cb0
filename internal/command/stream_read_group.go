package command

import (
	"fmt"
	"math"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

// A groupRead is XREADGROUP's work on one stream.
type groupRead struct {
	key    []byte
	stream stream.Stream
	group  stream.Group
	// after is where the consumer's history is read from, or MaxID to read new entries.
	after stream.ID
}

func runXReadGroup(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	r := streamRead{tx: tx, w: w, inGroup: true}
	if err := r.parse(args); err != nil {
		return err
	}
	// Nothing may be delivered unless every stream is in order.
	var room [4]groupRead
	reads := room[:0]
	for i, key := range r.keys {
		read, err := r.open(key, r.ids[i])
		if err != nil {
			return err
		}
		reads = append(reads, read)
	}
	now := int64(tx.Now())
	for i := range reads {
		r.serve(&reads[i], now)
	}
	if !r.finish() {
		return nil
	}
	return &wait{keys: r.keys, kind: object.Stream, always: true, timeout: r.timeout, retryIn: r.nextClaim(reads, now)}
}

func (r *streamRead) open(key, id []byte) (read groupRead, err error) {
	if read.stream, err = r.tx.EditGroups(key); err != nil {
		return read, err
	}
	read.key, read.group, read.after = key, read.stream.Group(r.group), stream.MaxID
	switch {
	case !read.group.Exists():
		err = fmt.Errorf("%w in XREADGROUP with GROUP option", errNoKeyOrGroup(key, r.group))
	case isByte(id, '$') || isByte(id, '+'):
		err = fmt.Errorf("ERR The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of this "+
			"consumer by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", id)
	case !isByte(id, '>'):
		read.after, err = parseID(id)
	}
	return read, err
}

func (r *streamRead) serve(read *groupRead, now int64) {
	s, g := read.stream, read.group
	c := visit(r.tx, g, r.consumer)
	from, isHistory := read.after.Next()
	if !isHistory && !s.HasAfter(g.Progress().Last) && (!r.claims || r.claimableIn(g, now) > 0) {
		return
	}
	if min(r.count, s.Len()) > longStreamWork {
		r.tx.Yield()
	}
	r.answer(read.key)
	mark, n := r.w.Len(), 0
	if isHistory {
		r.claims = false // As in Redis, also for the streams that follow.
		n = r.writeHistory(read, c, from, now)
	} else {
		n = r.writeClaimed(read, c, now)
		n += r.writeNew(g, c, r.count-n, now)
	}
	insertArray(r.w, mark, n)
}

// writeHistory delivers again the entries that a consumer holds.
func (r *streamRead) writeHistory(read *groupRead, c stream.Consumer, from stream.ID, now int64) (n int) {
	for more := true; more && n < r.count; n++ {
		p, e := c.NextPending(from), stream.Entry{}
		if !p.Exists() {
			break
		}
		if from, more = p.ID().Next(); read.stream.Get(&e, p.ID()) {
			writeEntry(r.w, &e)
			read.group.Redeliver(e.ID, c, now, p.Delivery().NextCount())
			relayDeliveries(r.tx, read.group, e.ID)
		} else {
			r.w.Array(2)
			writeID(r.w, p.ID())
			r.w.NullArray()
		}
	}
	return n
}

// writeClaimed takes over the entries that have waited for too long, under CLAIM.
func (r *streamRead) writeClaimed(read *groupRead, c stream.Consumer, now int64) (n int) {
	if !r.claims {
		return 0
	}
	var overdue []stream.Pending
	for p := range read.group.Queue() {
		var e stream.Entry
		if len(overdue) == r.count || !p.IdleFor(r.minIdle, now) {
			break
		}
		if read.stream.Get(&e, p.ID()) {
			r.writeWithHistory(&e, max(now-p.Delivery().Time, 0), p.Delivery().Count)
			overdue = append(overdue, p)
		}
	}
	for _, p := range overdue {
		read.group.Claim(p.ID(), c, now, p.Delivery().NextCount(), now)
		relayDeliveries(r.tx, read.group, p.ID())
	}
	return len(overdue)
}

func (r *streamRead) writeNew(g stream.Group, c stream.Consumer, count int, now int64) int {
	if r.noAck {
		c = stream.Consumer{}
	}
	var delivered []stream.ID
	relaying := c.Exists() && r.tx.Relaying()
	n := g.ReadNew(c, count, now, func(e stream.Entry) {
		if relaying {
			delivered = append(delivered, e.ID)
		}
		if r.claims {
			r.writeWithHistory(&e, 0, 0)
		} else {
			writeEntry(r.w, &e)
		}
	})
	if n > 0 {
		relayDeliveries(r.tx, g, delivered...)
		relayProgress(r.tx, g)
	}
	return n
}

func (r *streamRead) writeWithHistory(e *stream.Entry, idle, deliveries int64) {
	r.w.Array(4)
	writeIDAndFields(r.w, e)
	r.w.Int64(idle)
	r.w.Int64(deliveries)
}

// claimableIn returns the milliseconds until CLAIM would find an entry in a group.
func (r *streamRead) claimableIn(g stream.Group, now int64) int64 {
	for p := range g.Queue() {
		if !g.Stream().Has(p.ID()) {
			continue
		} else if p.IdleFor(r.minIdle, now) {
			return 0
		}
		return r.minIdle - max(now-p.Delivery().Time, 0)
	}
	// Another consumer may be given an entry at any moment.
	const leastPause = 100
	return max(r.minIdle, leastPause)
}

// nextClaim returns when a blocked read is worth another try although no key has changed.
func (r *streamRead) nextClaim(reads []groupRead, now int64) time.Duration {
	if !r.claims {
		return 0
	}
	soonest := int64(math.MaxInt32)
	for _, read := range reads {
		soonest = min(soonest, r.claimableIn(read.group, now))
	}
	return time.Duration(max(soonest, 1)) * time.Millisecond
}
