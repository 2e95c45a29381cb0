package keyspace

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/object"
)

func numberedKey(i int) []byte { return fmt.Appendf(nil, "key:%06d", i) }

func always() bool { return true }

// survivors counts the keys from..to that exist in a database.
func (f *fixture) survivors(db, from, to int) (n int) {
	f.locked(func(tx *Tx) {
		tx.Select(db)
		for i := from; i < to; i++ {
			if tx.Peek(numberedKey(i)).Exists() {
				n++
			}
		}
	})
	return n
}

// each runs a command on the keys from..to of a database, and lets a moment pass.
func (f *fixture) each(db, from, to int, command func(tx *Tx, key []byte)) {
	f.locked(func(tx *Tx) {
		tx.Select(db)
		for i := from; i < to; i++ {
			command(tx, numberedKey(i))
			tx.Settle()
		}
	})
	f.now += 50
}

func setUntil(d object.Deadline) func(*Tx, []byte) {
	return func(tx *Tx, key []byte) { tx.SetString(key, make([]byte, 100), d) }
}

func get(tx *Tx, key []byte) { tx.Get(key) }

// shrinkTo evicts until a share of the present memory is in use.
func (f *fixture) shrinkTo(b Budget, share float64) bool {
	b.Limit = int64(float64(f.tx.Used()) * share)
	f.SetBudget(b)
	f.tx.Refresh()
	return f.tx.EvictWhile(always)
}

func TestPoliciesChooseTheirVictims(t *testing.T) {
	const keys, soon, late = 4000, 5_000_000, 6_000_000
	// Each case makes the keys of database 1 worth more than those of database 0.
	for name, c := range map[string]struct {
		victims Victims
		favour  func(*fixture)
	}{
		"recent": {LeastRecent, func(f *fixture) { f.each(1, 0, keys, get) }},
		"frequent": {LeastFrequent, func(f *fixture) {
			f.each(1, 0, keys, get)
			f.each(1, 0, keys, setUntil(soon))
			f.each(0, 0, keys, get)
		}},
		"changed": {LeastRecentlyChanged, func(f *fixture) {
			f.each(1, 0, keys, setUntil(soon))
			f.each(0, 0, keys, get)
		}},
		"deadline": {SoonestToExpire, func(f *fixture) {
			f.each(1, 0, keys, setUntil(late))
			f.each(0, 0, keys, get)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			// Now and then one round is unlucky in its samples, so the bounds are on the mean.
			const rounds = 4
			cold, hot := 0, 0
			for range rounds {
				f, b := newFixture(t), Budget{Limit: 1 << 40, Victims: c.victims, Volatile: c.victims == SoonestToExpire, Samples: 5}
				f.SetBudget(b)
				f.each(1, 0, keys, setUntil(soon))
				f.each(0, 0, keys, setUntil(soon))
				c.favour(f)
				if !f.shrinkTo(b, 0.75) {
					t.Fatal("found nothing to evict")
				}
				cold, hot = cold+f.survivors(0, 0, keys), hot+f.survivors(1, 0, keys)
				f.close(t)
			}
			if cold, hot = cold/rounds, hot/rounds; hot < keys*98/100 || cold > keys*6/10 || cold < keys*3/10 {
				t.Errorf("of %d each, %d cold and %d hot keys are left", keys, cold, hot)
			}
		})
	}
}

func TestVolatilePoliciesTakeEveryDeadlineAndNothingElse(t *testing.T) {
	const lasting = 20_000
	for _, volatile := range []int{1, 100, 5000} {
		for victims := LeastRecent; victims <= AtRandom; victims++ {
			f := newFixture(t)
			f.each(0, 0, lasting, setUntil(object.Never))
			f.each(0, lasting, lasting+volatile, setUntil(9_000_000))
			if f.shrinkTo(Budget{Victims: victims, Volatile: true, Samples: 5}, 0.1) || !f.tx.Exhausted() {
				t.Error("claimed to have made room")
			}
			f.tx.Publish()
			if left, evicted := f.survivors(0, 0, lasting), f.Stats().Evicted; left != lasting || evicted != int64(volatile) {
				t.Errorf("victims %d: %d lasting keys are left, and %d of %d others were evicted", victims, left, evicted, volatile)
			}
			f.close(t)
		}
	}
}

