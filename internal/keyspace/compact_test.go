package keyspace

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/list"
)

// forcePass makes a pass due, whatever it would gain.
func forcePass(ks *Keyspace) {
	ks.compaction.mu.Lock()
	defer ks.compaction.mu.Unlock()
	ks.compaction.coarsenAt = 1
}

// scatter runs write among blocks of every small size, and frees those, so that
// whatever it allocates lies in slabs that are nearly empty.
func scatter(ks *Keyspace, write func(pad func())) {
	a := ks.heap.NewArena()
	var padding []arena.Ref
	write(func() {
		for size := 8; size < 2000; size = arena.Fit(size + 1) {
			for range 20_000 / size {
				padding = append(padding, a.Alloc(size))
			}
		}
	})
	for _, r := range padding {
		a.Free(r)
	}
	a.Trim()
}

func TestCompactionReclaimsSlabsAndKeepsEverything(t *testing.T) {
	const rounds, perRound = 10, 300
	ks := openKeyspace(t, 2, tinyLimits)
	tx := ks.NewTx(func() {})
	defer tx.Trim()
	scatter(ks, func(pad func()) {
		for round := range rounds {
			pad()
			tx.RoamEventually()
			for i := round * perRound; i < (round+1)*perRound; i++ {
				name := numberedKey(i)
				h, _ := editHash(tx, []byte("hash"))
				z, _ := tx.EditZSet([]byte("zset"))
				l, _ := tx.EditList([]byte("list"))
				h.Set(name, name)
				z.Set(name, float64(i%7))
				l.Push(list.Right, name)
				tx.SetString(name, name, object.Never)
				tx.Settle()
			}
			if o, _ := tx.ReadRanked([]byte("hash"), object.Hash, hash.ByAdded, false); !dict.Indexed(o.Value()) {
				t.Error("the hash has no order index")
			}
			tx.Settle()
			tx.Unlock()
			tx.Trim()
		}
	})
	want, before := describe(ks), ks.Stranded()
	tx.CompactWhile(always)
	if tx.Trim(); ks.Stranded() > before/10 || before < leastWaste {
		t.Errorf("%d of %d bytes are still stranded", ks.Stranded(), before)
	}
	if !slices.Equal(describe(ks), want) {
		t.Error("compaction changed the data")
	}
	// Removal goes through every tree, and finds any address that was left behind.
	tx.RoamEventually()
	for i := range rounds * perRound {
		h, _ := editHash(tx, []byte("hash"))
		z, _ := tx.EditZSet([]byte("zset"))
		h.Dict.Delete(h.Find(numberedKey(i)))
		z.Delete(z.Dict().Find(numberedKey(i)))
		tx.Settle()
	}
	tx.Unlock()
}

func TestCompactionAmongWritersAndSnapshots(t *testing.T) {
	ks := openKeyspace(t, 3, tinyLimits)
	w, mover := newRandomWriter(ks, 0), ks.NewTx(func() {})
	defer w.tx.Trim()
	defer mover.Trim()
	var stop atomic.Bool
	var others sync.WaitGroup
	defer others.Wait()
	defer stop.Store(true)
	others.Go(func() {
		rival := newRandomWriter(ks, 1)
		defer rival.tx.Trim()
		for ; !stop.Load(); process.StandAside() {
			rival.write()
			rival.tx.compactStep()
			rival.tx.Publish()
		}
	})
	for range 10 {
		scatter(ks, func(pad func()) {
			for range 3 {
				pad()
				w.writeMany(100)
				w.tx.Trim()
			}
		})
		checkSnapshot(t, ks, tinySizes, func() {
			forcePass(ks)
			for range 8 {
				mover.compactStep()
			}
			w.write()
		})
	}
}
