package keyspace

import (
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/types/dict"
)

const (
	// rankStep is the number of entries that are indexed in one hold of a
	// shard: about 200 µs of work.
	rankStep = 512
	// rankStepsInLoop are taken before the event loop is handed on.
	rankStepsInLoop = 2

	// An order index is dropped at the first check that finds it unused for
	// orderIndexIdle. Each is checked every orderIndexCheck.
	orderIndexIdle  = 30 * time.Minute
	orderIndexCheck = 10 * time.Minute
)

// ReadRanked is [Tx.Read] for a hash or set that is to be read in the given
// order, and first builds the index for that if need be. If alone is set, the
// transaction has done nothing yet, so its shards can be released between steps;
// ReadRanked may then fail as Lock does.
func (tx *Tx) ReadRanked(key []byte, kind object.Type, order ordered.Order, alone bool) (*object.Object, error) {
	o, err := tx.ReadAlone(key, kind, alone)
	for step := 1; err == nil && !tx.prepareRanking(o, order); step++ {
		if !arena.Affords(0) {
			return nil, ErrNoMemory
		}
		if step == rankStepsInLoop {
			tx.Yield()
		}
		if step < rankStepsInLoop || !alone || len(tx.edits) > 0 { // A scratch copy would be made anew.
			continue
		}
		if err := tx.makeWay(); err != nil {
			return nil, err
		}
		var r object.Record
		if r, err = tx.readable(key, tx.Peek(key), kind, alone); err != nil {
			return nil, err
		}
		o.Open(&tx.env, nil, 0, key, r, kind)
		err = checkType(r, kind)
	}
	return o, err
}

func (tx *Tx) prepareRanking(o *object.Object, order ordered.Order) (ready bool) {
	if o.Form() != object.Linked {
		return true
	}
	wasIndexed := dict.Indexed(o.Value())
	ready = dict.Dict{Object: o}.Prepare(order, rankStep)
	if !wasIndexed {
		tx.notePaged(o.Key(), o.Record())
	}
	return ready
}

// OrderIndexBytes returns the part of [Keyspace.Used] that order indexes take.
func (ks *Keyspace) OrderIndexBytes() int64 { return ks.heap.IndexBytes() }

func hasOrderIndex(r object.Record) bool {
	return r.Form() == object.Linked && (r.Type() == object.Hash || r.Type() == object.Set) && dict.Indexed(r.Value())
}

// pagedKeys lists the keys that may have an order index, so that idle ones can be
// found without a walk. A name stands for that key in every database, which
// leaves MOVE and SWAPDB nothing to do, and is forgotten only by a check.
type pagedKeys struct {
	sync.Mutex
	listed map[string]bool
	queue  []pagedKey // Soonest first.
}

type pagedKey struct {
	name string
	due  object.Deadline
}

// notePaged must follow the arrival at key of a value that may have an index.
func (tx *Tx) notePaged(key []byte, r object.Record) {
	if !hasOrderIndex(r) {
		return
	}
	p := &tx.ks.paged
	p.Lock()
	defer p.Unlock()
	if p.listed == nil {
		p.listed = map[string]bool{}
	}
	if name := string(key); !p.listed[name] {
		p.listed[name] = true
		p.queue = append(p.queue, pagedKey{name, tx.Now() + object.Deadline(orderIndexCheck.Milliseconds())})
	}
}

// due returns the first key, if it is time to check it.
func (p *pagedKeys) due(now object.Deadline) (name string, found bool) {
	p.Lock()
	defer p.Unlock()
	if len(p.queue) == 0 || p.queue[0].due > now {
		return "", false
	}
	return p.queue[0].name, true
}

// forget removes the first key, whose shard the caller holds.
func (p *pagedKeys) forget(name string) {
	p.Lock()
	defer p.Unlock()
	if len(p.queue) > 0 && p.queue[0].name == name { // Another sweeper may have been quicker.
		delete(p.listed, name)
		p.queue[0], p.queue = pagedKey{}, p.queue[1:]
	}
}

// dropIdleOrderIndexes checks the keys that are due, until stop or a busy shard.
func (s *Sweeper) dropIdleOrderIndexes(stop time.Time) {
	tx := s.tx
	for name, found := tx.ks.paged.due(tx.Now()); found && time.Now().Before(stop); name, found = tx.ks.paged.due(tx.Now()) {
		key := []byte(name)
		pos := tx.position(key)
		if !tx.tryLock(pos.shard()) {
			return
		}
		tx.ks.paged.forget(name)
		frees := tx.takeIdleOrderIndexes(key, pos)
		tx.Unlock()
		for _, free := range frees {
			free(tx.env.Arena)
		}
	}
}

func (tx *Tx) takeIdleOrderIndexes(key []byte, pos Position) (frees []func(*arena.Arena)) {
	idle := func(used object.Clock) bool {
		// Another worker's clock may be a moment ahead, which looks like ages ago.
		age := (tx.env.Now - used) % object.ClockPeriod
		return time.Duration(age)*time.Second >= orderIndexIdle && age < object.ClockPeriod-60
	}
	for db := range tx.ks.databases {
		e := tx.ks.databases[db][pos.shard()].keys.Find(pos.local(), key)
		if e == 0 {
			continue
		}
		if r := object.RecordAt(e); hasOrderIndex(r) {
			frees = append(frees, dict.DropIndexes(r.Value(), idle))
			tx.notePaged(key, r)
		}
	}
	return frees
}
