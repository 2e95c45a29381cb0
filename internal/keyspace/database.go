package keyspace

import (
	"time"
)

// The methods in this file need every shard.

// A Census describes the keys of a database. It counts keys that have expired
// but have yet to be deleted.
type Census struct {
	Keys, Expiring int
	// ExpiringHashes counts the hashes in which some field has a deadline.
	ExpiringHashes int
	// MeanTTL is the time left to the expiring keys, to the nearest second or so.
	MeanTTL time.Duration
}

// Census counts the keys of a database.
func (tx *Tx) Census(db int) (c Census) {
	tx.hold(AllShards)
	var seconds int64
	for i := range tx.ks.databases[db] {
		p := &tx.ks.databases[db][i]
		c.Keys += p.keys.Len()
		c.Expiring += int(p.deadlines.count)
		c.ExpiringHashes += int(p.hashes.count)
		seconds += p.deadlines.sumSeconds
	}
	if c.Expiring > 0 {
		c.MeanTTL = time.Duration(max(0, seconds/int64(c.Expiring)-int64(tx.Now())/1000)) * time.Second
	}
	return c
}

func (db *database) populated() (shards Shards) {
	for i := range db {
		if db[i].keys.Len() > 0 {
			shards |= 1 << i
		}
	}
	return shards
}

// Flush empties a database. The keys are freed after the locks are released;
// wait says whether this client waits for that.
func (tx *Tx) Flush(db int, wait bool) {
	size := tx.Census(db).Keys
	if tx.raiseFlush(); size == 0 {
		// It may still have a prefix index, which is no part of the data.
		tx.ks.databases[db].free(tx.env.Arena)
		tx.ks.databases[db] = database{}
		return
	}
	tx.touchWatched(db, db)
	tx.noteAllReady(db, db)
	tx.NoteChange()
	tx.stats.Changes += int64(size - 1)
	old := tx.ks.databases[db]
	tx.ks.databases[db] = database{}
	tx.ks.listings.flushed(db)
	tx.env.Arena.Trim() // Its spare blocks would keep slabs all over the freed memory.
	if c := tx.ks.capture.Load(); tx.undo.recording {
		tx.afterFlush(db, &old, c, wait)
	} else if c == nil || !c.adopt(db, &old) {
		tx.freeInBackground(wait, old.free)
	}
}

// Swap exchanges the contents of two databases.
func (tx *Tx) Swap(a, b int) {
	if tx.hold(AllShards); a == b {
		return
	}
	tx.touchWatched(a, b)
	tx.raiseFlush()
	tx.noteAllReady(a, b)
	tx.NoteChange()
	dbs := tx.ks.databases
	dbs[a], dbs[b] = dbs[b], dbs[a]
	tx.ks.listings.swapped(a, b)
	if c := tx.ks.capture.Load(); c != nil {
		c.swapped(a, b)
	}
	if tx.undo.recording {
		tx.undo.addAcross(func() { tx.Swap(a, b) }, nil)
	}
}

// touchWatched tells the watchers of keys in databases a and b, wherever such
// a key exists in either. One that has expired is deleted where it is, lest it
// seem a change to those who watch the other database.
func (tx *Tx) touchWatched(a, b int) {
	defer tx.Select(tx.dbNum)
	exists := func(db int, key []byte) bool {
		tx.Select(db)
		r, _ := tx.find(key)
		return r.Exists()
	}
	for i := range tx.ks.shards {
		ws := &tx.ks.shards[i].watchers
		for _, k := range ws.keys() {
			if k.db != a && k.db != b {
				continue
			}
			key := []byte(k.key)
			if inA, inB := exists(a, key), exists(b, key); inA || inB {
				tx.tellWatchers(ws, k.db, key)
			}
		}
	}
}
