package journal

import (
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/riffledb/riffle/internal/vfs"
)

// Writers count up shared counters, each under its lock. However the journal
// orders their entries, it must give back each counter's in turn.
func TestLanesKeepTheOrderOfConflicts(t *testing.T) {
	const writers, each = 5, 4000
	fs := vfs.NewMem(1)
	j, err := Create(fs, 0, Options{Policy: Never})
	if err != nil {
		t.Fatal(err)
	}
	var counters [7]struct {
		sync.Mutex
		count uint32
		stamp uint64
	}
	var running sync.WaitGroup
	for seed := range uint64(writers) {
		running.Go(func() {
			// Changing writers exercises the merge even if goroutines never overlap.
			random, guises := rand.New(rand.NewPCG(seed, 1)), make([]Writer, 1+seed)
			for range each {
				which, w := random.IntN(len(counters)), &guises[random.IntN(len(guises))]
				c := &counters[which]
				c.Lock()
				c.count++
				entry := binary.LittleEndian.AppendUint32([]byte{byte(which)}, c.count)
				var mark Mark
				if w.Stamp = max(w.Stamp, c.stamp); random.IntN(300) == 0 {
					mark = j.Append(entry)
				} else {
					mark = j.AppendAs(w, entry)
				}
				c.stamp = w.Stamp
				c.Unlock()
				if random.IntN(100) == 0 {
					if j.Flush(); j.Committed() < mark {
						t.Errorf("a flush committed %d, not %d", j.Committed(), mark)
					}
				}
			}
		})
	}
	running.Wait()
	if err := j.Close(); err != nil {
		t.Fatal(err)
	}

	var replayed [len(counters)]uint32
	total := 0
	_, err = Replay(fs, 0, func(payload []byte) error {
		for ; len(payload) > 0; payload, total = payload[5:], total+1 {
			last := &replayed[payload[0]]
			if *last++; binary.LittleEndian.Uint32(payload[1:]) != *last {
				t.Fatalf("counter %d skips %d", payload[0], *last)
			}
		}
		return nil
	}, nil)
	if err != nil || total != writers*each {
		t.Errorf("%d of %d entries came back: %v", total, writers*each, err)
	}
}

func TestEntryInALaneIsNotCommittedBeforeItIsWritten(t *testing.T) {
	j, err := Create(vfs.NewMem(1), 0, Options{Policy: Never})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	var first, second Writer
	for _, before := range []func(){
		func() {},
		func() { j.AppendAs(&first, []byte("earlier")) },
		func() { j.Append([]byte("earlier")) },
		func() { j.AppendAs(&first, []byte("earlier")); j.Cut() },
	} {
		before()
		j.Flush()
		size, mark := j.Stats().Size, j.AppendAs(&second, []byte("x"))
		if j.Committed() >= mark {
			t.Fatalf("mark %d is committed already", mark)
		}
		if j.Flush(); j.Committed() < mark || j.Stats().Size != size+1+recordOverhead {
			t.Fatalf("after a flush, %d of %d is committed, and %d bytes were written", j.Committed(), mark, j.Stats().Size-size)
		}
	}
}
