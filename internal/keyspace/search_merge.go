package keyspace

import (
	"bytes"
	"container/heap"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/catalog"
)

// A merge reads the indexes of a database's shards as one. It needs them all held.
type merge struct {
	arena   *arena.Arena
	reverse bool
	runs    [shardCount]run
	// heap has the runs that are not empty, the one with the next key first.
	heap []*run
}

// A run is the ranks from..to of one index.
type run struct {
	keys     *catalog.Catalog
	from, to int
	head     []byte
}

func (r *run) len() int { return r.to - r.from }

// open makes m the keys of db that have the prefix.
func (m *merge) open(db *database, prefix *catalog.Prefix) {
	for shard := range m.runs {
		r := &m.runs[shard]
		r.keys = &db[shard].keys
		r.from, r.to = r.keys.Span(m.arena, prefix)
	}
}

func (m *merge) len() (n int) {
	for i := range m.runs {
		n += m.runs[i].len()
	}
	return n
}

// key returns the key that comes after i others in r.
func (m *merge) key(r *run, i int) []byte {
	if m.reverse {
		return r.keys.At(m.arena, r.to-1-i).Name()
	}
	return r.keys.At(m.arena, r.from+i).Name()
}

// drop takes n keys off the start of r.
func (m *merge) drop(r *run, n int) {
	if m.reverse {
		r.to -= n
	} else {
		r.from += n
	}
}

// countThrough returns how many keys of each run come no later than key, and their sum.
func (m *merge) countThrough(key []byte) (counts [shardCount]int, sum int) {
	if !m.reverse {
		key = append(key[:len(key):len(key)], 0) // The least name above it.
	}
	for i := range m.runs {
		r := &m.runs[i]
		if r.len() == 0 {
			continue
		}
		if counts[i] = min(max(r.keys.Rank(m.arena, key)-r.from, 0), r.len()); m.reverse {
			counts[i] = r.len() - counts[i]
		}
		sum += counts[i]
	}
	return counts, sum
}

// dropThrough drops the keys that come no later than key.
func (m *merge) dropThrough(key []byte) {
	counts, _ := m.countThrough(key)
	for i, n := range counts {
		m.drop(&m.runs[i], n)
	}
}

// leap drops nearly n keys without reading them, and returns how many are left
// to drop. It searches for the key in that place by interpolation, which takes
// few rounds because each shard has a fair sample of the keys.
func (m *merge) leap(n int) (left int) {
	// The key lies among the first reach[i] of the runs.
	var reach [shardCount]int
	for i := range reach {
		reach[i] = m.runs[i].len()
	}
	for round := 0; n > 2*shardCount; round++ {
		widest, total := 0, 0
		for i := range reach {
			if total += reach[i]; reach[i] > reach[widest] {
				widest = i
			}
		}
		guess := reach[widest] / 2 // Halving now and then bounds the worst case.
		if round%4 != 3 {
			guess = min(int(float64(reach[widest])*float64(n)/float64(total+1)), reach[widest]-1)
		}
		if total == 0 {
			break
		}
		counts, sum := m.countThrough(m.key(&m.runs[widest], guess))
		if sum > n {
			reach = counts
			reach[widest]--
			continue
		}
		for i, count := range counts {
			m.drop(&m.runs[i], count)
			reach[i] -= count
		}
		n -= sum
	}
	return n
}

// start prepares for calls of next.
func (m *merge) start() {
	m.heap = make([]*run, 0, shardCount)
	for i := range m.runs {
		if r := &m.runs[i]; r.len() > 0 {
			r.head, m.heap = m.key(r, 0), append(m.heap, r)
		}
	}
	heap.Init(m)
}

// next drops the first key, and returns it. The heap must not be empty.
func (m *merge) next() []byte {
	r := m.heap[0]
	key := r.head
	if m.drop(r, 1); r.len() == 0 {
		heap.Pop(m)
	} else {
		r.head = m.key(r, 0)
		heap.Fix(m, 0)
	}
	return key
}

// These make a merge a [heap.Interface].

func (m *merge) Len() int      { return len(m.heap) }
func (m *merge) Swap(i, j int) { m.heap[i], m.heap[j] = m.heap[j], m.heap[i] }
func (m *merge) Push(r any)    { m.heap = append(m.heap, r.(*run)) }

func (m *merge) Less(i, j int) bool {
	return bytes.Compare(m.heap[i].head, m.heap[j].head) < 0 != m.reverse
}

func (m *merge) Pop() any {
	r := m.heap[len(m.heap)-1]
	m.heap = m.heap[:len(m.heap)-1]
	return r
}
