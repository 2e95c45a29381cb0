package keyspace

import (
	"bytes"
	"math/rand/v2"

	"github.com/riffledb/riffle/internal/object"
)

// RandomKey tells use of a key of the selected database, each with the same
// chance, or that there is none. It may fail as Lock does.
func (tx *Tx) RandomKey(use func(key []byte, found bool)) error {
	// Lengths read without their locks are good enough as odds. If the shard has
	// no live key to give, it takes all of them to say that there is none.
	shard, found := tx.db.randomShard(), false
	err := tx.step(1<<shard, func() {
		if keys := &tx.db[shard].keys; keys.Len() > 0 {
			r := object.RecordAt(keys.Random())
			if found = !Gone(r, tx.Now()); found {
				use(r.Entry.Name(), true)
			}
		}
	})
	if found || err != nil {
		return err
	}
	return tx.step(AllShards, func() { use(tx.randomLiveKey()) })
}

// randomShard gives each shard a chance in proportion to its keys.
func (db *database) randomShard() (shard int) {
	var ends [shardCount]int
	size := 0
	for i := range db {
		size += db[i].keys.Len()
		ends[i] = size
	}
	if size <= 0 {
		return 0
	}
	// A search without jumps, which would all be mispredicted.
	for n, half := rand.IntN(size), shardCount/2; half > 0; half /= 2 {
		shard += half &^ ((n - ends[shard+half-1]) >> 63)
	}
	return shard
}

// randomLiveKey needs every shard. It deletes the expired keys that it meets.
func (tx *Tx) randomLiveKey() (key []byte, found bool) {
	const mostSpared = 1000
	for spared := 0; spared < mostSpared; {
		keys := &tx.db[tx.db.randomShard()].keys
		if keys.Len() == 0 {
			break
		}
		switch r := object.RecordAt(keys.Random()); {
		case !Gone(r, tx.Now()):
			return r.Entry.Name(), true
		case tx.spares():
			spared++
		default:
			tx.find(bytes.Clone(r.Entry.Name())) // Which deletes it.
		}
	}
	return nil, false
}
