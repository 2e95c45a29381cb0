package zset

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/set"
)

// Scores and weights are small integers, whose sums do not depend on their order.
var smallNumber = rapid.Map(rapid.IntRange(-3, 3), func(n int) float64 { return float64(n) })

func drawInput(t *rapid.T, env *object.Env) (Input, model) {
	kind := rapid.SampledFrom([]object.Type{object.ZSet, object.Set}).Draw(t, "type")
	in := Input{object.New(env, kind), smallNumber.Draw(t, "weight")}
	m := model(rapid.MapOf(rapid.StringMatching(`[1-5]|1[0-5]|abcd`), smallNumber).Draw(t, "members"))
	for _, member := range m.ranked() {
		if kind == object.Set {
			m[member] = 1
			set.Of(in.Object).Add([]byte(member))
		} else {
			Of(in.Object).Set([]byte(member), m[member])
		}
	}
	return in, m
}

func discard(o *object.Object) {
	if o.Type() == object.ZSet {
		Of(o).Clear()
		return
	}
	if o.Form() == object.Linked {
		dict.Free(o.Arena, o.Value())
	}
	o.Remove()
}

func TestCombine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, heap := newEnv(t)
		env.Limits = anyLimits.Draw(t, "limits")
		env.Limits.SetIntegers = 10
		how := Aggregate(rapid.IntRange(int(Sum), int(Tally)).Draw(t, "aggregate"))

		var inputs []Input
		var difference model
		union, seen := model{}, map[string]int{}
		for i := range rapid.IntRange(1, 4).Draw(t, "inputs") {
			in, m := drawInput(t, env)
			inputs = append(inputs, in)
			if i == 0 {
				difference = maps.Clone(m)
			}
			for member, score := range m {
				if i > 0 {
					delete(difference, member)
				}
				total, score := union[member], score*in.Weight
				if seen[member]++; seen[member] == 1 && (how == Min || how == Max) {
					total = score
				}
				union[member] = [...]float64{Sum: total + score, Min: min(total, score), Max: max(total, score), Tally: total + in.Weight}[how]
			}
		}
		intersection := maps.Clone(union)
		maps.DeleteFunc(intersection, func(member string, _ float64) bool { return seen[member] < len(inputs) })

		check := func(want model, fill func(ZSet, []Input)) {
			z := newSet(env)
			fill(z, slices.Clone(inputs))
			want.check(t, z)
			z.Pack()
			want.check(t, z)
			tooLong := slices.ContainsFunc(want.ranked(), func(member string) bool { return len(member) > env.Limits.ZSetValue })
			if packed := len(want) <= env.Limits.ZSetEntries && !tooLong; z.Dict().IsPacked() != packed {
				t.Fatalf("IsPacked is %t", !packed)
			}
			z.Clear()
		}
		check(union, func(z ZSet, inputs []Input) { z.Union(inputs, how) })
		check(intersection, func(z ZSet, inputs []Input) { z.Intersection(inputs, how) })
		check(difference, ZSet.Difference)
		for limit, want := range map[int]int{0: len(intersection), 2: min(2, len(intersection))} {
			if got := CountCommon(inputs, limit); got != want {
				t.Fatalf("CountCommon with limit %d = %d, want %d", limit, got, want)
			}
		}

		for _, in := range inputs {
			discard(in.Object)
		}
		checkNoLeak(t, env, heap)
	})
}
