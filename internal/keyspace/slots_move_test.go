package keyspace

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/slot"
)

func exclusively(ks *Keyspace, change func(*Tx)) {
	tx := ks.NewTx(func() {})
	defer tx.Trim()
	tx.RoamEventually()
	defer tx.Unlock()
	change(tx)
}

var describedKey = regexp.MustCompile(`^db 0, (\S+) (.*?) \(one of \d+\)(.*)`)

// describeSlots is describe for the keys of r in database 0.
func describeSlots(ks *Keyspace, r slot.Range) (lines []string) {
	for _, line := range describe(ks) {
		if m := describedKey.FindStringSubmatch(line); m != nil && r.Has(slot.Of([]byte(m[1]))) {
			lines = append(lines, fmt.Sprint(m[1:]))
		}
	}
	return lines
}

func (w *randomWriter) slots() slot.Range {
	a, b := slot.Slot(w.IntN(slot.Count)), slot.Slot(w.IntN(slot.Count))
	return slot.Range{First: min(a, b), Last: max(a, b)}
}

func TestCopyOfSlotsIgnoresWritesBetweenHolds(t *testing.T) {
	for seed := range uint64(12) {
		from, to := openInOrder(t, true, 1, tinyLimits), openInOrder(t, true, 1, tinyLimits)
		exclusively(to, func(tx *Tx) { _ = tx.SetSecret(from.Secret()) })
		w := newRandomWriter(from, seed)
		for _, pace := range []int{0, 2, 30} {
			w.writeMany(300)
			var want []string
			c := SlotCopy{Slots: w.slots(), Ready: func() error { return nil }}
			c.AtInstant = func(*Tx) { want = describeSlots(from, c.Slots) }
			c.Write = func(items []byte) (err error) {
				exclusively(to, func(tx *Tx) { err = tx.TakeIn(items) })
				return err
			}
			if err := from.copySlots(t.Context(), &c, tinySizes, func() { w.writeMany(pace) }); err != nil {
				t.Fatal(err)
			}
			if seen := describeSlots(to, slot.All); len(seen) > 0 {
				t.Fatalf("seed %d: %v can be seen before it is admitted", seed, seen)
			}
			exclusively(to, func(tx *Tx) { tx.AdmitArrivals(c.Slots) })
			if got := describeSlots(to, slot.All); !slices.Equal(got, want) || int(c.Keys.Load()) != len(want) {
				t.Fatalf("seed %d: counted %d keys, and got %v\nwant %v", seed, c.Keys.Load(), got, want)
			}
			checkSnapshot(t, to, tinySizes, func() {})
			checkSnapshot(t, from, tinySizes, func() {})
			exclusively(to, func(tx *Tx) { tx.DropSlots(slot.All) })
		}
		w.tx.Trim()
	}
}

func TestSnapshotIgnoresSlotsComingAndGoing(t *testing.T) {
	arriving := slot.Of([]byte("in"))
	key := func(i int) []byte { return fmt.Append(nil, "{in}", i) }
	for seed := range uint64(30) {
		ks := openInOrder(t, true, 1, tinyLimits)
		w := newRandomWriter(ks, seed)
		w.writeMany(200 * int(seed%3))
		exclusively(ks, func(tx *Tx) {
			tx.Select(Arrivals)
			for i := range 30 {
				tx.SetString(key(i), w.text(), tx.Now()+1e6)
			}
		})
		admitted := false
		checkSnapshot(t, ks, tinySizes, func() {
			w.writeMany(int(seed % 3))
			exclusively(ks, func(tx *Tx) {
				switch choice := w.IntN(12); {
				case choice == 0:
					tx.DropSlots(w.slots())
				case choice == 1:
					tx.Flush(0, false)
				case choice < 4 && !admitted:
					tx.AdmitArrivals(slot.Range{First: arriving, Last: arriving})
					admitted = true
				case admitted:
					tx.SetString(key(w.IntN(40)), nil, object.Never)
				}
			})
		})
		checkSnapshot(t, ks, tinySizes, func() {})
		w.tx.Trim()
	}
}

func TestArrivalsAreLeftAlone(t *testing.T) {
	f := newFixtureIn(t, true)
	defer f.close(t)
	f.each(Arrivals, 0, 500, setUntil(f.now+1))
	f.NewSweeper().Sweep(1 << 40)
	if f.shrinkTo(Budget{Victims: AtRandom, Samples: 5}, 0.5) {
		t.Error("eviction found victims")
	}
	exclusively(f.Keyspace, func(tx *Tx) { tx.AdmitArrivals(slot.All) })
	f.Freeze(AllShards)
	f.NewSweeper().Sweep(1 << 40)
	f.tx.Select(0)
	if keys, _ := f.tx.CountSlots(slot.All); keys != 500 || f.shrinkTo(Budget{Victims: AtRandom, Samples: 5}, 0.5) {
		t.Errorf("%d keys are left, or eviction found frozen victims", keys)
	}
	f.Freeze(0)
	f.NewSweeper().Sweep(1 << 40)
	if keys, _ := f.tx.CountSlots(slot.All); keys != 0 {
		t.Errorf("%d keys lost their place in the timetable", keys)
	}
}

func TestHalfAValueCanBeDiscarded(t *testing.T) {
	from, to := openInOrder(t, true, 1, tinyLimits), openInOrder(t, true, 1, tinyLimits)
	exclusively(from, func(tx *Tx) { tx.SetString([]byte("big"), make([]byte, 4*blockBytes), object.Never) })
	stop := errors.New("stop")
	err := from.CopySlots(t.Context(), &SlotCopy{
		Slots: slot.All, Ready: func() error { return nil }, AtInstant: func(*Tx) {},
		Write: func(items []byte) (err error) {
			if len(items) == 0 {
				return nil
			}
			exclusively(to, func(tx *Tx) { err = tx.TakeIn(items) })
			exclusively(to, func(tx *Tx) {
				if !tx.Assembling() || !from.CopyingSlots() {
					t.Error("the copy goes unreported")
				}
			})
			return errors.Join(err, stop)
		},
	})
	if !errors.Is(err, stop) {
		t.Errorf("got %v", err)
	}
	exclusively(to, (*Tx).DiscardArrivals)
	checkSnapshot(t, to, usualSizes, func() {})
	checkSnapshot(t, from, usualSizes, func() {})
}
