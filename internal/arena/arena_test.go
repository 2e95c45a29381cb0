package arena

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/invariants"
)

type fataler interface {
	Fatalf(format string, args ...any)
}

func newHeap(t fataler) *Heap {
	h, err := NewHeap()
	if err != nil {
		t.Fatalf("%v", err)
	}
	return h
}

// checkEmpty checks that every block, and then every page, has been given back.
func checkEmpty(t fataler, h *Heap, arenas ...*Arena) {
	for _, a := range arenas {
		a.Trim()
	}
	if h.Used() != 0 || pool.inUse != 0 {
		t.Fatalf("%d bytes and %d pages are still in use", h.Used(), pool.inUse)
	}
	if whole, first := int(pageOf(Ref(pool.mapped.Load())))-1, page(1).info(); whole > 0 && int(first.length) != whole {
		t.Fatalf("the first vacant run has %d of %d pages", first.length, whole)
	}
}

// A marked block is filled with one byte, which shows if another overlaps it.
type marked struct {
	Ref
	mark byte
}

func allocMarked(a *Arena, size int, mark byte) marked {
	r := a.Alloc(size)
	mark %= freedByte
	fill(r.Bytes(r.Size()), mark)
	return marked{r, mark}
}

func (m marked) intact() bool {
	return bytes.Count(m.Bytes(m.Size()), []byte{m.mark}) == m.Size()
}

func TestClasses(t *testing.T) {
	for size := range slabMax + 1 {
		class := classes[classOf(size)]
		if classOf(size) == 0 || int(class.size) != Fit(size) {
			t.Fatalf("size %d: class %d has size %d, but Fit says %d", size, classOf(size), class.size, Fit(size))
		}
		slab := int(class.pages) * pageSize
		if waste := slab - int(class.capacity)*int(class.size); waste < 0 || waste > slab/64 {
			t.Fatalf("size %d: a slab of %d bytes wastes %d", size, slab, waste)
		}
	}
}

func TestFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(0, 1<<rapid.IntRange(1, 32).Draw(t, "bits")).Draw(t, "size")
		allowed := max(size/16, minBlock)
		if size > slabMax {
			allowed = max(allowed, pageSize)
		}
		fit := Fit(size)
		if fit < size || fit > size+allowed || Fit(fit) != fit {
			t.Fatalf("Fit(%d) = %d, and Fit of that is %d", size, fit, Fit(fit))
		}
	})
}

func TestBlocksAgainstModel(t *testing.T) {
	sizes := rapid.OneOf(rapid.IntRange(0, 200), rapid.IntRange(0, 2*slabMax), rapid.IntRange(0, 1<<20))
	rapid.Check(t, func(t *rapid.T) {
		h := newHeap(t)
		arenas := []*Arena{h.NewArena(), h.NewArena()}
		anyArena := rapid.SampledFrom(arenas)
		var live []marked
		free := func(t *rapid.T, from, to int) {
			a := anyArena.Draw(t, "arena")
			for _, m := range live[from:to] {
				if !m.intact() {
					t.Fatalf("block %#x was overwritten", m.Ref)
				}
				a.Free(m.Ref)
			}
			live = slices.Delete(live, from, to)
		}
		t.Repeat(map[string]func(*rapid.T){
			"alloc": func(t *rapid.T) {
				a, size := anyArena.Draw(t, "arena"), sizes.Draw(t, "size")
				for range rapid.IntRange(1, min(2000, 1+100_000/(size+1))).Draw(t, "count") {
					m := allocMarked(a, size, byte(len(live)))
					if m.Ref == 0 || m.Size() != Fit(size) || !m.Mapped() {
						t.Fatalf("Alloc(%d) = %#x, of size %d", size, m.Ref, m.Size())
					}
					live = append(live, m)
				}
			},
			"clone": func(t *rapid.T) {
				if len(live) > 0 {
					m := live[rapid.IntRange(0, len(live)-1).Draw(t, "block")]
					live = append(live, marked{anyArena.Draw(t, "arena").Clone(m.Ref), m.mark})
				}
			},
			"free": func(t *rapid.T) {
				from := rapid.IntRange(0, len(live)).Draw(t, "from")
				free(t, from, rapid.IntRange(from, len(live)).Draw(t, "to"))
			},
			"trim":    func(t *rapid.T) { anyArena.Draw(t, "arena").Trim() },
			"release": func(*rapid.T) { Release() },
			"": func(t *rapid.T) {
				want := 0
				for _, m := range live {
					want += m.Size()
				}
				for _, a := range arenas {
					a.Publish()
				}
				if h.Used() != int64(want) {
					t.Fatalf("Used() = %d, want %d", h.Used(), want)
				}
			},
		})
		free(t, 0, len(live))
		checkEmpty(t, h, arenas...)
	})
}

