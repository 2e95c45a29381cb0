package keyspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/snapshot"
)

// A capture is a snapshot in the making. It starts by changing the shards' epochs,
// which leaves every record stale. A walker then saves the stale records in position
// order, and a writer saves one that it is about to change. Either gives the
// record the new epoch, which new records have too, so each key is saved once.
// A large value is only opened at that point; a [job] saves its contents.
//
// Invariant: between captures every record has its shard's epoch. A capture
// that fails therefore still walks to the end, though it saves nothing.
type capture struct {
	ks    *Keyspace
	tx    *Tx // The walker's.
	sizes captureSizes
	out   backlog
	// from..to is the shards that are captured. Of their keys, a copy of slots wants only some.
	from, to Position
	only     *SlotCopy
	// arriving is the slots that had keys in Arrivals, if any did.
	arriving *slot.Set
	// abandoned means that nothing more need be saved.
	abandoned atomic.Bool

	savers [shardCount]saver
	// sourceAt, the sources' parts and adopted change only under every shard.
	// sourceAt is by present database number.
	sourceAt []*source
	// adopted holds the flushed databases that must outlast the capture.
	adopted []*database

	// walking is the source that the walker is in, if any, and next its place there.
	walking *source
	next    Position

	lastID   atomic.Uint64
	openJobs atomic.Int64
	mu       sync.Mutex // Guards the rest.
	unwalked []*source
	jobs     []*job // Those that the walker has not seen finished.
}

// A source is a database that had keys when the capture began. It keeps its
// number of that time, wherever SWAPDB and FLUSHDB take its parts.
type source struct {
	number int
	parts  *database
}

type captureSizes struct {
	// A value is saved whole up to pieceBytes and wholeElements.
	pieceBytes, wholeElements int
	// stride is about how many elements a writer saves for each that it touches.
	stride int
	// The walker holds a shard for holdElements or pieceBytes: under 100 µs.
	holdElements int
	// backlog is how many unwritten bytes make writers wait.
	backlog int
}

var usualSizes = captureSizes{pieceBytes: 64 << 10, wholeElements: 256, stride: 4, holdElements: 1024, backlog: 8 << 20}

// ErrNotBegun means that a snapshot met a holder of the turn who had declared itself
// busy, or data that was being replaced.
var ErrNotBegun = errors.New("the snapshot could not begin")

// Snapshot writes every database to w as it is at one instant, while other
// transactions go on. Keys that have expired but are yet to be deleted are
// included. One snapshot runs at a time, and a second waits for the first.
//
// atInstant is called at that instant, with the turn and every shard held, to
// fill in the header's Record and Preamble. It must be quick. Snapshot may
// fail before then with [ErrNotBegun].
//
// The caller must hold no lock. Writers wait for w if it falls megabytes behind.
func (ks *Keyspace) Snapshot(ctx context.Context, w io.Writer, atInstant func(*Tx, *snapshot.Header) error) error {
	pace := process.NewPace()
	return ks.snapshot(ctx, w, atInstant, usualSizes, pace.Rest)
}

func (ks *Keyspace) snapshot(ctx context.Context, w io.Writer, atInstant func(*Tx, *snapshot.Header) error,
	sizes captureSizes, betweenHolds func(),
) error {
	if err := ks.wholesale.Take(ctx); err != nil {
		return err
	}
	defer ks.wholesale.Unlock()
	c := ks.newCapture(AllShards, sizes)
	defer c.tx.Trim()
	header, err := c.begin(atInstant)
	if err != nil {
		return err
	}
	writer, headerErr := snapshot.NewWriter(w, header)
	err = c.run(ctx, func(items []byte) error {
		if headerErr != nil || len(items) == 0 {
			return headerErr
		}
		return writer.WriteItems(items)
	}, betweenHolds)
	if err != nil {
		return err
	}
	return writer.Finish()
}

func (ks *Keyspace) newCapture(shards Shards, sizes captureSizes) *capture {
	from := startOf(shards.first())
	to := startOf(shards.first() + bits.OnesCount64(uint64(shards)))
	return &capture{ks: ks, tx: ks.NewTx(func() {}), sizes: sizes, from: from, to: to, next: from}
}

// run walks to the end. After each step it gives write the full blocks, and then nothing.
func (c *capture) run(ctx context.Context, write func(items []byte) error, betweenHolds func()) (err error) {
	drain := func(all bool) {
		for _, block := range c.out.take(all) {
			if err == nil {
				err = write(block)
			}
			if c.out.recycle(block); !all {
				betweenHolds()
			}
		}
		if err == nil {
			err = write(nil)
		}
	}
	for c.step() {
		if drain(false); err == nil {
			err = ctx.Err()
		}
		c.abandoned.Store(err != nil)
		betweenHolds()
	}
	c.end()
	drain(true)
	return err
}

