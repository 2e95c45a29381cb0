package keyspace

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// Scan visits the keys of the selected database from position from on, until
// visit returns false and every key at that same position has been visited too.
// It returns the position of the next key, or End. Expired keys are visited,
// so that the caller can count the work, and must not be shown to a client.
//
// If the transaction holds no lock, Scan takes one shard at a time, and may
// fail as Lock does. expect is a guess at the number of visits.
func (tx *Tx) Scan(from Position, expect int, visit func(object.Record) bool) (next Position, err error) {
	next, err = tx.walk(from, expect, visit)
	if err != nil {
		return 0, err
	}
	// Pass over empty shards and expired keys, lest the last page be empty.
	const mostSkipped = 1024
	from, next = next, End
	skipped := 0
	_, err = tx.walk(from, 0, func(r object.Record) bool {
		if skipped++; r.Expired(tx.Now()) && skipped < mostSkipped {
			return true
		}
		next = tx.position(r.Entry.Name())
		return false
	})
	return next, err
}

// walk is like Scan, but the position it returns need not be a key's.
func (tx *Tx) walk(from Position, expect int, visit func(object.Record) bool) (next Position, err error) {
	stepwise, wanted := tx.held == 0 && !tx.roaming, true
	visitEntry := func(e entry.Entry) bool {
		expect--
		wanted = visit(object.RecordAt(e)) && wanted
		return wanted
	}
	for from < End && wanted {
		shard := from.shard()
		if !stepwise {
			tx.hold(1 << shard)
		} else if err := tx.Lock(1 << shard); err != nil {
			return 0, err
		}
		next := tx.db[shard].keys.Scan(tx.env.Hasher, from.local(), max(expect, 0), visitEntry)
		if stepwise {
			tx.release(1 << shard)
		}
		from = startOf(shard) + Position(next)
	}
	return from, nil
}

// Each visits every key of the selected database, expired ones too, as they
// were at one instant. It needs every shard. If last is set, the transaction
// will touch no key afterwards, and each shard is released as soon as it is done.
func (tx *Tx) Each(last bool, visit func(object.Record)) {
	tx.hold(AllShards)
	for shard := range shardCount {
		for e := range tx.db[shard].keys.All {
			visit(object.RecordAt(e))
		}
		if last {
			tx.release(1 << shard)
		}
	}
}
