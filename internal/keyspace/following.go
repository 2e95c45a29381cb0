package keyspace

import (
	"errors"

	"github.com/riffledb/riffle/internal/object"
)

// A standing says who decides what a keyspace holds. It changes only under the
// turn and every shard, so a check made under any lock holds until that is released.
// The exception is paused, which may end at any time, and begin so for a shutdown.
type standing uint32

const (
	// following means that another server decides, also when keys expire or are evicted.
	following standing = 1 << iota
	// replacing means that new data is being loaded, with a hash secret of its own.
	replacing
	// paused means that nothing is to change for now, not even by expiry or eviction.
	paused
	// The other bits count the replacements that have ended.
	oneEra
)

// ErrLoading is the reply to a command that needs data which is not all there.
var ErrLoading = errors.New("LOADING Redis is loading the dataset in memory")

func (ks *Keyspace) stands(as standing) bool { return standing(ks.standing.Load())&as != 0 }

func (ks *Keyspace) stand(as standing, on bool) {
	if on {
		ks.standing.Or(uint32(as))
	} else {
		ks.standing.And(^uint32(as))
	}
}

// Following reports whether another server decides what the keyspace holds.
func (ks *Keyspace) Following() bool { return ks.stands(following) }

// Replacing reports whether the data is being replaced.
func (ks *Keyspace) Replacing() bool { return ks.stands(replacing) }

// Following is [Keyspace.Following].
func (tx *Tx) Following() bool { return tx.ks.Following() }

// SetFollowing says whether another server decides what the keyspace holds. If
// so, nothing is evicted, and what has expired is hidden from readers but deleted
// only by a write to it. The transaction must be roaming.
func (tx *Tx) SetFollowing(on bool) {
	tx.hold(AllShards)
	tx.ks.stand(following, on)
}

// Paused reports whether nothing is to change for now.
func (ks *Keyspace) Paused() bool { return ks.stands(paused) }

// SetPaused says whether nothing is to change for now. If so, nothing is swept or
// evicted, and no waiter is served. Writes are for the caller to hold back.
func (ks *Keyspace) SetPaused(on bool) { ks.stand(paused, on) }

// Curbed reports whether the keyspace is following or paused, or the transaction is outdated.
func (tx *Tx) Curbed() bool { return standing(tx.ks.standing.Load()) != tx.era }

// Outdated reports whether the data is being replaced, or has been since the
// last Refresh. If so, only the loader may name a key.
func (tx *Tx) Outdated() bool { return standing(tx.ks.standing.Load())&^(following|paused) != tx.era }

// BeginReplacing empties every database, and leaves all transactions outdated
// until EndReplacing. Nothing is logged. The transaction must be roaming, and no
// waiter may be left in line.
func (tx *Tx) BeginReplacing() {
	tx.hold(AllShards)
	for i := range tx.ks.shards {
		tx.ks.shards[i].watchers.dismiss() // The next secret may put their keys in other shards.
	}
	for db := range tx.ks.databases {
		tx.Flush(db, true)
	}
	tx.endIntake()
	tx.effects.changed = false
	tx.ks.standing.Or(uint32(replacing))
}

// EndReplacing lets transactions go on once they have called Refresh. This one must be roaming.
func (tx *Tx) EndReplacing() {
	tx.hold(AllShards)
	tx.ks.standing.Add(uint32(oneEra - replacing))
	tx.Refresh()
}

// lockCurrent is Lock for a command that has released its shards for a while.
func (tx *Tx) lockCurrent(want Shards) error {
	err := tx.Lock(want)
	if err == nil && tx.Outdated() {
		tx.Unlock()
		return ErrLoading
	}
	tx.HeedPause()
	return err
}

// dismiss ends every watch, as if its key had changed.
func (ws *watchers) dismiss() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, watches := range ws.byKey {
		for w := range watches {
			w.touched.Store(true)
		}
	}
	ws.byKey = nil
	ws.count.Store(0)
}

// HeedPause is for a reader that has its locks. If there is a pause, what has
// expired is only hidden, and not deleted, until the transaction unlocks.
func (tx *Tx) HeedPause() { tx.sparesExpired = tx.ks.Paused() }

// spares reports whether a reader must leave what has expired where it is.
func (tx *Tx) spares() bool { return tx.sparesExpired || tx.ks.Following() }

// unexpiredCopy returns a scratch copy of an overdue hash, without its expired fields.
func (tx *Tx) unexpiredCopy(r object.Record) object.Record {
	o := tx.Scratch(object.Hash)
	tx.copyValue(o, r, object.Never, true)
	tx.DropExpiredFields(o)
	return o.Record()
}
