package table

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/arena/arenatest"
	"github.com/riffledb/riffle/internal/entry"
)

// A fixture is a table beside a map that models it. Names are numbers.
type fixture struct {
	Table
	t      arenatest.T
	arena  *arena.Arena
	hasher Hasher
	model  map[int]entry.Entry
}

func newFixture(t arenatest.T, h Hasher) *fixture {
	f := &fixture{t: t, arena: arenatest.New(t), hasher: h, model: map[int]entry.Entry{}}
	t.Cleanup(func() { f.FreeAll(f.arena) })
	return f
}

func nameOf(id int) []byte { return strconv.AppendInt(nil, int64(id), 10) }

func idOf(e entry.Entry) int {
	id, _ := strconv.Atoi(string(e.Name()))
	return id
}

func (f *fixture) position(id int) Position { return f.hasher.Position(nameOf(id)) }

func (f *fixture) find(id int) entry.Entry {
	e := f.Find(f.position(id), nameOf(id))
	if e != f.model[id] {
		f.t.Fatalf("Find(%d) = %#x, want %#x", id, e, f.model[id])
	}
	return e
}

// put inserts an entry, or replaces it.
func (f *fixture) put(id int) {
	old := f.find(id)
	e, _ := entry.New(f.arena, nameOf(id), 0)
	switch f.model[id] = e; {
	case id%2 == 0 && old == 0:
		f.Insert(f.arena, f.hasher, f.position(id), e)
	case f.Add(f.arena, f.hasher, f.position(id), e) != (old == 0):
		f.t.Fatalf("Add is wrong about whether %d is new", id)
	case old != 0:
		f.Replace(f.position(id), old, e)
		f.arena.Free(arena.Ref(old))
	}
}

func (f *fixture) delete(id int) {
	if e := f.find(id); e != 0 {
		f.Remove(f.arena, f.hasher, f.position(id), e)
		f.arena.Free(arena.Ref(e))
		delete(f.model, id)
	}
}

func each(from, to int, do func(id int)) {
	for id := from; id < to; id++ {
		do(id)
	}
}

// check compares the table with the model, and tests its invariants.
func (f *fixture) check() {
	count, last := 0, Position(0)
	for e := range f.All {
		pos := f.hasher.Position(e.Name())
		if f.find(idOf(e)) != e || pos < last {
			f.t.Fatalf("entry %s is stray or out of order", e.Name())
		}
		count, last = count+1, pos
	}
	if count != len(f.model) || f.Len() != count {
		f.t.Fatalf("All gave %d entries and Len %d, want %d", count, f.Len(), len(f.model))
	}
	deepest := uint32(0)
	for seg := range f.segments {
		slots := seg.slots()
		used := len(slices.DeleteFunc(slices.Clone(slots), func(s slot) bool { return s == vacant }))
		if used != int(seg.count) || slots[len(slots)-1] != vacant {
			f.t.Fatalf("segment %+v has %d slots in use, or no vacant last one", *seg, used)
		}
		if seg.depth == f.depth {
			deepest++
		}
	}
	if f.depth > 0 && (deepest != f.deepest || deepest == 0) {
		f.t.Fatalf("%d segments are deepest, but the table says %d", deepest, f.deepest)
	}
}

// page returns one page of a scan.
func (f *fixture) page(from Position, count int) (ids []int, next Position) {
	next = f.Scan(f.hasher, from, count, func(e entry.Entry) bool {
		ids = append(ids, idOf(e))
		return len(ids) < count
	})
	return ids, next
}

func (f *fixture) sorted() []int {
	return slices.SortedFunc(maps.Keys(f.model), func(a, b int) int { return cmp.Compare(f.position(a), f.position(b)) })
}

func (f *fixture) checkBetween(from, to Position) {
	var got []int
	f.Between(f.hasher, from, to, func(e entry.Entry) { got = append(got, idOf(e)) })
	want := slices.DeleteFunc(f.sorted(), func(id int) bool { return f.position(id) < from || f.position(id) >= to })
	if !slices.Equal(got, want) {
		f.t.Fatalf("between %d and %d are %v, want %v", from, to, got, want)
	}
}

