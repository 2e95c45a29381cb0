package ordered

import (
	"math/rand/v2"
	"testing"

	"github.com/riffledb/riffle/internal/entry"
)

func TestFilledTreeIsSound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, mergeWidth, mergeWidth + 1, mergeWidth * mergeWidth, mergeWidth*mergeWidth + 1} {
		m := newModel(t)
		for i := range n {
			m.members = append(m.members, m.newMember(uint64(i)))
		}
		m.tree.Fill(m.arena, n, func(i int) (uint64, entry.Entry) { return m.members[i].key, m.members[i].entry })
		m.check(random)
		m.insert(n, func() uint64 { return random.Uint64N(uint64(n)) })
		m.check(random)
		m.removeRange(0, 2*n)
		m.check(random)
	}
}
