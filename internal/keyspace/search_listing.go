package keyspace

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/catalog"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// A Filter chooses keys.
type Filter struct {
	// Prefix is what they all start with.
	Prefix []byte
	// Keep, unless it is nil, has the last word on each key with the prefix.
	Keep func(key []byte) bool
}

func (f *Filter) keeps(key []byte) bool { return f.Keep == nil || f.Keep(key) }

// A listing is a walk through the names that a database had at one instant.
// A writer about to touch a key that the walk has not reached first notes
// whether it exists. Unlike a [capture] it leaves no mark in the records, so any
// number of listings can run beside each other and beside a snapshot.
type listing struct {
	prefix catalog.Prefix
	now    object.Deadline
	// db and flushed change only under every shard.
	db      int
	flushed bool
	shards  [shardCount]struct {
		// next is where the walk has got to, or 0 if it has yet to reach the shard.
		next Position
		// existed has the keys that writers touched ahead of the walk.
		existed map[string]bool
	}
}

// listings is those that are running.
type listings struct {
	mu sync.Mutex // Held to replace running.
	// running is nil if there are none. It gains one only under every shard.
	running atomic.Pointer[[]*listing]
}

func (ls *listings) all() []*listing {
	if running := ls.running.Load(); running != nil {
		return *running
	}
	return nil
}

func (ls *listings) add(l *listing) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	running := append(slices.Clone(ls.all()), l)
	ls.running.Store(&running)
}

func (ls *listings) remove(l *listing) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if rest := slices.DeleteFunc(slices.Clone(ls.all()), func(other *listing) bool { return other == l }); len(rest) > 0 {
		ls.running.Store(&rest)
	} else {
		ls.running.Store(nil)
	}
}

// protect is called for every key that is opened for writing.
func (ls *listings) protect(v *view) {
	for _, l := range ls.all() {
		s := &l.shards[v.pos.shard()]
		if l.db != v.db || v.pos < s.next || !l.prefix.Starts(v.Key()) {
			continue
		}
		if s.existed == nil {
			s.existed = map[string]bool{}
		}
		if _, noted := s.existed[string(v.Key())]; !noted {
			s.existed[string(v.Key())] = v.Exists() && !Gone(v.Record(), l.now)
		}
	}
}

func (ls *listings) swapped(a, b int) {
	for _, l := range ls.all() {
		if l.db == a || l.db == b {
			l.db = a + b - l.db
		}
	}
}

func (ls *listings) flushed(db int) {
	for _, l := range ls.all() {
		l.flushed = l.flushed || l.db == db
	}
}

// Keys visits the keys of the selected database that f chooses, as they were at
// one instant. If the transaction holds no lock, others go on meanwhile, and Keys
// may fail as Lock does. Should they flush the database, it calls restart and
// takes a later instant.
func (tx *Tx) Keys(f Filter, visit func(key []byte), restart func()) error {
	pace := tx.newPacer()
	for {
		if complete, err := tx.list(&pace, &f, visit); complete || err != nil {
			return err
		}
		restart()
	}
}

func (tx *Tx) list(pace *pacer, f *Filter, visit func(key []byte)) (complete bool, err error) {
	search := tx.newSearch(f.Prefix)
	l := &listing{prefix: search.Prefix, db: tx.dbNum}
	defer tx.ks.listings.remove(l)
	var populated Shards
	err = pace.step(AllShards, func() {
		l.now, populated = tx.Now(), tx.db.populated()
		tx.ks.listings.add(l)
	})
	var existed map[string]bool
	left := 0
	visitEntry := func(e entry.Entry) bool {
		if key := e.Name(); l.prefix.Starts(key) && f.keeps(key) && !Gone(object.RecordAt(e), l.now) {
			if _, noted := existed[string(key)]; !noted {
				visit(key)
			}
		}
		left--
		return left > 0
	}
	from, flushed := Position(0), false
	for err == nil && populated != 0 && !flushed {
		shard := populated.first()
		from = max(from, startOf(shard))
		err = pace.step(1<<shard, func() {
			s := &l.shards[shard]
			existed, left, flushed = s.existed, keysPerHold, l.flushed
			from = tx.ks.databases[l.db].search(&search, from, left, visitEntry)
			s.next = from
		})
		if from < startOf(shard+1) {
			continue
		}
		populated = populated.rest()
		for name, did := range existed { // No writer adds to it now.
			if key := []byte(name); did && f.keeps(key) {
				visit(key)
			}
		}
	}
	return !flushed, err
}
