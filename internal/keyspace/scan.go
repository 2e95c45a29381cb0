package keyspace

import (
	"time"

	"github.com/riffledb/riffle/internal/catalog"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// Scan visits the keys of the selected database from position from on, until
// visit returns false and every key at that same position has been visited too.
// It returns the position of the next key, or End. Keys that lack the prefix may
// be passed over. Expired keys are visited, so that the caller can count the
// work, and must not be shown to a client.
//
// If the transaction holds no lock, Scan takes one shard at a time, and may
// fail as Lock does. expect is a guess at the number of visits.
func (tx *Tx) Scan(from Position, prefix []byte, expect int, visit func(object.Record) bool) (next Position, err error) {
	next, err = tx.walk(from, prefix, expect, visit)
	if err != nil {
		return 0, err
	}
	// Pass over empty shards and expired keys, lest the last page be empty.
	const mostSkipped = 1024
	from, next = next, End
	skipped := 0
	_, err = tx.walk(from, nil, 0, func(r object.Record) bool {
		if skipped++; Gone(r, tx.Now()) && skipped < mostSkipped {
			return true
		}
		next = tx.position(r.Entry.Name())
		return false
	})
	return next, err
}

// walk is like Scan, but the position it returns need not be a key's.
func (tx *Tx) walk(from Position, prefix []byte, expect int, visit func(object.Record) bool) (next Position, err error) {
	search, wanted, left := tx.newSearch(prefix), true, 0
	visitEntry := func(e entry.Entry) bool {
		left--
		wanted = visit(object.RecordAt(e)) && wanted
		return wanted && left > 0
	}
	for err == nil && from < End && wanted {
		left = keysPerHold
		err = tx.step(1<<from.shard(), func() { from = tx.db.search(&search, from, min(expect, left), visitEntry) })
		expect = max(0, expect-(keysPerHold-left))
	}
	return from, err
}

// keysPerHold is how many keys a walk reads before it lets go of a shard.
const keysPerHold = 4096

func (tx *Tx) newSearch(prefix []byte) catalog.Search {
	return catalog.Search{Prefix: catalog.NewPrefix(prefix), Arena: tx.env.Arena, Hasher: tx.env.Hasher, Now: int64(tx.Now())}
}

// search goes some way through the shard of from, which must be held.
func (db *database) search(s *catalog.Search, from Position, expect int, visit func(entry.Entry) bool) (next Position) {
	shard := from.shard()
	return startOf(shard) + Position(db[shard].keys.Search(s, from.local(), expect, visit))
}

// inline reports whether the transaction has locks that it must keep, as a
// MULTI block or a script has. Otherwise long work is done in steps.
func (tx *Tx) inline() bool { return tx.held != 0 || tx.roaming }

// step runs work with the given shards held. It may fail as Lock does.
func (tx *Tx) step(shards Shards, work func()) error {
	if tx.inline() {
		tx.hold(shards)
		work()
		return nil
	}
	if err := tx.Lock(shards); err != nil {
		return err
	}
	work()
	tx.Unlock()
	return nil
}

// A pacer runs the steps of a long command, and makes way for others between them.
type pacer struct {
	tx     *Tx
	rested time.Time
}

// workBetweenRests is short enough that the system seldom interrupts a step.
const workBetweenRests = 700 * time.Microsecond

func (tx *Tx) newPacer() pacer { return pacer{tx, time.Now()} }

func (p *pacer) step(shards Shards, work func()) error {
	if time.Since(p.rested) > workBetweenRests {
		if p.tx.yield(); !p.tx.inline() {
			standAside()
		}
		p.rested = time.Now()
	}
	return p.tx.step(shards, work)
}

// WithKey runs work with the shard of key held, for a command that has not
// declared the key. It may fail as Lock does.
func (tx *Tx) WithKey(key []byte, work func()) error {
	return tx.step(1<<tx.position(key).shard(), work)
}
