package zset

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/riffledb/riffle/internal/entry"
)

const largeSize, nameSize = 1_000_000, 16

// A nameList holds names of equal length end to end, in a random order.
type nameList []byte

func newNameList(n int) (names nameList) {
	for _, i := range rand.Perm(n) {
		names = fmt.Appendf(names, "member:%09d", i)
	}
	return names
}

func (l nameList) at(i int) []byte { return l[i*nameSize%len(l):][:nameSize] }

// populate returns a set of n members, and their names in an order unlike that of its blocks.
func populate(b *testing.B, n int, score func() float64) (ZSet, nameList) {
	env, heap := newEnv(b)
	z, names := newSet(env), newNameList(n)
	for i := range n {
		z.Set(names.at(i), score())
	}
	env.Arena.Publish()
	b.Cleanup(func() {
		env.Arena.Publish()
		b.ReportMetric(float64(heap.Used())/float64(n), "B/member")
		z.Clear()
	})
	return z, newNameList(n)
}

func randomScore() float64 { return float64(rand.IntN(largeSize)) }

func BenchmarkUpdate(b *testing.B) {
	for _, n := range []int{100, 1000, largeSize} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			z, names := populate(b, n, randomScore)
			for i := 0; b.Loop(); i++ {
				z.Set(names.at(i), randomScore())
			}
		})
	}
}

func BenchmarkWalk20(b *testing.B) {
	z, _ := populate(b, largeSize, randomScore)
	sum := 0.0
	for b.Loop() {
		from := rand.IntN(largeSize - 20)
		z.Walk(Span{from, from + 20}, false, func(e entry.Entry) bool {
			sum += Score(e)
			return true
		})
	}
}

func BenchmarkRank(b *testing.B) {
	for name, score := range map[string]func() float64{"random": randomScore, "equal": func() float64 { return 0 }} {
		b.Run(name, func(b *testing.B) {
			z, names := populate(b, largeSize, score)
			for i := 0; b.Loop(); i++ {
				z.Rank(z.Dict().Find(names.at(i)), false)
			}
		})
	}
}
