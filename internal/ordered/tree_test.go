package ordered

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

type member struct {
	key   uint64
	name  string
	entry entry.Entry
}

func compareMembers(a, b member) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.name, b.name))
}

// A model is a tree beside the sorted slice that it must agree with.
type model struct {
	rapid.TB
	heap    *arena.Heap
	arena   *arena.Arena
	tree    Tree
	members []member
	names   int
}

func newModel(t rapid.TB) *model {
	heap, err := arena.NewHeap()
	if err != nil {
		t.Fatal(err)
	}
	return &model{TB: t, heap: heap, arena: heap.NewArena()}
}

func (m *model) newEntry(name string) entry.Entry {
	e, _ := entry.New(m.arena, []byte(name), 0)
	return e
}

// newMember returns a member with an unused name. The first name is empty.
func (m *model) newMember(key uint64) member {
	name := ""
	if m.names++; m.names > 1 {
		name = strconv.Itoa(m.names)
	}
	return member{key, name, m.newEntry(name)}
}

func (m *model) insert(n int, key func() uint64) {
	for range n {
		added := m.newMember(key())
		m.tree.Insert(m.arena, added.key, added.entry)
		m.members = append(m.members, added)
	}
	slices.SortFunc(m.members, compareMembers)
}

func (m *model) removeRange(from, to int) {
	for _, gone := range m.members[from:to] {
		m.arena.Free(arena.Ref(gone.entry))
	}
	m.tree.RemoveRange(m.arena, from, to)
	m.members = slices.Delete(m.members, from, to)
}

func (m *model) removeIf(doomed func() bool) {
	m.members = slices.DeleteFunc(m.members, func(el member) bool {
		if !doomed() {
			return false
		}
		m.tree.Remove(m.arena, el.key, el.entry)
		m.arena.Free(arena.Ref(el.entry))
		return true
	})
}

func (m *model) used() int {
	m.arena.Trim()
	return int(m.heap.Used())
}

// overhead returns the bytes in use beyond the entries.
func (m *model) overhead() int {
	size := m.used()
	for _, el := range m.members {
		size -= arena.Ref(el.entry).Size()
	}
	return size
}

func (m *model) checkWalk(from, to int, reverse bool) {
	var got []entry.Entry
	m.tree.Walk(from, to, reverse, func(e entry.Entry) bool {
		got = append(got, e)
		return true
	})
	if reverse {
		slices.Reverse(got)
	}
	if !slices.EqualFunc(got, m.members[from:to], func(e entry.Entry, el member) bool { return e == el.entry }) {
		m.Fatalf("Walk(%d, %d, %t) differs from the model", from, to, reverse)
	}
}

func (m *model) checkRank(probe member) {
	want, _ := slices.BinarySearchFunc(m.members, probe, compareMembers)
	if got := m.tree.Rank(probe.key, []byte(probe.name)); got != want {
		m.Fatalf("Rank(%d, %q) = %d, want %d", probe.key, probe.name, got, want)
	}
}

func (m *model) checkShape(b branch, level, least int) {
	if int(b.width) < least || b.width > fanout {
		m.Fatalf("a node at level %d has %d items", level, b.width)
	}
	want := b
	if want.summarize(level); b != want {
		m.Fatalf("a branch to level %d is %v, want %v", level, b, want)
	}
	if level > 0 {
		for _, child := range b.branches() {
			m.checkShape(child, level-1, minWidth)
		}
	}
}

func (m *model) check(random *rand.Rand) {
	n := len(m.members)
	if m.tree.Len() != n {
		m.Fatalf("Len = %d, want %d", m.tree.Len(), n)
	}
	m.checkRank(member{})
	m.checkRank(member{key: math.MaxUint64, name: "z"})
	if n == 0 {
		if used := m.used(); used != 0 {
			m.Fatalf("an empty tree holds %d bytes", used)
		}
		return
	}
	m.checkShape(m.tree.root, int(m.tree.height), 1+int(min(m.tree.height, 1)))
	m.checkWalk(0, n, false)
	for range 20 {
		rank := random.IntN(n)
		el := m.members[rank]
		if m.tree.At(rank) != el.entry {
			m.Fatalf("At(%d) is not %q", rank, el.name)
		}
		m.checkRank(el)
		m.checkRank(member{key: el.key})
		m.checkRank(member{key: el.key, name: el.name + "!"})
		m.checkWalk(rank, min(n, rank+random.IntN(150)), random.IntN(2) == 0)
	}
}