func TestKeyUsedAfterNominationIsSpared(t *testing.T) {
	f, b := newFixture(t), Budget{Limit: 1 << 40, Victims: LeastRecent, Samples: 1}
	defer f.close(t)
	f.SetBudget(b)
	f.each(0, 0, 20, setUntil(object.Never))
	f.shrinkTo(b, 0.9999) // Every key is now on the shortlist.
	f.each(0, 0, 20, get)
	before := f.survivors(0, 0, 20)
	for !f.tx.evictor.empty() {
		f.tx.evictNext()
	}
	if after := f.survivors(0, 0, 20); after != before || before != 19 {
		t.Errorf("%d keys, and then %d", before, after)
	}
}

func TestIdleTimesOutlastTheFineClock(t *testing.T) {
	f := newFixture(t)
	defer f.close(t)
	f.SetBudget(Budget{Limit: 1 << 40, Victims: LeastRecent, Samples: 5})
	f.each(0, 0, 10, setUntil(object.Never))
	for hour := range 12 {
		if hour == 1 {
			f.SetBudget(Budget{})
		}
		f.tx.Refresh()
		f.tx.CompactWhile(always)
		f.now += 3_600_000
	}
	f.each(0, 0, 10, func(tx *Tx, key []byte) {
		if idle := tx.IdleSeconds(tx.Peek(key)); idle != 12*3600 {
			t.Errorf("%s has been idle for %v", key, time.Duration(idle)*time.Second)
		}
	})
}

func TestEvictionAmongConcurrentWriters(t *testing.T) {
	const limit = 256 << 10 // Reached often, though the writers also flush.
	ks := openKeyspace(t, 3, tinyLimits)
	ks.SetBudget(Budget{Limit: limit, Victims: LeastRecent, Samples: 5})
	var writers sync.WaitGroup
	for seed := range uint64(4) {
		writers.Go(func() {
			w := newRandomWriter(ks, seed)
			defer w.tx.Trim()
			// How soon the limit is reached depends on when the flushes fall.
			for i := 0; i < 3000 || i < 300_000 && ks.Stats().Evicted == 0; i++ {
				w.tx.Publish()
				if w.tx.Refresh(); w.tx.NeedsRoom() && !w.tx.MakeRoom(0) {
					t.Error("found nothing to evict")
				}
				w.write()
				w.tx.RoamEventually()
				w.tx.SetString(numberedKey(w.Int()), w.text(), object.Never)
				w.tx.Unlock()
			}
		})
	}
	writers.Wait()
	if used := ks.Used(); used > 2*limit || ks.Stats().Evicted == 0 {
		t.Errorf("%d bytes are in use under a limit of %d, after %d evictions", used, limit, ks.Stats().Evicted)
	}
}

// Thousands of commands share a turn of the event loop, so each may do only a little in it.
func TestCommandsFarOverTheLimitDoLittleBeforeTheyYield(t *testing.T) {
	const keys, commands, size = 40_000, 1000, 100
	f := newFixture(t)
	f.each(0, 0, keys, setUntil(object.Never))
	f.SetBudget(Budget{Limit: f.tx.Used() / 4, Victims: AtRandom})
	yields := 0
	tx := f.NewTx(func() { yields++ })
	defer tx.Trim()

	for range commands {
		tx.MakeRoom(size)
	}
	if left := f.survivors(0, 0, keys); left > keys-commands || left < keys-3*commands || yields > 0 {
		t.Fatalf("%d commands left %d of %d keys, and yielded %d times", commands, left, keys, yields)
	}

	tx.EvictWhile(always) // This strands most of the slabs.
	for range commands {
		tx.MakeRoom(0)
	}
	if f.Compacting() {
		t.Fatal("a reader began a compaction")
	}
	for yields = 0; !f.Compacting() && yields == 0 && tx.mustHelpCompact(); {
		tx.MakeRoom(size)
	}
	if !f.Compacting() || yields == 0 {
		t.Errorf("after %d yields, a writer's compaction is running: %t", yields, f.Compacting())
	}
}
