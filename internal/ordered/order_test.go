package ordered

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/riffledb/riffle/internal/entry"
)

var byNumericName = ByStoredKey(func(e entry.Entry) uint64 {
	n, _ := strconv.Atoi(string(e.Name()))
	return uint64(n)
})

func TestStoredKeysSortAndTakeLittleRoom(t *testing.T) {
	const n = 20_000
	m, random := newModel(t), rand.New(rand.NewPCG(1, 2))
	m.tree = New(byNumericName)
	for _, key := range random.Perm(n) {
		added := member{uint64(key), strconv.Itoa(key), m.newEntry(strconv.Itoa(key))}
		m.tree.Insert(m.arena, added.key, added.entry)
		m.members = append(m.members, added)
	}
	slices.SortFunc(m.members, compareMembers)
	if each := float64(m.overhead()) / n; each > 7 {
		t.Errorf("an element takes %.1f bytes", each)
	}
	for len(m.members) > 0 {
		m.checkWalk(0, len(m.members), false)
		m.checkShape(m.tree.root, int(m.tree.height), 1)
		for range 50 {
			m.checkRank(member{key: random.Uint64N(n)})
		}
		m.removeIf(func() bool { return random.IntN(2) == 0 })
	}
	if m.used() != 0 || m.tree.Order() != byNumericName {
		t.Errorf("an emptied tree has %d bytes and order %d", m.used(), m.tree.Order())
	}
}