func TestBetweenCrossesSegments(t *testing.T) {
	f := newFixture(t, Hasher{Secret: 1})
	each(0, 3*splitAt, f.put)
	f.checkBetween(End/5, End/4*3)
	f.checkBetween(End/4, End)
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, Hasher{Secret: rapid.Uint64().Draw(t, "hasher")})
		span := rapid.SampledFrom([]int{10, 100, 3000}).Draw(t, "span")
		onRange := func(do func(int)) func(*rapid.T) {
			return func(t *rapid.T) {
				from := rapid.IntRange(0, span).Draw(t, "from")
				each(from, span-rapid.IntRange(0, span-from).Draw(t, "spared"), do)
				f.check()
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"put":    onRange(f.put),
			"delete": onRange(f.delete),
			"clone": func(*rapid.T) {
				clone := f.Clone(f.arena)
				f.FreeAll(f.arena)
				f.Table = clone
				for id := range f.model {
					f.model[id] = f.Find(f.position(id), nameOf(id))
				}
				f.check()
			},
			"between": func(t *rapid.T) {
				// Bounds at entries' own positions, and just after them, are the hard ones.
				bound := rapid.OneOf(rapid.SampledFrom([]Position{0, End / 2, End}), rapid.Custom(func(t *rapid.T) Position {
					return f.position(rapid.IntRange(0, span).Draw(t, "id")) + Position(rapid.IntRange(0, 1).Draw(t, "after"))
				}))
				f.checkBetween(bound.Draw(t, "from"), bound.Draw(t, "to"))
			},
			"scan": func(t *rapid.T) {
				from := End / 64 * Position(rapid.IntRange(0, 64).Draw(t, "from"))
				count := rapid.IntRange(1, 200).Draw(t, "count")
				want := slices.DeleteFunc(f.sorted(), func(id int) bool { return f.position(id) < from })
				wantNext := End
				if len(want) > count {
					want, wantNext = want[:count], f.position(want[count])
				}
				if got, next := f.page(from, count); !slices.Equal(got, want) || next != wantNext {
					t.Fatalf("got %v and %d, want %v and %d", got, next, want, wantNext)
				}
			},
		})
	})
}

// The table grows past depth 4, where fragments change, and shrinks again.
func TestScanMeetsEachEntryOnceWhileResizing(t *testing.T) {
	const stable, peak, stride = 2000, 300_000, 4000
	f := newFixture(t, Hasher{Secret: 1})
	each(0, stable, f.put)
	seen, cursor := map[int]bool{}, Position(0)
	advance := func(count int) {
		var ids []int
		ids, cursor = f.page(cursor, count)
		for _, id := range ids {
			if seen[id] {
				t.Fatalf("entry %d came twice", id)
			}
			seen[id] = true
		}
	}
	for id := stable; id < peak; id += stride {
		each(id, id+stride, f.put)
		advance(f.Len() / 200)
	}
	if f.check(); f.depth <= 4 {
		t.Fatalf("the table reached only depth %d", f.depth)
	}
	if perEntry := f.Overhead() / f.Len(); perEntry > 12 {
		t.Errorf("the table takes %d bytes for each entry", perEntry)
	}
	for id := stable; id < peak; id += stride {
		each(id, id+stride, f.delete)
		advance(f.Len() / 200)
	}
	if f.check(); f.depth > 1 || cursor == End {
		t.Fatalf("the table is still %d deep, or the scan ended early", f.depth)
	}
	advance(stable)
	each(0, stable, func(id int) {
		if !seen[id] {
			t.Fatalf("entry %d was missed", id)
		}
	})
}

func TestEqualPositionsShareAPage(t *testing.T) {
	const a, b = 912391, 957702
	f := newFixture(t, Hasher{Secret: 1})
	if f.position(a) != f.position(b) {
		t.Fatal("the two names no longer collide")
	}
	each(0, 2000, f.put)
	f.put(a)
	f.put(b)
	f.check()
	ids, next := f.page(f.position(a), 1)
	if slices.Sort(ids); !slices.Equal(ids, []int{a, b}) || next <= f.position(a) {
		t.Errorf("got page %v and cursor %d", ids, next)
	}
	f.delete(a)
	f.check()
}

func TestCrowdedPositions(t *testing.T) {
	for _, crowd := range []Position{0, 77, 255} {
		f := newFixture(t, Hasher{Secret: 1})
		for id := 0; f.Len() < 3000; id++ {
			if f.position(id)>>(PositionBits-8) == crowd {
				f.put(id)
			}
		}
		f.check()
		if perEntry := f.Overhead() / f.Len(); perEntry > 256 {
			t.Errorf("crowd %d: the table takes %d bytes for each entry", crowd, perEntry)
		}
		ids := f.sorted()
		if first := f.First(f.hasher); first != f.position(ids[0]) {
			t.Errorf("First() = %d, want %d", first, f.position(ids[0]))
		}
		for _, id := range ids[10:] {
			f.delete(id)
		}
		f.check()
	}
}

func TestFillingInScanOrderLeavesNoLongRuns(t *testing.T) {
	source, f := newFixture(t, Hasher{Secret: 1}), newFixture(t, Hasher{Secret: 1})
	each(0, 100_000, source.put)
	for _, id := range source.sorted() {
		f.put(id)
	}
	f.check()
	distances := 0
	for seg := range f.segments {
		for i, s := range seg.slots() {
			if s != vacant {
				distances += i - seg.homeOf(s.fragment())
			}
		}
	}
	if distance, size := distances/f.Len(), f.Overhead()/f.Len(); distance > 4 || size > 16 {
		t.Errorf("an entry is %d slots from home on average, and takes %d bytes of table", distance, size)
	}
}

