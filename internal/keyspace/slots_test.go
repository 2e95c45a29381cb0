package keyspace

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/slot"
)

func newInOrder(bySlot bool, databases int, limits object.Limits, clock func() time.Time) (*Keyspace, error) {
	if bySlot {
		return NewBySlot(limits, clock)
	}
	return New(databases, limits, clock)
}

// skewedKey puts most keys in one slot, and spreads one in every share.
func skewedKey(i, share int) []byte {
	if i%share == 0 {
		return numberedKey(i)
	}
	return fmt.Appendf(nil, "{hot}%06d", i)
}

func (f *fixture) fillSkewed(n, share int, d object.Deadline) {
	f.locked(func(tx *Tx) {
		for i := range n {
			tx.SetString(skewedKey(i, share), nil, d)
		}
	})
}

func TestSlotsAreRangesOfPositions(t *testing.T) {
	f := newFixtureIn(t, true)
	defer f.close(t)
	const n, share = 40_000, 8
	f.fillSkewed(n, share, object.Never)
	rapid.Check(t, func(t *rapid.T) {
		first := slot.Slot(rapid.IntRange(0, slot.Count-1).Draw(t, "first"))
		r := slot.Range{First: first, Last: min(first+slot.Slot(rapid.IntRange(0, 600).Draw(t, "more")), slot.Count-1)}
		prefix := rapid.SampledFrom([]string{"", "key:001", "{hot}0001"}).Draw(t, "prefix")
		var got, want []string
		inRange := 0
		for i := range n / share {
			if key := numberedKey(i * share); r.Has(slot.Of(key)) {
				if inRange++; strings.HasPrefix(string(key), prefix) {
					want = append(want, string(key))
				}
			}
		}
		page, end := rapid.IntRange(1, 50).Draw(t, "page"), SlotStart(r.Last+1)
		hot := 0
		for from := SlotStart(r.First); from < end; {
			left := page
			from, _ = f.tx.Scan(from, end, []byte(prefix), page, func(r object.Record) bool {
				if key := string(r.Entry.Name()); key[0] == '{' {
					hot++
				} else if strings.HasPrefix(key, prefix) {
					got = append(got, key)
				}
				left--
				return left > 0
			})
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if r.Has(slot.Of([]byte("hot"))) {
			inRange += n - n/share
		} else if hot > 0 {
			t.Fatalf("%d keys came from outside the range", hot)
		}
		if count, _ := f.tx.CountSlots(r); count != inRange {
			t.Fatalf("counted %d keys, want %d", count, inRange)
		}
	})
}

func TestSlotKeysListsEachOnce(t *testing.T) {
	f := newFixtureIn(t, true)
	defer f.close(t)
	f.fillSkewed(60_000, 1000, object.Never)
	hot := slot.Of([]byte("hot"))
	all, _ := f.tx.CountSlots(slot.Range{First: hot, Last: hot})
	for _, limit := range []int{0, 1, 100, all + 1} {
		seen, visits := map[string]bool{}, 0
		err := f.tx.SlotKeys(hot, limit, func(key []byte) {
			if visits++; slot.Of(key) == hot {
				seen[string(key)] = true
			}
		})
		if want := min(limit, all); err != nil || len(seen) != want || visits != want {
			t.Errorf("limit %d: %d keys in %d visits, %v", limit, len(seen), visits, err)
		}
	}
}

func TestChanceIsFairToSlots(t *testing.T) {
	f := newFixtureIn(t, true)
	defer f.close(t)
	const n, share = 20_000, 4
	f.fillSkewed(n, share, object.Never)
	spread := 0
	f.locked(func(tx *Tx) {
		for range n {
			_ = tx.RandomKey(func(key []byte, _ bool) {
				if key[0] != '{' {
					spread++
				}
			})
		}
	})
	if spread < n/share*9/10 || spread > n/share*11/10 {
		t.Errorf("RandomKey chose %d spread keys, want about %d", spread, n/share)
	}

	f.shrinkTo(Budget{Victims: AtRandom, Samples: 5}, 0.8)
	hot := slot.Of([]byte("hot"))
	left, _ := f.tx.CountSlots(slot.All)
	inHot, _ := f.tx.CountSlots(slot.Range{First: hot, Last: hot})
	if part := float64(left-inHot) / float64(left); left > n*9/10 || part < 0.18 || part > 0.32 {
		t.Errorf("eviction left %d keys, of which %.2f are spread; want 0.25", left, part)
	}
}

func TestSnapshotsCrossBetweenOrders(t *testing.T) {
	for _, bySlot := range []bool{false, true} {
		from, to := newFixtureIn(t, bySlot), newFixtureIn(t, !bySlot)
		from.fillSkewed(5000, 2, object.Never)
		var file bytes.Buffer
		if err := from.Snapshot(t.Context(), &file, noPreamble); err != nil {
			t.Fatal(err)
		}
		if err := restoreFrom(to.Keyspace, file.Bytes()); err != nil {
			t.Fatal(err)
		}
		to.locked(func(tx *Tx) {
			for i := range 5000 {
				if !tx.Peek(skewedKey(i, 2)).Exists() {
					t.Fatalf("key %d is missing", i)
				}
			}
		})
		from.close(t)
		to.close(t)
	}
}

func TestSetSecretNeedsAnEmptyKeyspace(t *testing.T) {
	f := newFixtureIn(t, true)
	defer f.close(t)
	other := f.NewTx(func() {})
	f.locked(func(tx *Tx) {
		if err := tx.SetSecret(7); err != nil || tx.Outdated() || !other.Outdated() {
			t.Errorf("got %v; outdated: %v and %v", err, tx.Outdated(), other.Outdated())
		}
		tx.SetString([]byte("k"), nil, object.Never)
		if tx.SetSecret(7) != nil || tx.SetSecret(8) == nil {
			t.Error("only the present secret should be accepted")
		}
	})
}

// BenchmarkOrders shows what the order of slots costs, in time and in bytes.
func BenchmarkOrders(b *testing.B) {
	const n = 1 << 20
	third := func(key []byte) bool { return slot.Of(key) < slot.Count/3 }
	for _, c := range []struct {
		name, format string
		n            int
		bySlot       bool
		keep         func([]byte) bool
	}{
		{"by hash", "key:%012d", n, false, nil},
		{"all slots", "key:%012d", n, true, nil},
		{"a third", "key:%012d", n, true, third},
		{"one tag", "{k}:%012d", n, true, nil},
		{"few by hash", "key:%012d", 3 * slot.Count, false, nil},
		{"few per slot", "key:%012d", 3 * slot.Count, true, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := newFixtureIn(b, c.bySlot)
			defer f.close(b)
			var keys [][]byte
			for i := 0; len(keys) < c.n; i++ {
				if key := fmt.Appendf(nil, c.format, i); c.keep == nil || c.keep(key) {
					keys = append(keys, key)
					f.locked(func(tx *Tx) { tx.SetString(key, key, object.Never) })
				}
			}
			const window = 64
			for at := 0; b.Loop(); at = (at + window) % c.n {
				f.tx.Forget(0)
				var shards [window]Shards
				for i := range shards {
					shards[i] = f.tx.Expect(keys[at+i])
				}
				for i := range shards {
					f.tx.Focus(i)
					_ = f.tx.Lock(shards[i])
					f.tx.Get(keys[at+i])
					f.tx.Unlock()
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*window), "ns/get")
			b.ReportMetric(float64(f.tx.Used())/float64(c.n), "B/key")
		})
	}
}