func (c *capture) begin(atInstant func(*Tx, *snapshot.Header) error) (h snapshot.Header, err error) {
	ks, tx := c.ks, c.tx
	c.out.limit, c.sourceAt = c.sizes.backlog, make([]*source, len(ks.databases))
	for shard := range c.savers {
		c.savers[shard] = saver{capture: c, shard: shard}
	}
	if err := tx.Roam(); err != nil {
		return h, fmt.Errorf("%w: %w", ErrNotBegun, err)
	}
	defer tx.Unlock()
	if ks.abandoned() {
		return h, errAbandoned
	}
	if tx.Refresh(); ks.Replacing() {
		return h, fmt.Errorf("%w: %w", ErrNotBegun, ErrLoading)
	}
	h.Secret, h.BySlot = ks.Secret(), ks.bySlot
	for db := range ks.databases {
		if keys := tx.Census(db).Keys; keys > 0 {
			h.Keys = append(append(h.Keys, make([]int, db-len(h.Keys))...), keys)
			c.sourceAt[db] = &source{db, &ks.databases[db]}
			c.unwalked = append(c.unwalked, c.sourceAt[db])
		}
	}
	if c.arriving = tx.arrivingSlots(); c.arriving != nil {
		slices.Reverse(c.unwalked)
	}
	if ks.bySlot && c.only == nil && c.sourceAt[0] != nil {
		h.Slots = ks.databases[0].slotCensus()
	}
	if err := atInstant(tx, &h); err != nil {
		return h, err
	}
	for at := c.from; at < c.to; at += startOf(1) {
		s := &ks.shards[at.shard()]
		s.epoch = s.epoch.Next()
	}
	ks.capture.Store(c)
	return h, nil
}

// step does one hold's work, or reports false if none is left.
func (c *capture) step() bool {
	if j := c.firstJob(); j != nil {
		c.holding(j.saver.Load().shard, j.step)
		return true
	}
	if c.walking == nil {
		if c.walking = c.nextSource(); c.walking == nil {
			return false
		}
	}
	// A small database is not worth a pause for each shard.
	for done := 0; done < c.sizes.holdElements/2 && c.next < c.to; {
		c.holding(c.next.shard(), func(s *saver) { done += c.walk(s) })
	}
	if c.next == c.to {
		c.walking, c.next = nil, c.from
	}
	return true
}

// holding runs work with a shard locked.
func (c *capture) holding(shard int, work func(*saver)) {
	c.tx.claim(1 << shard) // With no other held, it needs no turn.
	work(c.saverFor(c.tx, shard))
	c.tx.release(1 << shard)
	c.tx.freeing = nil // The walker must not wait for itself.
}

// walk saves the next stretch of a shard, and returns how much work that was, in elements.
func (c *capture) walk(s *saver) (done int) {
	from, start := c.walking, s.encoded()
	keys := &from.parts[s.shard].keys
	next := keys.Scan(c.tx.env.Order(), c.next.local(), c.sizes.holdElements, func(e entry.Entry) bool {
		if r := object.RecordAt(e); r.Epoch() != s.epoch() {
			done += s.save(r, from.number)
		}
		if done++; s.encoded()-start > c.sizes.pieceBytes {
			done = max(done, c.sizes.holdElements)
		}
		return done < c.sizes.holdElements
	})
	c.next = startOf(s.shard) + Position(next)
	return done
}

func (c *capture) end() {
	c.ks.capture.Store(nil)
	// Once it has had each shard, no transaction knows of the capture.
	for shard := range shardCount {
		c.holding(shard, (*saver).flush)
	}
	for _, db := range c.adopted {
		c.tx.freeInBackground(false, db.free)
	}
}

// protect is called for every key that is opened for writing.
func (c *capture) protect(tx *Tx, v *view) {
	s := c.saverFor(tx, v.pos.shard())
	if !v.Exists() {
		return
	}
	r := v.Record()
	if r.Epoch() != s.epoch() {
		s.save(r, c.sourceAt[v.db].number)
	}
	if j := s.jobs[r.Entry]; j != nil {
		v.Guard = j
	}
}

// swapped is called when databases a and b have exchanged their contents.
func (c *capture) swapped(a, b int) {
	c.sourceAt[a], c.sourceAt[b] = c.sourceAt[b], c.sourceAt[a]
	for _, db := range [...]int{a, b} {
		if s := c.sourceAt[db]; s != nil {
			s.parts = &c.ks.databases[db]
		}
	}
}

// adopt takes over the old contents of a flushed database, unless it has no use for them.
func (c *capture) adopt(db int, old *database) bool {
	if s := c.sourceAt[db]; s != nil {
		s.parts, c.sourceAt[db] = old, nil
	} else if c.openJobs.Load() == 0 { // MOVE takes a job's value to any database.
		return false
	}
	c.adopted = append(c.adopted, old)
	return true
}

// queue gives the walker a source that stale records have moved to.
func (c *capture) queue(s *source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unwalked = append(c.unwalked, s)
}

func (c *capture) nextSource() (s *source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.unwalked) > 0 {
		s, c.unwalked = c.unwalked[0], c.unwalked[1:]
	}
	return s
}

func (c *capture) addJob(j *job) {
	c.openJobs.Add(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = append(c.jobs, j)
}

// firstJob returns the oldest job that is unfinished, or nil.
func (c *capture) firstJob() *job {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; len(c.jobs) > 0; c.jobs[0], c.jobs = nil, c.jobs[1:] {
		if j := c.jobs[0]; !j.finished.Load() {
			return j
		}
	}
	return nil
}
