package set

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/arena/arenatest"
	"github.com/riffledb/riffle/internal/object"
)

var (
	edges   = []int64{math.MinInt64, math.MinInt32 - 1, math.MinInt32, math.MinInt16 - 1, math.MinInt16, math.MaxInt16, math.MaxInt16 + 1, math.MaxInt32, math.MaxInt32 + 1, math.MaxInt64}
	numbers = rapid.Map(rapid.OneOf(rapid.Int64Range(-100, 100), rapid.SampledFrom(edges)), func(n int64) string { return strconv.FormatInt(n, 10) })
	texts   = rapid.OneOf(numbers, rapid.StringMatching(`[a-m]{0,2}`), rapid.SampledFrom([]string{"-0", "01", "+1", "9223372036854775808", strings.Repeat("x", 200)}))
)

func drawMembers(t *rapid.T) (members [][]byte) {
	kind := rapid.SampledFrom([]*rapid.Generator[string]{numbers, numbers, texts}).Draw(t, "kind")
	for _, member := range rapid.SliceOfN(kind, rapid.SampledFrom([]int{1, 1, 1, 100}).Draw(t, "least"), 150).Draw(t, "members") {
		members = append(members, []byte(member))
	}
	return members
}

func newEnv(t *rapid.T) *object.Env {
	limits := rapid.SampledFrom([]int{0, 3, 10, 64, 512})
	return &object.Env{Arena: arenatest.New(t), Limits: object.Limits{
		SetIntegers: limits.Draw(t, "integers"), SetEntries: limits.Draw(t, "entries"), SetValue: limits.Draw(t, "value"),
	}}
}

func newSet(t arenatest.T, env *object.Env) Set {
	s := Of(object.New(env, object.Set))
	t.Cleanup(s.clear)
	return s
}

type model map[string]bool

func (m model) check(t *rapid.T, all func(yield func([]byte) bool)) {
	t.Helper()
	var got []string
	for member := range all {
		got = append(got, string(member))
	}
	slices.Sort(got)
	if want := slices.Sorted(maps.Keys(m)); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func (m model) checkSet(t *rapid.T, s Set) {
	t.Helper()
	if m.check(t, s.All); s.Len() != len(m) || s.Exists() != (len(m) > 0) {
		t.Fatalf("Len() = %d and Exists() = %v, with %d members", s.Len(), s.Exists(), len(m))
	}
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, m := newSet(t, newEnv(t)), model{}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				members, before := drawMembers(t), len(m)
				for _, member := range members {
					m[string(member)] = true
				}
				if added := s.Add(members...); added != len(m)-before {
					t.Fatalf("added %d, want %d", added, len(m)-before)
				}
			},
			"delete": func(t *rapid.T) {
				members, before := drawMembers(t), len(m)
				for _, member := range members {
					delete(m, string(member))
				}
				if deleted := s.Delete(members...); deleted != before-len(m) {
					t.Fatalf("deleted %d, want %d", deleted, before-len(m))
				}
			},
			"has": func(t *rapid.T) {
				members := drawMembers(t)
				s.HasEach(members, func(i int, has bool) {
					if want := m[string(members[i])]; has != want || s.Has(members[i]) != want {
						t.Fatalf("has %q: want %v", members[i], want)
					}
				})
			},
			"pop": func(t *rapid.T) {
				if len(m) > 0 {
					left := rapid.IntRange(1, len(m)).Draw(t, "left")
					if s.Pop(len(m)-left, func(member []byte) { delete(m, string(member)) }); len(m) != left {
						t.Fatalf("%d members are left, want %d", len(m), left)
					}
				}
			},
			"": func(t *rapid.T) { m.checkSet(t, s) },
		})
	})
}

func TestAlgebra(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := newEnv(t)
		var sets []Set
		union, holders, difference := model{}, map[string]int{}, model{}
		for i := range rapid.IntRange(1, 5).Draw(t, "sets") {
			s := newSet(t, env)
			if rapid.IntRange(0, 9).Draw(t, "missing") != 9 {
				s.Add(drawMembers(t)...)
			}
			for member := range s.All {
				union[string(member)], difference[string(member)] = true, i == 0
				holders[string(member)]++
			}
			sets = append(sets, s)
		}
		intersection := maps.Clone(union)
		maps.DeleteFunc(intersection, func(member string, _ bool) bool { return holders[member] < len(sets) })
		maps.DeleteFunc(difference, func(_ string, onlyInFirst bool) bool { return !onlyInFirst })
		for op, want := range []model{Intersection: intersection, Union: union, Difference: difference} {
			result := newSet(t, env)
			Operation(op).Fill(result, slices.Clone(sets))
			want.checkSet(t, result)
			want.check(t, func(yield func([]byte) bool) { Operation(op).Each(slices.Clone(sets), yield) })
		}
	})
}

func TestForms(t *testing.T) {
	for _, test := range []struct {
		adds string // Calls of Add, parted by semicolons.
		want object.Form
	}{
		{"1 2 3 4", object.Integers},
		{"1 2 3 4; 5", object.Linked},
		{"1 1 1 1 1", object.Linked},
		{"1 2; a", object.Packed},
		{"1 2 3; a", object.Linked},
		{"123456; a", object.Linked},
		{"a b c; c", object.Packed},
		{"a b c; 1", object.Linked},
		{"a; a a a a", object.Linked},
		{"abcde", object.Packed},
		{"abcdef", object.Linked},
	} {
		s := newSet(t, &object.Env{Arena: arenatest.New(t), Limits: object.Limits{SetIntegers: 4, SetEntries: 3, SetValue: 5}})
		for call := range strings.SplitSeq(test.adds, ";") {
			s.Add(bytes.Fields([]byte(call))...)
		}
		if s.Form() != test.want {
			t.Errorf("%s: form %d, want %d", test.adds, s.Form(), test.want)
		}
	}
}
