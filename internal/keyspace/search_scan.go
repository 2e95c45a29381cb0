package keyspace

import (
	"github.com/riffledb/riffle/internal/catalog"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// Scan visits the keys of the selected database at positions in [from, end), until
// visit returns false and every key at that same position has been visited too.
// It returns the position of the next key, or end. Keys that lack the prefix may
// be passed over. Expired keys are visited, so that the caller can count the
// work, and must not be shown to a client.
//
// If the transaction holds no lock, Scan takes one shard at a time, and may
// fail as Lock does. expect is a guess at the number of visits.
func (tx *Tx) Scan(from, end Position, prefix []byte, expect int, visit func(object.Record) bool) (next Position, err error) {
	next, err = tx.walk(from, end, prefix, expect, visit)
	if err != nil {
		return 0, err
	}
	// Pass over empty shards and expired keys, lest the last page be empty.
	const mostSkipped = 1024
	from, next = next, end
	skipped := 0
	_, err = tx.walk(from, end, nil, 0, func(r object.Record) bool {
		if skipped++; Gone(r, tx.Now()) && skipped < mostSkipped {
			return true
		}
		next = tx.position(r.Entry.Name())
		return false
	})
	return next, err
}

// walk is like Scan, but the position it returns need not be a key's.
func (tx *Tx) walk(from, end Position, prefix []byte, expect int, visit func(object.Record) bool) (next Position, err error) {
	search, wanted, left := tx.newSearch(prefix), true, 0
	visitEntry := func(e entry.Entry) bool {
		if end < startOf(from.shard()+1) && tx.position(e.Name()) >= end {
			return false
		}
		left--
		wanted = visit(object.RecordAt(e)) && wanted
		return wanted && left > 0
	}
	for err == nil && from < end && wanted {
		left = keysPerHold
		err = tx.step(1<<from.shard(), func() { from = tx.db.search(&search, from, min(expect, left), visitEntry) })
		expect = max(0, expect-(keysPerHold-left))
	}
	return min(from, end), err
}

// keysPerHold is how many keys a walk reads before it lets go of a shard.
const keysPerHold = 4096

func (tx *Tx) newSearch(prefix []byte) catalog.Search {
	return catalog.Search{Prefix: catalog.NewPrefix(prefix), Arena: tx.env.Arena, Order: tx.env.Order(), Now: int64(tx.Now())}
}

// search goes some way through the shard of from, which must be held.
func (db *database) search(s *catalog.Search, from Position, expect int, visit func(entry.Entry) bool) (next Position) {
	shard := from.shard()
	return startOf(shard) + Position(db[shard].keys.Search(s, from.local(), expect, visit))
}
