package keyspace

import (
	"math"

	"github.com/riffledb/riffle/internal/entry"
)

// One step of DeleteMatching ends at this many keys, or bytes of them.
const deletesPerHold, deletedBytesPerHold = 256, 64 << 10

var unlinkName = []byte("UNLINK")

// DeleteMatching deletes the keys of the selected database that f chooses, and
// returns how many. It works in steps, each of which is logged as the UNLINK of
// its keys; admit is shown those first, and stops the work by returning an error.
// If the transaction holds no lock, others go on between the steps.
func (tx *Tx) DeleteMatching(f Filter, admit func(keys [][]byte) error) (deleted int, err error) {
	var keys [][]byte
	var text []byte // The keys are copied, since deleting frees them.
	search, pace, left := tx.newSearch(f.Prefix), tx.newPacer(), 0
	collect := func(e entry.Entry) bool {
		if key := e.Name(); search.Starts(key) && f.keeps(key) {
			text = append(text, key...)
			keys = append(keys, text[len(text)-len(key):])
		}
		left--
		return left > 0 && len(keys) < deletesPerHold && len(text) < deletedBytesPerHold
	}
	var refusal error
	for from := Position(0); from < End && err == nil && refusal == nil; {
		err = pace.step(1<<from.shard(), func() {
			keys, text, left = keys[:0], text[:0], keysPerHold
			if from = tx.db.search(&search, from, math.MaxInt, collect); len(keys) == 0 {
				return
			}
			if refusal = admit(keys); refusal == nil {
				deleted += tx.unlinkAll(keys)
			}
		})
	}
	if err == nil {
		err = refusal
	}
	return deleted, err
}

func (tx *Tx) unlinkAll(keys [][]byte) (deleted int) {
	for _, key := range keys {
		if tx.Unlink(key) {
			deleted++
		}
	}
	tx.Record(unlinkName, keys)
	return deleted
}
