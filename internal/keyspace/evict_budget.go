package keyspace

import "sync/atomic"

// A Budget says how much memory may be used, and which keys go to keep it so.
type Budget struct {
	// Limit is in bytes. Zero is none.
	Limit   int64
	Victims Victims
	// Volatile spares the keys that have no deadline.
	Volatile bool
	// Samples is the number of keys that are looked at for each that is evicted.
	Samples int
	// These have the meanings of Redis's lfu-log-factor and lfu-decay-time.
	LogFactor, DecayMinutes int
}

// Victims says which keys are evicted first.
type Victims uint8

// The choices of victims.
const (
	NoVictims Victims = iota
	LeastRecent
	LeastFrequent
	LeastRecentlyChanged
	SoonestToExpire
	AtRandom
)

// measure returns what records keep track of: LeastRecent, unless the victims need otherwise.
func (b *Budget) measure() Victims {
	if b.Victims == LeastFrequent || b.Victims == LeastRecentlyChanged {
		return b.Victims
	}
	return LeastRecent
}

// timesFinely is false where fine times would only make reads write more often.
func (b *Budget) timesFinely() bool {
	return b.Limit > 0 && (b.Victims == LeastRecent || b.Victims == LeastRecentlyChanged)
}

// A purse is what all transactions know about memory, beyond what the heap does.
type purse struct {
	budget atomic.Pointer[Budget]
	// outside is memory that counts toward the limit, but is not in the heap.
	outside atomic.Int64
	// exhausted means that the last search for victims found none.
	exhausted atomic.Bool
}

// SetBudget changes the budget, which transactions take up when they next refresh.
func (ks *Keyspace) SetBudget(b Budget) {
	if old := ks.purse.budget.Load(); old == nil || *old != b {
		ks.purse.budget.Store(&b)
		ks.purse.exhausted.Store(false)
	}
}

// RefreshBudget takes up the present budget.
func (tx *Tx) RefreshBudget() {
	if b := tx.ks.purse.budget.Load(); b != tx.budget {
		tx.budget, tx.measure = b, b.measure()
		tx.evictor = evictor{paid: tx.env.Arena.Balance()}
		tx.env.Usage = tx.newUsage()
	}
}

// SetOutside says how much memory beside the data is to count toward the limit.
func (ks *Keyspace) SetOutside(bytes int64) { ks.purse.outside.Store(bytes) }

// Outside returns what was last given to SetOutside.
func (ks *Keyspace) Outside() int64 { return ks.purse.outside.Load() }

// Charged returns the bytes that count toward the limit. Of the free room in
// slabs, only what compaction has failed to get back does: to count the rest would
// evict keys in vain, since each leaves as much more room as it frees.
func (tx *Tx) Charged() int64 {
	return tx.env.Arena.HeapUsed() + tx.ks.compaction.residue.Load() + tx.ks.purse.outside.Load()
}

// OverBudget reports whether more memory is in use than the limit allows.
func (tx *Tx) OverBudget() bool { return tx.budget.Limit > 0 && tx.Charged() > tx.budget.Limit }
