package keyspace

import (
	"math"
	"math/rand/v2"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/table"
)

const (
	// shortlistLen victims are chosen together, from Samples times as many keys.
	// The worst fifth of 160 keys is much nearer the true worst than the worst of five is.
	shortlistLen = 32
	// samplesPerHold is the number of keys that an average shard gives at once.
	samplesPerHold = 64
	// If fewer than one key in scarce has a deadline, the timetable finds them
	// sooner than chance would.
	scarce = 16
	// keptKey is the longest key whose buffer is kept for another.
	keptKey = 1 << 10
)

// A candidate is a key that may be evicted, as it was when it was nominated.
type candidate struct {
	key       []byte
	db, shard int
	usage     object.Usage
	deadline  object.Deadline
}

// A shortlist is the keys that are least worth keeping among some samples.
type shortlist struct {
	candidates *[shortlistLen]candidate
	// ranks has each candidate's worth above its index, greatest first.
	ranks []uint64
	seen  int
	// patient means that busy shards are waited for, since the others had nothing.
	patient bool
	// typical is a running mean of the number of eligible keys in a shard.
	typical float64
}

func (l *shortlist) empty() bool { return len(l.ranks) == 0 }

// take returns the candidate of least worth.
func (l *shortlist) take() *candidate {
	last := len(l.ranks) - 1
	c := &l.candidates[l.ranks[last]%shortlistLen]
	l.ranks = l.ranks[:last]
	return c
}

// offer returns the place for a candidate of the given worth, or nil if it is worth too much.
func (l *shortlist) offer(worth uint64) *candidate {
	l.seen++
	rank, ranks := worth*shortlistLen, l.ranks
	i := len(ranks)
	if i < shortlistLen {
		rank, ranks = rank+uint64(i), append(ranks, 0)
		for ; i > 0 && ranks[i-1] < rank; i-- {
			ranks[i] = ranks[i-1]
		}
	} else if rank += ranks[0] % shortlistLen; rank < ranks[0] {
		for i = 0; i+1 < len(ranks) && ranks[i+1] > rank; i++ {
			ranks[i] = ranks[i+1]
		}
	} else {
		return nil
	}
	ranks[i], l.ranks = rank, ranks
	return &l.candidates[rank%shortlistLen]
}

// nominate fills the empty shortlist, and reports false if no key is eligible.
func (tx *Tx) nominate() bool {
	l, samples := &tx.evictor.shortlist, tx.budget.Samples
	if l.candidates == nil {
		l.candidates = new([shortlistLen]candidate)
	}
	if tx.budget.Victims == AtRandom {
		samples = 1
	}
	l.seen, l.patient = 0, false
	if tx.ks.bySlot {
		tx.sampleUnevenShards(samples * shortlistLen)
	}
	if missed := l.empty() && tx.sampleShards(samples*shortlistLen); missed && l.empty() {
		l.patient = true
		tx.sampleShards(samples * shortlistLen)
	}
	// Where there are few keys, the list must not reach the best of them.
	if extra := len(l.ranks) - max(l.seen/samples, 1); extra > 0 {
		l.ranks = l.ranks[:copy(l.ranks, l.ranks[extra:])]
	}
	if exhausted := &tx.ks.purse.exhausted; exhausted.Load() != l.empty() {
		exhausted.Store(l.empty())
	}
	return !l.empty()
}

// sampleShards goes through the shards until it has seen enough keys, and
// reports whether it passed over any that were busy.
func (tx *Tx) sampleShards(enough int) (missed bool) {
	l := &tx.evictor.shortlist
	first, step := rand.IntN(shardCount), rand.IntN(shardCount)|1
	for i := 0; i < shardCount && l.seen < enough; i++ {
		if shard := (first + i*step) % shardCount; tx.lockVictims(shard, l.patient) {
			tx.sampleShard(shard)
			tx.Unlock()
		} else {
			missed = true
		}
	}
	return missed
}

