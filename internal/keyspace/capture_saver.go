package keyspace

import (
	"sync"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/types/element"
)

const (
	// batchBytes is how much a saver encodes before it takes the backlog's lock.
	batchBytes = 8 << 10
	// blockBytes is the usual size of a snapshot's blocks.
	blockBytes = 64 << 10
)

// A saver encodes one shard's keys for a capture. It is guarded by the shard's lock.
type saver struct {
	*capture
	shard int
	// holder is the transaction that has the shard.
	holder *Tx
	// jobs are the unfinished jobs whose values are in this shard, by record.
	jobs map[entry.Entry]*job

	items   []byte
	flushed int // Bytes.
	object  object.Object
}

func (c *capture) saverFor(holder *Tx, shard int) *saver {
	s := &c.savers[shard]
	s.holder = holder
	return s
}

func (s *saver) epoch() object.Epoch { return s.ks.shards[s.shard].epoch }

// encoded returns the number of bytes encoded so far.
func (s *saver) encoded() int { return s.flushed + len(s.items) }

// view opens r for reading, until the next call.
func (s *saver) view(r object.Record) *object.Object {
	s.object.Open(&s.holder.env, nil, 0, nil, r, object.None)
	return &s.object
}

// save saves a stale record, or starts a job that will. It returns the number
// of elements that it read.
func (s *saver) save(r object.Record, db int) (elements int) {
	if r.SetEpoch(s.epoch()); s.abandoned.Load() || s.only != nil && !s.only.takes(r.Entry.Name()) {
		return 0
	}
	if s.arriving != nil && s.arriving.Has(slot.Of(r.Entry.Name())) {
		db = Arrivals // Even if it has been admitted since.
	}
	head := snapshot.Head{DB: db, Key: r.Entry.Name(), Type: r.Type(), Deadline: r.Deadline()}
	if head.Type != object.String {
		o := s.view(r)
		if head.Count, head.Counter = element.Len(o), element.Counter(o); o.Due().Pending() {
			head.Due = o.Due()
		}
		if elements = min(head.Count, s.sizes.wholeElements); !s.saveCollection(o, &head) {
			s.startJob(r, &head)
		}
	} else if text := r.Value(); len(text) <= s.sizes.pieceBytes {
		head.Count = len(text)
		s.items = append(snapshot.AppendWhole(s.items, &head), text...)
	} else {
		head.Count = len(text)
		s.startJob(r, &head)
	}
	if len(s.items) >= batchBytes {
		s.flush()
	}
	return elements
}

// saveCollection saves o as one item, or reports false if it is too large. A
// packed value never is, for any write to it may move all its bytes anyway.
func (s *saver) saveCollection(o *object.Object, head *snapshot.Head) (fits bool) {
	linked, start := o.Form() == object.Linked, len(s.items)
	if linked && head.Count > s.sizes.wholeElements {
		return false
	}
	items, fits := snapshot.AppendWhole(s.items, head), true
	element.Each(o, func(e element.Element) {
		if fits = fits && (!linked || len(items)-start+len(e.Name)+len(e.Value) <= s.sizes.pieceBytes); fits {
			items = snapshot.AppendElement(items, head.Type, e)
		}
	})
	if s.items = items; !fits {
		s.items = items[:start]
	}
	return fits
}

// flush moves the encoded items to the backlog. If that is too long, the holder
// will wait for it after unlocking.
func (s *saver) flush() {
	if len(s.items) == 0 {
		return
	}
	s.flushed += len(s.items)
	var room chan struct{}
	s.items, room = s.out.add(s.items)
	s.holder.waitLater(room)
}

// A backlog is the blocks of items that the walker has yet to write.
type backlog struct {
	limit int

	mu      sync.Mutex
	filling []byte
	full    [][]byte
	spare   [][]byte
	size    int // Of the items that have been added and not recycled.
	// room is closed when size is within the limit again. Until then it is not nil.
	room chan struct{}
}

// add takes items, and returns an empty buffer for more. If the backlog is over
// its limit, it also returns a channel that is closed when it no longer is.
func (b *backlog) add(items []byte) (buffer []byte, room chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.filling)+len(items) > blockBytes {
		b.seal()
	}
	if len(items) > blockBytes {
		b.full = append(b.full, items)
	} else {
		if b.filling == nil {
			b.filling = b.emptyBlock()
		}
		b.filling, buffer = append(b.filling, items...), items[:0]
	}
	if b.size += len(items); b.size > b.limit && b.room == nil {
		b.room = make(chan struct{})
	}
	return buffer, b.room
}

func (b *backlog) seal() {
	if b.filling != nil {
		b.full, b.filling = append(b.full, b.filling), nil
	}
}

func (b *backlog) emptyBlock() (block []byte) {
	last := len(b.spare) - 1
	if last < 0 {
		return make([]byte, 0, blockBytes)
	}
	block, b.spare = b.spare[last], b.spare[:last]
	return block
}

// take returns the full blocks, and the last one too if all is set or someone
// is waiting. The caller recycles each.
func (b *backlog) take(all bool) (blocks [][]byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if all || b.room != nil {
		b.seal()
	}
	blocks, b.full = b.full, nil
	return blocks
}

func (b *backlog) recycle(block []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if cap(block) == blockBytes && len(b.spare)*blockBytes <= b.limit {
		b.spare = append(b.spare, block[:0])
	}
	if b.size -= len(block); b.size <= b.limit && b.room != nil {
		close(b.room)
		b.room = nil
	}
}