func TestFreeOnAnotherGoroutine(t *testing.T) {
	h := newHeap(t)
	passed := make(chan marked, 1024)
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() {
			a, random := h.NewArena(), rand.New(rand.NewPCG(seed, 0))
			defer a.Trim()
			for i := range 20_000 {
				passed <- allocMarked(a, random.IntN(1<<random.IntN(17)), byte(i))
				if i%5000 == 0 {
					Release()
				}
				for len(passed) > cap(passed)/2 {
					m := <-passed
					if !m.intact() {
						t.Errorf("block %#x was overwritten", m.Ref)
					}
					a.Free(m.Ref)
				}
			}
		})
	}
	workers.Wait()
	close(passed)
	a := h.NewArena()
	for m := range passed {
		a.Free(m.Ref)
	}
	checkEmpty(t, h, a)
}

func TestReleaseSparesLiveBlocks(t *testing.T) {
	h := newHeap(t)
	a := h.NewArena()
	var kept, dropped []marked
	for i := range 200 {
		kept = append(kept, allocMarked(a, 1+i*300, 1))
		dropped = append(dropped, allocMarked(a, 100_000, 2))
	}
	for _, m := range dropped {
		a.Free(m.Ref)
	}
	if pool.idle < len(dropped)*pagesFor(100_000) {
		t.Fatalf("only %d pages are idle", pool.idle)
	}
	Release()
	if pool.idle != 0 {
		t.Errorf("%d pages are still idle", pool.idle)
	}
	Purge()
	for _, m := range kept {
		if !m.intact() {
			t.Errorf("block %#x was discarded", m.Ref)
		}
		a.Free(m.Ref)
	}
	checkEmpty(t, h, a)
}

func TestAnyRefCanBePrefetchedAndMappedOnesRead(t *testing.T) {
	h := newHeap(t)
	a := h.NewArena()
	a.Free(a.Alloc(1))
	end := Ref(pool.mapped.Load())
	Prefetch([]Ref{0, end, 1<<RefBits - 1, 1 << 63}, CacheLine)
	PrefetchRange(end+hugePage, 1000)
	if end.Mapped() || !(end - 1).Mapped() {
		t.Errorf("Mapped is wrong around %#x", end)
	}
	if margin := end.Bytes(pageSize); bytes.Count(margin, []byte{0}) != pageSize {
		t.Error("the margin has been written to")
	}
	checkEmpty(t, h, a)
}

func TestCheckedBuildCatchesDoubleFree(t *testing.T) {
	if !invariants.Enabled {
		t.Skip("needs the checked build")
	}
	h := newHeap(t)
	a := h.NewArena()
	r := a.Alloc(64)
	a.Free(r)
	defer func() {
		if recover() == nil {
			t.Error("the second Free went unnoticed")
		}
		checkEmpty(t, h, a)
	}()
	a.Free(r)
}

func BenchmarkAllocFree(b *testing.B) {
	a := newHeap(b).NewArena()
	defer a.Trim()
	for b.Loop() {
		a.Free(a.Alloc(56))
	}
}
