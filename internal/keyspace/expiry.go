package keyspace

import (
	"time"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/table"
)

// rangesPerHold bounds how long a sweep keeps a shard: some tens of microseconds.
const rangesPerHold = 4

// A Sweeper deletes the expired keys and fields that no command comes across,
// and the prefix indexes that nobody uses any more.
type Sweeper struct {
	tx *Tx
	// The place at which the last sweep ran out of time.
	db, shard        int
	from, hashesFrom table.Position

	// inWave means that the last hold was a long one, spent on fields.
	inWave bool

	expired []object.Record
	key     []byte
}

// NewSweeper returns a sweeper, which is for one goroutine at a time.
func (ks *Keyspace) NewSweeper() *Sweeper { return &Sweeper{tx: ks.NewTx(func() {})} }

// Sweep goes on from where it last stopped, until it has been through every
// shard or the budget is spent. It passes over shards that are busy.
func (s *Sweeper) Sweep(budget time.Duration) {
	defer s.tx.Trim()
	s.tx.Refresh()
	pace, stop := process.NewPace(), time.Now().Add(budget)
	s.dropIdleOrderIndexes(stop)
	for range shardCount {
		lock := &s.tx.ks.shards[s.shard]
		// Work that has begun is worth a short wait, or one client could put it off for ever.
		for begun := false; process.Spin(lock.TryLock) || begun && retry(lock.TryLock, &lock.waiters); begun = true {
			s.tx.held = 1 << s.shard
			finished := s.step()
			if s.tx.Unlock(); finished {
				break
			}
			if time.Now().After(stop) {
				return
			}
			if s.inWave {
				process.Pause() // Clients may be waiting for this very shard.
				s.inWave = false
			}
			pace.Rest()
		}
		s.shard, s.db, s.from, s.hashesFrom = (s.shard+1)%shardCount, 0, 0, 0
	}
}

// step does a little work in the current shard, or reports that none is left.
func (s *Sweeper) step() (finished bool) {
	for ; s.db < s.tx.Databases(); s.db, s.from, s.hashesFrom = s.db+1, 0, 0 {
		s.tx.Select(s.db)
		p := &s.tx.db[s.shard]
		if p.keys.Retire(s.tx.env.Arena, int64(s.tx.Now())); !s.sweepPart(p) {
			return false
		}
	}
	return true
}

// sweepPart is like step, for one part of the selected database.
func (s *Sweeper) sweepPart(p *part) (finished bool) {
	return s.tx.Curbed() || s.tx.ks.isFrozen(s.shard) || s.sweepKeys(p) && s.sweepHashes(p)
}

func (s *Sweeper) sweepKeys(p *part) (finished bool) {
	for range rangesPerHold {
		at, found := p.deadlines.next(s.tx.env.Arena, &p.keys, s.from, s.tx.Now())
		if !found {
			s.from = table.End
			p.deadlines.tighten(s.tx.Now())
			return true
		}
		s.from = at.to
		s.sweepRange(p, at)
	}
	return false
}

func (s *Sweeper) sweepRange(p *part, at stretch) {
	*at.due = s.collect(p, at, object.Record.Deadline)
	for _, r := range s.expired {
		s.key = append(s.key[:0], r.Entry.Name()...)
		s.tx.expire(s.key, s.tx.position(s.key), r)
	}
}

// collect fills s.expired with the records in a range whose time has
// passed, and returns the earliest time of the others.
func (s *Sweeper) collect(p *part, at stretch, timeOf func(object.Record) object.Deadline) (due object.Deadline) {
	tx := s.tx
	due, s.expired = notDue, s.expired[:0]
	p.walkRange(tx.env.Order(), at, func(r object.Record) {
		if d := timeOf(r); d.Passed(tx.Now()) {
			s.expired = append(s.expired, r)
		} else if d != object.Never {
			due = min(due, d)
		}
	})
	return due
}

// walkRange visits the records in a range.
func (p *part) walkRange(o table.Order, at stretch, visit func(object.Record)) {
	p.keys.Scan(o, at.from, keysPerRange, func(e entry.Entry) bool {
		if o.Position(e.Name()) >= at.to {
			return false
		}
		visit(object.RecordAt(e))
		return true
	})
}