// drawKeys returns a source of keys that tie, scatter, rise or fall.
func drawKeys(t *rapid.T, random *rand.Rand) func() uint64 {
	next := random.Uint64()
	return rapid.SampledFrom([]func() uint64{
		func() uint64 { return 0 },
		func() uint64 { return math.MaxUint64 },
		func() uint64 { return random.Uint64N(50) },
		random.Uint64,
		func() uint64 { next++; return next },
		func() uint64 { next--; return next },
	}).Draw(t, "keys")
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		sizes := rapid.SampledFrom([]int{1, 3, 40, 200, 2500})
		t.Repeat(map[string]func(*rapid.T){
			"": func(*rapid.T) { m.check(random) },
			"insert": func(t *rapid.T) {
				m.insert(sizes.Draw(t, "count"), drawKeys(t, random))
			},
			"remove": func(t *rapid.T) {
				chance := rapid.SampledFrom([]float64{0.01, 0.1, 0.7}).Draw(t, "chance")
				m.removeIf(func() bool { return random.Float64() < chance })
			},
			"remove a range": func(t *rapid.T) {
				from := rapid.IntRange(0, len(m.members)).Draw(t, "from")
				m.removeRange(from, min(from+sizes.Draw(t, "count"), len(m.members)))
			},
			"move": func(t *rapid.T) {
				keys := drawKeys(t, random)
				for range min(len(m.members), sizes.Draw(t, "count")) {
					el, key := &m.members[random.IntN(len(m.members))], keys()
					m.tree.Move(m.arena, el.key, key, el.entry)
					el.key = key
				}
				slices.SortFunc(m.members, compareMembers)
			},
			"filter": func(t *rapid.T) {
				divisor := rapid.SampledFrom([]int{1, 2, 50}).Draw(t, "divisor")
				m.tree.Filter(m.arena, func(e entry.Entry) bool { return int(crc32.ChecksumIEEE(e.Name()))%divisor != 0 })
				m.members = slices.DeleteFunc(m.members, func(el member) bool {
					gone := int(crc32.ChecksumIEEE([]byte(el.name)))%divisor == 0
					if gone {
						m.arena.Free(arena.Ref(el.entry))
					}
					return gone
				})
			},
			"clone": func(*rapid.T) {
				twins := map[entry.Entry]entry.Entry{}
				for i, old := range m.members {
					m.members[i].entry = m.newEntry(old.name)
					twins[old.entry] = m.members[i].entry
				}
				original := m.tree
				m.tree = original.Clone(m.arena, func(e entry.Entry) entry.Entry {
					m.arena.Free(arena.Ref(e))
					return twins[e]
				})
				original.Free(m.arena)
			},
			"replace": func(*rapid.T) {
				for i, old := range m.members {
					m.members[i].entry = m.newEntry(old.name)
					m.tree.Replace(old.key, old.entry, m.members[i].entry)
					m.arena.Free(arena.Ref(old.entry))
				}
			},
		})
		m.tree.Free(m.arena)
		if leaked := m.overhead(); leaked != 0 {
			t.Fatalf("%d bytes leaked", leaked)
		}
	})
}

func TestFourLevelsGrowAndShrink(t *testing.T) {
	m, random := newModel(t), rand.New(rand.NewPCG(1, 2))
	m.insert(250_000, func() uint64 { return random.Uint64N(100_000) })
	if m.tree.height != 3 {
		t.Fatalf("the root is at level %d, want 3", m.tree.height)
	}
	for len(m.members) > 0 {
		m.check(random)
		m.removeIf(func() bool { return random.IntN(3) == 0 })
		m.check(random)
		from := random.IntN(len(m.members)/2 + 1)
		m.removeRange(from, from+(len(m.members)+1)/2)
	}
	m.check(random)
}

func TestWalkStopsWhenTold(t *testing.T) {
	m := newModel(t)
	m.insert(200, rand.Uint64)
	visits := 0
	m.tree.Walk(0, 200, true, func(entry.Entry) bool {
		visits++
		return visits < 70
	})
	if visits != 70 {
		t.Errorf("made %d visits, want 70", visits)
	}
}

func TestNodesAreWellFilled(t *testing.T) {
	next := uint64(1 << 40)
	orders := map[string]func() uint64{
		"random":     rand.New(rand.NewPCG(1, 2)).Uint64,
		"ascending":  func() uint64 { next++; return next },
		"descending": func() uint64 { next--; return next },
	}
	for order, keys := range orders {
		for size, limit := range map[int]int{2: 32, 200: 3600, 100_000: 16 * 100_000} {
			t.Run(fmt.Sprint(order, size), func(t *testing.T) {
				m := newModel(t)
				m.insert(size, keys)
				t.Logf("%.1f bytes an element", float64(m.overhead())/float64(size))
				if got := m.overhead(); got > limit {
					t.Errorf("the tree takes %d bytes, want at most %d", got, limit)
				}
			})
		}
	}
}

func TestItemsHaveNoPadding(t *testing.T) {
	if el, b := arena.SizeOf[element](), arena.SizeOf[branch](); el != elementSize || b != branchSize {
		t.Errorf("an element takes %d bytes and a branch %d", el, b)
	}
}