func TestEmptyingInScanOrderRebuildsLittle(t *testing.T) {
	const size = 100_000
	for _, keepEvery := range []int{10, 1000} {
		f := newFixture(t, Hasher{Secret: 1})
		each(0, size, f.put)
		rebuilt := 0
		for _, id := range f.sorted() {
			if id%keepEvery == 0 {
				continue
			}
			before := f.owner(f.position(id)).block()
			f.delete(id)
			if after := f.owner(f.position(id)); after.block() != before {
				rebuilt += len(after.slots())
			}
		}
		if f.check(); rebuilt > size || f.Overhead() > 48*f.Len() {
			t.Errorf("%d slots were rebuilt, and %d entries have %d bytes of table", rebuilt, f.Len(), f.Overhead())
		}
	}
}

func BenchmarkInsert(b *testing.B) {
	const size = 1 << 20
	a := arenatest.New(b)
	entries := make([]entry.Entry, size)
	for i := range entries {
		entries[i], _ = entry.New(a, strconv.AppendInt(nil, int64(i), 10), 0)
		defer a.Free(arena.Ref(entries[i]))
	}
	fill := func(t *Table) {
		for _, e := range entries {
			t.Insert(a, Hasher{Secret: 1}, Hasher{Secret: 1}.Position(e.Name()), e)
		}
	}
	for _, order := range []string{"any order", "scan order"} {
		var t Table
		b.Run(order, func(b *testing.B) {
			for b.Loop() {
				t.Free(a)
				fill(&t)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/entry")
		})
		entries = slices.Collect(t.All)
		t.Free(a)
	}
}

func TestRandomIsEven(t *testing.T) {
	for _, size := range []int{1, 7, 1400, splitAt * 3 / 2} {
		f := newFixture(t, Hasher{Secret: 1})
		each(0, size, f.put)
		for _, id := range f.sorted()[:size/3] { // Leave the segments unlike each other.
			if id%4 != 0 {
				f.delete(id)
			}
		}
		const mean = 50
		hits := map[entry.Entry]float64{}
		for range mean * f.Len() {
			hits[f.Random()]++
		}
		chiSquare, n := 0.0, float64(f.Len())
		for _, e := range f.model {
			chiSquare += (hits[e] - mean) * (hits[e] - mean) / mean
		}
		if chiSquare > n+8*math.Sqrt(2*n)+30 {
			t.Errorf("%d entries: chi-square is %.0f", f.Len(), chiSquare)
		}
	}
}

func TestBatchGuessesNearlyEveryEntry(t *testing.T) {
	for _, size := range []int{BatchSize, 1000 * BatchSize} {
		f := newFixture(t, Hasher{Secret: 1})
		each(0, size, f.put)
		var batch Batch
		right := 0
		for first := 0; first < size; first += BatchSize {
			each(first, first+BatchSize, func(id int) { batch.Add(&f.Table, f.position(id)) })
			for i, guess := range batch.Load() {
				if entry.Entry(guess) == f.model[first+i] {
					right++
				}
			}
		}
		if right < size*98/100 {
			t.Errorf("%d of %d guesses were right", right, size)
		}
	}
}

func TestBatchSurvivesRubbish(t *testing.T) {
	a, random := arenatest.New(t), rand.New(rand.NewPCG(1, 2))
	block := a.Alloc(1 << 16)
	defer a.Free(block)
	word := func() uint64 { return random.Uint64() >> random.IntN(64) }
	words := arena.SliceAt[uint64](block, 1<<13)
	for i := range words {
		words[i] = word()
	}
	var batch Batch
	for range 100_000 {
		rubbish := arena.At[Table](block + arena.Ref(random.IntN(1<<15)))
		batch.Add(rubbish, Position(random.Uint64())%End)
		batch.Add(&Table{directory: block, depth: uint8(random.IntN(12))}, Position(random.Uint64())%End)
		if guesses := batch.Load(); len(guesses) != 2 {
			t.Fatalf("got %d guesses for 2 lookups", len(guesses))
		}
	}
}

func TestStaleHintsAreHarmless(t *testing.T) {
	f, random := newFixture(t, Hasher{Secret: 1}), rand.New(rand.NewPCG(3, 4))
	var batch Batch
	for _, changes := range []int{0, 1, 10, 1000, 30_000, 0, 10} {
		each(0, BatchSize, func(id int) { batch.Add(&f.Table, f.position(id)) })
		batch.Load()
		for range changes {
			if id := random.IntN(max(changes, BatchSize)); f.model[id] != 0 && random.IntN(2) == 0 {
				f.delete(id)
			} else {
				f.put(id)
			}
		}
		each(0, BatchSize*BatchSize, func(pair int) {
			id, hint := pair/BatchSize, batch.Hint(pair%BatchSize)
			if e := f.FindHinted(f.position(id), nameOf(id), hint); e != f.model[id] {
				t.Fatalf("after %d changes, found %#x for %d, want %#x", changes, e, id, f.model[id])
			}
		})
	}
}
