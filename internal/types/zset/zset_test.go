package zset

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

func newEnv(t rapid.TB) (*object.Env, *arena.Heap) {
	heap, err := arena.NewHeap()
	if err != nil {
		t.Fatal(err)
	}
	return &object.Env{Arena: heap.NewArena(), Limits: object.Limits{ZSetEntries: 128, ZSetValue: 64}}, heap
}

func newSet(env *object.Env) ZSet { return Of(object.New(env, object.ZSet)) }

// A model maps members to their scores.
type model map[string]float64

func (m model) ranked() []string {
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int {
		return cmp.Or(cmp.Compare(m[a], m[b]), cmp.Compare(a, b))
	})
}

func membersIn(z ZSet, s Span, reverse bool) (members []string) {
	z.Walk(s, reverse, func(e entry.Entry) bool {
		members = append(members, string(e.Name()))
		return true
	})
	if reverse {
		slices.Reverse(members)
	}
	return members
}

func (m model) check(t *rapid.T, z ZSet) {
	ranked := m.ranked()
	if got := membersIn(z, z.Whole(), rapid.Bool().Draw(t, "reverse")); !slices.Equal(got, ranked) {
		t.Fatalf("members are %q, want %q", got, ranked)
	}
	if z.Dict().Exists() != (len(m) > 0) {
		t.Fatalf("Exists is %t with %d members", z.Dict().Exists(), len(m))
	}
	for rank, member := range ranked {
		at := z.Dict().Find([]byte(member))
		if Score(at.Entry) != m[member] || z.Rank(at, false) != rank {
			t.Fatalf("%q has score %v and rank %d, want %v and %d", member, Score(at.Entry), z.Rank(at, false), m[member], rank)
		}
	}
}

func (m model) checkSpan(t *rapid.T, z ZSet, s Span, reverse bool, inside func(member string) bool) {
	want := slices.DeleteFunc(m.ranked(), func(member string) bool { return !inside(member) })
	if got := membersIn(z, s, reverse); !slices.Equal(got, want) {
		t.Fatalf("the span holds %q, want %q", got, want)
	}
}

func checkNoLeak(t *rapid.T, env *object.Env, heap *arena.Heap) {
	if env.Arena.Trim(); heap.Used() != 0 {
		t.Fatalf("%d bytes leaked", heap.Used())
	}
}

var (
	anyScore = rapid.OneOf(
		rapid.Float64(),
		rapid.SampledFrom([]float64{math.Inf(-1), -1, math.Copysign(0, -1), 0, 5e-324, 1, 2, math.Inf(1)}),
	)
	anyMember = rapid.OneOf(rapid.StringMatching(`[ab]{0,3}`), rapid.StringMatching(`[a-z]{2}`), rapid.Just(strings.Repeat("x", 200)))
	anyLimits = rapid.Custom(func(t *rapid.T) object.Limits {
		limit := rapid.SampledFrom([]int{0, 3, 20, 1000})
		return object.Limits{ZSetEntries: limit.Draw(t, "entries"), ZSetValue: limit.Draw(t, "value")}
	})
)

// after reports whether an element lies after a cut, given how their values compare.
func after(order int, cutIsAfter bool) bool { return order > 0 || order == 0 && !cutIsAfter }

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, heap := newEnv(t)
		env.Limits = anyLimits.Draw(t, "limits")
		z, m, packed := newSet(env), model{}, true
		add := func(member string, score float64) {
			z.Set([]byte(member), score)
			packed = packed || len(m) == 0
			m[member] = score
			packed = packed && len(m) <= env.Limits.ZSetEntries && len(member) <= env.Limits.ZSetValue
		}
		t.Repeat(map[string]func(*rapid.T){
			"": func(t *rapid.T) {
				if m.check(t, z); len(m) > 0 && z.Dict().IsPacked() != packed {
					t.Fatalf("IsPacked is %t", !packed)
				}
			},
			"put": func(t *rapid.T) { add(anyMember.Draw(t, "member"), anyScore.Draw(t, "score")) },
			"put many": func(t *rapid.T) {
				score := anyScore.Draw(t, "score")
				for i := range rapid.IntRange(1, 150).Draw(t, "count") {
					add(strconv.Itoa(i), score+float64(i%7))
				}
			},
			"delete": func(t *rapid.T) {
				member := anyMember.Draw(t, "member")
				if at := z.Dict().Find([]byte(member)); at.Entry != 0 {
					z.Delete(at)
				}
				delete(m, member)
			},
			"delete a span": func(t *rapid.T) {
				bound := rapid.IntRange(0, len(m))
				s := z.Whole().Slice(bound.Draw(t, "offset"), bound.Draw(t, "count"), rapid.Bool().Draw(t, "reverse"))
				z.DeleteSpan(s)
				for _, member := range m.ranked()[s.From:s.To] {
					delete(m, member)
				}
			},
			"range by score": func(t *rapid.T) {
				low := ScoreCut{anyScore.Draw(t, "low"), rapid.Bool().Draw(t, "after low")}
				high := ScoreCut{anyScore.Draw(t, "high"), rapid.Bool().Draw(t, "after high")}
				m.checkSpan(t, z, z.ByScore(low, high), false, func(member string) bool {
					return after(cmp.Compare(m[member], low.Score), low.After) && !after(cmp.Compare(m[member], high.Score), high.After)
				})
			},
			"go on with a copy": func(*rapid.T) {
				if z.Dict().IsPacked() {
					return
				}
				original := z
				z = newSet(env)
				value := z.Dict().Reform(object.Linked, len(original.Dict().Value()))
				copy(value, original.Dict().Value())
				Unshare(env, value)
				original.Clear()
			},
		})
		z.Clear()
		checkNoLeak(t, env, heap)
	})
}

func TestByName(t *testing.T) {
	anyCut := rapid.Custom(func(t *rapid.T) NameCut {
		return NameCut{[]byte(anyMember.Draw(t, "name")), rapid.Bool().Draw(t, "after"), rapid.IntRange(0, 9).Draw(t, "end") == 9}
	})
	rapid.Check(t, func(t *rapid.T) {
		env, _ := newEnv(t)
		env.Limits = anyLimits.Draw(t, "limits")
		z, m := newSet(env), model{}
		step := float64(rapid.IntRange(0, 1).Draw(t, "step")) // Either way, rank order is name order.
		for i, member := range slices.Sorted(slices.Values(rapid.SliceOfDistinct(anyMember, rapid.ID).Draw(t, "members"))) {
			m[member] = step * float64(i/2)
			z.Set([]byte(member), m[member])
		}
		for range 20 {
			low, high, reverse := anyCut.Draw(t, "low"), anyCut.Draw(t, "high"), rapid.Bool().Draw(t, "reverse")
			m.checkSpan(t, z, z.ByName(low, high, reverse), reverse, func(member string) bool {
				past := func(c NameCut) bool { return !c.End && after(cmp.Compare(member, string(c.Name)), c.After) }
				return past(low) && !past(high)
			})
		}
		z.Clear()
	})
}
