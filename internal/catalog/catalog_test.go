package catalog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/arena/arenatest"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/table"
)

var hasher = table.Order{Secret: 7}

var stems = []string{"", "a", "user:", "user:\x00", "tenant:00042:region:eu-west-1:", "\xff\xff"}

// A model is a catalog, and a map that should agree with it.
type model struct {
	Catalog
	*rand.Rand
	t       *testing.T
	arena   *arena.Arena
	entries map[string]entry.Entry
}

func newModel(t *testing.T, seed uint64) *model {
	heap, err := arena.NewHeap()
	if err != nil {
		t.Fatal(err)
	}
	m := &model{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, arena: heap.NewArena(), entries: map[string]entry.Entry{}}
	t.Cleanup(func() {
		m.Free(m.arena)
		for _, e := range m.entries {
			m.arena.Free(arena.Ref(e))
		}
		if m.arena.Trim(); heap.Used() != 0 {
			t.Errorf("%d bytes leaked", heap.Used())
		}
	})
	return m
}

func (m *model) name() string { return fmt.Sprint(stems[m.IntN(len(stems))], m.IntN(3000)) }

// write changes n names, of which the given percentage are to exist afterwards.
func (m *model) write(n, percent int) {
	for range n {
		name := m.name()
		pos, old, e := hasher.Position([]byte(name)), m.entries[name], entry.Entry(0)
		if delete(m.entries, name); m.IntN(100) < percent {
			e, _ = entry.New(m.arena, []byte(name), 0)
			m.entries[name] = e
		}
		switch {
		case old != 0 && e != 0:
			m.Replace(pos, old, e)
		case old != 0:
			m.Remove(m.arena, hasher, pos, old)
		case e != 0:
			m.Insert(m.arena, hasher, pos, e)
		}
		if old != 0 {
			m.arena.Free(arena.Ref(old))
		}
	}
}

func (m *model) checkOrder() {
	for !m.Extend(m.arena, hasher, 500, 0) {
		m.write(20, 50)
	}
	for rank, name := range slices.Sorted(maps.Keys(m.entries)) {
		if m.Rank(m.arena, []byte(name)) != rank || m.At(m.arena, rank) != m.entries[name] {
			m.t.Fatalf("%q does not have rank %d", name, rank)
		}
	}
}

// checkSearch writes between pages. Each page must be just what a table would give.
func (m *model) checkSearch(prefix string) {
	s := Search{Prefix: NewPrefix([]byte(prefix)), Arena: m.arena, Order: hasher}
	for from := table.Position(0); from < table.End; m.write(50, 50) {
		var got, want []entry.Entry
		count := 1 + m.IntN(60)
		next := m.Search(&s, from, count, func(e entry.Entry) bool {
			if s.Starts(e.Name()) {
				got = append(got, e)
			}
			return len(got) < count
		})
		m.Scan(hasher, from, count, func(e entry.Entry) bool {
			inPage := hasher.Position(e.Name()) < next
			if inPage && strings.HasPrefix(string(e.Name()), prefix) {
				want = append(want, e)
			}
			return inPage
		})
		if !slices.Equal(got, want) || len(got) > count || next <= from {
			m.t.Fatalf("%q from %d to %d: got %d entries, want %d", prefix, from, next, len(got), len(want))
		}
		from = next
	}
}

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, seed)
			for _, percent := range []int{100, 90, 10, 0, 0, 70} {
				m.write(m.IntN(50_000), percent)
				for range 6 {
					name := m.name()
					m.checkSearch(name[:max(0, len(name)-m.IntN(5))])
				}
				if m.checkOrder(); m.IntN(4) == 0 {
					m.Retire(m.arena, IndexLife.Milliseconds()+1)
				}
			}
		})
	}
}

func TestIndexStaysSmallUntilItIsRetired(t *testing.T) {
	m := newModel(t, 1)
	m.write(10_000, 100)
	m.checkOrder()
	for _, percent := range []int{100, 100, 50, 30} {
		m.write(10_000, percent)
		m.checkOrder()
		m.Retire(m.arena, IndexLife.Milliseconds())
		if entries, bytes := m.IndexSize(); entries != m.Len() || bytes > 16*entries {
			t.Errorf("%d of %d entries take %d bytes", entries, m.Len(), bytes)
		}
	}
	m.Retire(m.arena, IndexLife.Milliseconds()+1)
	if _, bytes := m.IndexSize(); bytes != 0 {
		t.Errorf("%d bytes are left", bytes)
	}
}

// BenchmarkInsert doubles a million entries, spread over catalogs as a database's keys are.
func BenchmarkInsert(b *testing.B) {
	const size = 1 << 20
	ids := rand.New(rand.NewPCG(1, 1)).Perm(size)
	for _, indexed := range []bool{false, true} {
		b.Run(fmt.Sprint("indexed=", indexed), func(b *testing.B) {
			a := arenatest.New(b)
			var catalogs [64]Catalog
			insert := func(id int) {
				var room [16]byte
				name := strconv.AppendInt(append(room[:0], "key:"...), 1e11+int64(id), 10)
				e, _ := entry.New(a, name, 37)
				catalogs[hasher.Sum(name)>>58].Insert(a, hasher, hasher.Position(name), e)
			}
			for range b.N {
				b.StopTimer()
				for id := range size {
					insert(id)
				}
				for i := 0; indexed && i < len(catalogs); i++ {
					catalogs[i].Extend(a, hasher, size, 0)
				}
				b.StartTimer()
				for _, id := range ids {
					insert(size + id)
				}
				b.StopTimer()
				for i := range catalogs {
					for e := range catalogs[i].All {
						a.Free(arena.Ref(e))
					}
					catalogs[i].Free(a)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/entry")
		})
	}
}
