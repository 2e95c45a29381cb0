package keyspace

import (
	"errors"
	"time"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/table"
)

// In a cluster a key's position is its slot and then 32 bits of its hash. A
// slot is thus one range of positions, and lies in the same shard whatever the
// secret. What is in this file is only for such a keyspace.

// NewBySlot returns a keyspace for a member of a cluster. It has one database,
// in the order of slots.
func NewBySlot(limits object.Limits, clock func() time.Time) (*Keyspace, error) {
	ks, err := New(Arrivals+1, limits, clock)
	if err == nil {
		ks.bySlot, ks.visible = true, Arrivals
	}
	return ks, err
}

// BySlot reports whether the keyspace is in the order of slots.
func (ks *Keyspace) BySlot() bool { return ks.bySlot }

// SlotStart returns the first position of a slot, and End for slot.Count.
func SlotStart(s slot.Slot) Position { return Position(s) << table.SlotShift }

// Slot returns the slot that p, which is less than End, lies in.
func (p Position) Slot() slot.Slot { return slot.Slot(p >> table.SlotShift) }

// ShardsOf returns the shards that hold the keys of r.
func ShardsOf(r slot.Range) Shards {
	return AllShards << SlotStart(r.First).shard() & (AllShards >> (shardCount - 1 - SlotStart(r.Last).shard()))
}

// ExpectedSlot returns the slot of the key that was announced after i others.
func (tx *Tx) ExpectedSlot(i int) slot.Slot { return tx.expected[i].pos.Slot() }

// SlotOf returns the slot of any key. If that is the next one expected, it costs no hashing.
func (tx *Tx) SlotOf(key []byte) slot.Slot {
	if i := tx.next; i < len(tx.expected) && sameSlice(tx.expected[i].key, key) {
		return tx.ExpectedSlot(i)
	}
	return slot.Of(key)
}

// CountSlots counts the selected database's keys in r, as [Tx.Census] does. If
// the transaction holds no lock it takes them, and may fail as Lock does.
func (tx *Tx) CountSlots(r slot.Range) (keys int, err error) {
	err = tx.step(ShardsOf(r), func() {
		for s := r.First; s <= r.Last; s++ {
			keys += tx.db.slotLen(s)
		}
	})
	return keys, err
}

func (db *database) slotLen(s slot.Slot) int {
	start := SlotStart(s)
	return db[start.shard()].keys.ShelfLen(start.local().Shelf())
}

// SlotKeys visits up to limit keys of a slot, in the order of their positions.
// It locks as [Tx.Scan] does.
func (tx *Tx) SlotKeys(s slot.Slot, limit int, visit func(key []byte)) error {
	_, err := tx.walk(SlotStart(s), SlotStart(s+1), nil, limit, func(r object.Record) bool {
		if limit > 0 && !Gone(r, tx.Now()) {
			visit(r.Entry.Name())
			limit--
		}
		return limit > 0
	})
	return err
}

var errSecretInUse = errors.New("the hash secret cannot change while there are keys")

// Secret returns the secret of the hash.
func (ks *Keyspace) Secret() uint64 { return ks.secret.Load() }

// SetSecret changes the secret of the hash, which fails if there are keys. It
// needs the turn and every shard. Other transactions are outdated until they call Refresh.
func (tx *Tx) SetSecret(secret uint64) error {
	if tx.hold(AllShards); secret == tx.ks.Secret() {
		return nil
	}
	for db := range tx.ks.databases {
		if tx.Census(db).Keys > 0 {
			return errSecretInUse
		}
	}
	tx.ks.secret.Store(secret)
	tx.ks.standing.Add(uint32(oneEra))
	tx.env.Hasher.Secret, tx.era = secret, tx.era+oneEra
	return nil
}

// slotCensus counts the keys in each slot of a database. It needs every shard.
func (db *database) slotCensus() []int {
	counts := make([]int, slot.Count)
	for s := range counts {
		counts[s] = db.slotLen(slot.Slot(s))
	}
	return counts
}
