package keyspace

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// inlineFrees is the most blocks that a command frees while it holds locks:
// about 100 µs of work.
const inlineFrees = 4096

// discard frees a record that is no longer in a table.
func (tx *Tx) discard(r object.Record, wait bool) {
	if r.Form() == object.Linked && linkedTypes[r.Type()].count(r.Value()) > inlineFrees {
		tx.freeInBackground(wait, func(a *arena.Arena) { freeRecord(a, r) })
	} else {
		freeRecord(tx.env.Arena, r)
	}
}

// freeInBackground runs free on a goroutine of its own. If wait is set, Unlock
// waits for it, so that the memory is back when the client has its reply.
func (tx *Tx) freeInBackground(wait bool, free func(*arena.Arena)) {
	done := make(chan struct{})
	if wait {
		tx.freeing = append(tx.freeing, done)
	}
	a := tx.ks.heap.NewArena()
	tx.ks.discardsBegun.Add(1)
	tx.ks.discards.Go(func() {
		free(a)
		a.Trim()
		tx.ks.discardsEnded.Add(1)
		close(done)
	})
}

// Discards counts the large values and whole databases that are being freed in
// the background, and those that have been.
func (ks *Keyspace) Discards() (pending, freed int64) {
	ended := ks.discardsEnded.Load()
	return ks.discardsBegun.Load() - ended, ended - ks.discardsReset.Load()
}

// waitLater has Unlock wait until room is closed, unless that is nil.
func (tx *Tx) waitLater(room chan struct{}) {
	if room != nil && !slices.Contains(tx.freeing, room) {
		tx.freeing = append(tx.freeing, room)
	}
}

func (tx *Tx) awaitFreeing() {
	tx.yield()
	for _, done := range tx.freeing {
		<-done
	}
	tx.freeing = nil
	tx.Elapse()
}

func freeRecord(a *arena.Arena, r object.Record) {
	if r.Form() == object.Linked {
		linkedTypes[r.Type()].free(a, r.Value())
	}
	a.Free(arena.Ref(r.Entry))
}

func (db *database) free(a *arena.Arena) {
	for i := range db {
		p := &db[i]
		for e := range p.keys.All {
			freeRecord(a, object.RecordAt(e))
		}
		p.keys.Free(a)
		p.deadlines.free(a)
		p.hashes.free(a)
	}
}
