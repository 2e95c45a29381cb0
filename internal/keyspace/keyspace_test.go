package keyspace

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/object"
)

// A fixture is a keyspace with a clock that the test moves.
type fixture struct {
	*Keyspace
	tx  *Tx
	now object.Deadline
}

func newFixture(t rapid.TB) *fixture { return newFixtureIn(t, false) }

func newFixtureIn(t rapid.TB, bySlot bool) *fixture {
	f := &fixture{now: 1_000_000}
	limits := object.Limits{HashEntries: 4, HashValue: 64}
	ks, err := newInOrder(bySlot, 2, limits, func() time.Time { return time.UnixMilli(int64(f.now)) })
	if err != nil {
		t.Fatal(err)
	}
	f.Keyspace, f.tx = ks, ks.NewTx(func() {})
	return f
}

// close fails the test if any memory is unaccounted for.
func (f *fixture) close(t rapid.TB) {
	f.tx.Trim()
	if f.Close(); f.Used() != 0 {
		t.Fatalf("%d bytes leaked", f.Used())
	}
}

func (f *fixture) locked(command func(tx *Tx)) {
	f.tx.Refresh()
	if err := f.tx.Lock(AllShards); err != nil {
		panic(err)
	}
	command(f.tx)
	f.tx.Settle()
	f.tx.Unlock()
}

func TestSweepDeletesExactlyTheExpired(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixtureIn(t, rapid.Bool().Draw(t, "by slot"))
		defer f.close(t)
		tag := rapid.SampledFrom([]string{"", "{one}"}).Draw(t, "tag")
		sweeper, deadlines := f.NewSweeper(), map[string]object.Deadline{}
		for range 6 {
			// Now and then enough keys for timetables to grow, and later shrink.
			count := rapid.SampledFrom([]int{1, 3, 10, 30, 100, 300, 300, 12000}).Draw(t, "count")
			spread, lasting := rapid.IntRange(1, 200).Draw(t, "spread"), rapid.IntRange(2, 50).Draw(t, "lasting")
			f.locked(func(tx *Tx) {
				for i := range count {
					key, d := fmt.Sprint(tag, i), f.now+object.Deadline(i*7%spread)
					if i%lasting == 1 {
						d = object.Never
					}
					tx.SetString([]byte(key), nil, d)
					deadlines[key] = d
				}
			})
			f.now += object.Deadline(rapid.IntRange(0, 150).Draw(t, "elapsed"))
			sweeper.Sweep(time.Minute)

			var want Census
			for _, d := range deadlines {
				if d == object.Never {
					want.Keys++
				} else if d >= f.now {
					want.Keys, want.Expiring = want.Keys+1, want.Expiring+1
				}
			}
			f.locked(func(tx *Tx) {
				if got := tx.Census(0); got.Keys != want.Keys || got.Expiring != want.Expiring {
					t.Fatalf("got %+v, want %+v", got, want)
				}
			})
		}
	})
}

func TestEveryWayOfDroppingALargeValueFreesIt(t *testing.T) {
	key, other := []byte("big"), []byte("other")
	for name, drop := range map[string]func(*fixture, *Tx){
		"delete":    func(_ *fixture, tx *Tx) { tx.Delete(key) },
		"unlink":    func(_ *fixture, tx *Tx) { tx.Unlink(key) },
		"overwrite": func(_ *fixture, tx *Tx) { tx.SetString(key, nil, object.Never) },
		"flush":     func(_ *fixture, tx *Tx) { tx.Flush(0, false) },
		"expire":    func(f *fixture, tx *Tx) { f.now += 2; tx.Refresh(); tx.Peek(key) },
		"copy over": func(_ *fixture, tx *Tx) { tx.Copy(other, tx.Peek(key)); tx.Copy(key, tx.Peek(other)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			defer f.close(t)
			f.locked(func(tx *Tx) {
				h, _ := editHash(tx, key)
				for i := range 2 * inlineFrees {
					h.Set(fmt.Append(nil, i), key)
				}
				h.SetDeadline(f.now + 1)
			})
			f.locked(func(tx *Tx) { drop(f, tx) })
		})
	}
}

func TestWaitersLearnThatTheRoamerIsBusy(t *testing.T) {
	f := newFixture(t)
	defer f.close(t)
	if err := f.tx.Roam(); err != nil {
		t.Fatal(err)
	}
	f.tx.Peek([]byte("k"))

	busy := errors.New("busy")
	var yielded, finished sync.WaitGroup
	for _, wait := range []func(*Tx) error{(*Tx).Roam, func(tx *Tx) error { return tx.Lock(AllShards) }} {
		yielded.Add(1)
		finished.Go(func() {
			if err := wait(f.NewTx(yielded.Done)); !errors.Is(err, busy) {
				t.Errorf("got %v, want %v", err, busy)
			}
		})
	}
	yielded.Wait()
	f.tx.Census(0) // The waiters must hold nothing that the roamer may want.
	f.tx.DeclareBusy(busy)
	finished.Wait()
	if err := f.Snapshot(t.Context(), nil, nil); !errors.Is(err, ErrNotBegun) {
		t.Errorf("a snapshot ended with %v", err)
	}
	if f.tx.Unlock(); f.Busy() != nil {
		t.Error("still busy after unlocking")
	}
}
