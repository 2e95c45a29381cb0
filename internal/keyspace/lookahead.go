package keyspace

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/table"
	"github.com/riffledb/riffle/internal/types/dict"
)

// lookahead is the keys that coming commands will use. Knowing them lets a Tx
// hash each key once, and wait for the cache misses of many together.
type lookahead struct {
	expected []expectation
	// next is the expectation that the running command should reach next.
	next int
	// warmed is the first expectation that has not been prefetched.
	warmed int
	// begun holds the expectations from warmed on whose slots are on their way.
	begun table.Batch
	// deepUpTo is past the last expectation that is deep.
	deepUpTo int
}

type expectation struct {
	key  []byte
	pos  Position
	hint table.Hint
	// member is the first field or member that will be sought, if deep is set.
	member *[]byte
	deep   bool
	// contents is a guess at where a packed collection lies.
	contents arena.Ref
	reach    int32
}

// Expect announces a key that a coming command will use, and returns its shard.
func (tx *Tx) Expect(key []byte) Shards {
	if n := len(tx.expected); n == cap(tx.expected) {
		tx.expected = append(make([]expectation, 0, 2*n+1), tx.expected...) // Less garbage than append's small steps.
	}
	// Filling the element in place avoids a copy that would stall on these stores.
	tx.expected = append(tx.expected, expectation{})
	e := &tx.expected[len(tx.expected)-1]
	e.key, e.pos = key, tx.position(key)
	if n := tx.begun.Len(); n < table.BatchSize && tx.warmed+n == len(tx.expected)-1 {
		tx.begin(e.pos)
	}
	return 1 << e.pos.shard()
}

func (tx *Tx) begin(pos Position) { tx.begun.Add(tx.db[pos.shard()].keys.Locate(pos.local())) }

// ExpectContents adds that the command will look inside the last expected
// key, for member if that is not nil.
func (tx *Tx) ExpectContents(member *[]byte) {
	last := &tx.expected[len(tx.expected)-1]
	last.deep, last.member, tx.deepUpTo = true, member, len(tx.expected)
}

// Expected returns the number of keys announced so far.
func (tx *Tx) Expected() int { return len(tx.expected) }

// Forget withdraws all but the first n announced keys.
func (tx *Tx) Forget(n int) {
	tx.expected, tx.next, tx.warmed, tx.deepUpTo = tx.expected[:n], n, min(tx.warmed, n), min(tx.deepUpTo, n)
	tx.begun.Reset()
}

// Focus says that the command about to run was announced from expectation i on.
func (tx *Tx) Focus(i int) {
	if tx.next = i; i >= tx.warmed && i < len(tx.expected) {
		tx.warm()
	}
}

// Prefetch starts loading every expected key that is not on its way yet.
func (tx *Tx) Prefetch() {
	for tx.warmed < len(tx.expected) {
		tx.Focus(tx.warmed)
	}
}

func (tx *Tx) position(key []byte) Position { return Position(tx.env.Order().Sum(key)) % End }

// locate returns the position of key, and makes sure that its shard is held.
func (tx *Tx) locate(key []byte) (pos Position, hint table.Hint) {
	if i := tx.next; i < len(tx.expected) && sameSlice(tx.expected[i].key, key) {
		tx.Focus(i)
		pos, hint, tx.next = tx.expected[i].pos, tx.expected[i].hint, i+1
		if i += contentsAhead; i < len(tx.expected) && tx.expected[i].contents != 0 {
			tx.expected[i].prefetchContents()
		}
	} else if i > 0 && sameSlice(tx.expected[i-1].key, key) {
		pos, hint = tx.expected[i-1].pos, tx.expected[i-1].hint
	} else {
		pos = tx.position(key)
	}
	tx.hold(1 << pos.shard())
	return pos, hint
}

func sameSlice(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// warm prefetches for the next batch of expectations. It holds no lock.
func (tx *Tx) warm() {
	if tx.next != tx.warmed {
		tx.begun.Reset()
	}
	tx.warmed = min(tx.next+table.BatchSize, len(tx.expected))
	coming := tx.expected[tx.next:tx.warmed]
	for i := tx.begun.Len(); i < len(coming); i++ {
		tx.begin(coming[i].pos)
	}
	records := tx.begun.Load()
	for i := range coming {
		coming[i].hint = tx.begun.Hint(i)
	}
	if tx.next < tx.deepUpTo {
		tx.warmContents(coming, records)
	}
}

const (
	// packedReach is how much of a packed collection is prefetched. The processor
	// follows a longer read by itself.
	packedReach = 20 * arena.CacheLine
	// contentsAhead is how many keys early that happens. For a whole batch at
	// once, the processor would drop most of the requests.
	contentsAhead = 2
)

func (e *expectation) prefetchContents() { arena.PrefetchRange(e.contents, int(e.reach)) }

func (tx *Tx) warmContents(coming []expectation, guesses []arena.Ref) {
	for i, guess := range guesses {
		r := object.Guess(guess)
		switch {
		case !coming[i].deep || !r.Exists():
		case r.Form() != object.Linked:
			coming[i].contents, coming[i].reach = arena.RefOf(r.Value()), int32(min(len(r.Value()), packedReach))
			if i < contentsAhead {
				coming[i].prefetchContents()
			}
		case coming[i].member != nil && r.Type() != object.List && r.Type() != object.Stream:
			dict.Anticipate(&tx.env, r, *coming[i].member)
		}
	}
	tx.env.Batch.Load()
}