// sampleUnevenShards is for the order of slots, where one shard may have nearly
// all the keys. Small shards are seldom visited, but then give more of theirs,
// so that each key has the same chance.
func (tx *Tx) sampleUnevenShards(enough int) {
	const rounds, holds = 8, 8
	var sizes [shardCount]int
	total := 0
	for shard := range sizes {
		sizes[shard] = tx.eligibleIn(shard) // Without the lock, a guess.
		total += sizes[shard]
	}
	chance := float64(enough) / float64(max(total, 1))
	for round := 0; round < rounds && tx.evictor.seen < min(enough, total)*3/4; round++ {
		for shard, size := range sizes {
			visits := min(chance*float64(size)/float64(max(min(size, enough/holds), 1)), 1)
			if rand.Float64() < visits && tx.lockVictims(shard, false) {
				tx.sampleParts(shard, chance/visits)
				tx.Unlock()
			}
		}
	}
}

// sampleShard gives each eligible key the same chance, whatever the sizes of its
// database and its shard. Otherwise nothing would keep those sizes in proportion.
func (tx *Tx) sampleShard(shard int) {
	l, total := &tx.evictor.shortlist, tx.eligibleIn(shard)
	if total == 0 {
		return
	}
	l.typical += (float64(total) - l.typical) / 8
	l.typical = min(max(l.typical, float64(total)/2), float64(total)*2)
	tx.sampleParts(shard, samplesPerHold/l.typical)
}

func (tx *Tx) eligibleIn(shard int) (keys int) {
	if tx.ks.isFrozen(shard) {
		return 0
	}
	for db := range tx.Databases() {
		keys += tx.eligible(&tx.ks.databases[db][shard])
	}
	return keys
}

func (tx *Tx) sampleParts(shard int, chance float64) {
	l := &tx.evictor.shortlist
	for db := range tx.Databases() {
		p := &tx.ks.databases[db][shard]
		consider := func(e entry.Entry) { tx.consider(object.RecordAt(e), db, shard) }
		switch eligible := tx.eligible(p); {
		case eligible == 0:
		case eligible*scarce >= p.keys.Len():
			p.keys.Sample(int(chance*float64(p.keys.Len())+rand.Float64()), consider)
		default:
			tx.sampleScarce(p, l.seen+min(int(chance*float64(eligible))/4+1, eligible), consider)
		}
	}
}

func (tx *Tx) eligible(p *part) int {
	if tx.budget.Volatile {
		return int(p.deadlines.count)
	}
	return p.keys.Len()
}

// sampleScarce goes through the ranges that have deadlines, until enough keys have been seen.
func (tx *Tx) sampleScarce(p *part, enough int, consider func(entry.Entry)) {
	order := tx.env.Order()
	from := order.Position(p.keys.Random().Name())
	for end, wrapped := table.End, false; tx.evictor.seen < enough; {
		at, found := p.deadlines.next(tx.env.Arena, &p.keys, from, notDue)
		switch {
		case wrapped && (!found || at.from >= end):
			return
		case !found:
			from, wrapped = 0, true
			continue
		case !wrapped:
			end = min(end, at.from)
		}
		from, *at.due = at.to, notDue
		p.walkRange(order, at, func(r object.Record) {
			if d := r.Deadline(); d != object.Never {
				*at.due = min(*at.due, d)
				consider(r.Entry)
			}
		})
	}
}

func (tx *Tx) consider(r object.Record, db, shard int) {
	deadline := r.Deadline()
	if tx.budget.Volatile && deadline == object.Never {
		return
	}
	if c := tx.evictor.offer(tx.worth(r)); c != nil {
		if cap(c.key) > keptKey {
			c.key = nil
		}
		*c = candidate{append(c.key[:0], r.Entry.Name()...), db, shard, r.Usage(), deadline}
	}
}

// worth is least for the key that should go first.
func (tx *Tx) worth(r object.Record) uint64 {
	const most = math.MaxUint64 / shortlistLen
	now := tx.lastNow()
	if r.Expired(now) {
		return 0
	}
	switch tx.budget.Victims {
	case LeastFrequent:
		return uint64(r.Usage().Count(now, tx.budget.DecayMinutes)) + 1
	case SoonestToExpire:
		return min(uint64(r.Deadline()), most)
	case AtRandom:
		return rand.Uint64N(most)
	default:
		return most - uint64(r.Usage().Idle(now))
	}
}
