package keyspace

import (
	"math"
	"math/rand/v2"

	"github.com/riffledb/riffle/internal/object"
)

// use notes in r that a command has used it.
func (tx *Tx) use(r object.Record) {
	switch tx.measure {
	case LeastRecent:
		r.Touch(tx.env.Usage)
	case LeastFrequent:
		tx.count(r)
	}
}

// count raises the count of r, with a chance that falls as it rises, so that
// eight bits can tell a thousand uses from a million.
func (tx *Tx) count(r object.Record) {
	count := r.Usage().Count(tx.lastNow(), tx.budget.DecayMinutes)
	odds := uint64(max(int(count)-object.FirstCount, 0))*uint64(tx.budget.LogFactor) + 1
	if count < math.MaxUint8 && rand.Uint64N(odds) == 0 {
		count++
	}
	r.Touch(tx.env.Usage&^math.MaxUint8 | object.Usage(count))
}

// lastNow is the time when the clock was last read. Unlike Now, it is free.
func (tx *Tx) lastNow() object.Deadline { return object.Deadline(tx.micros / 1000) }

// newUsage returns the usage of a key that is created now.
func (tx *Tx) newUsage() object.Usage {
	switch now := tx.lastNow(); {
	case tx.CountsUses():
		return object.Counted(object.FirstCount, now)
	case tx.budget.timesFinely():
		return object.UsedFinelyAt(now)
	default:
		return object.UsedAt(now)
	}
}

// CountsUses reports whether keys have a frequency, instead of an idle time.
func (tx *Tx) CountsUses() bool { return tx.measure == LeastFrequent }

// IdleSeconds returns how long ago r was last used.
func (tx *Tx) IdleSeconds(r object.Record) int { return int(r.Usage().Idle(tx.Now()) / 1000) }

// SetIdleSeconds makes r seem to have been last used that long ago, if keys have idle times.
func (tx *Tx) SetIdleSeconds(r object.Record, idle int64) {
	if !tx.CountsUses() {
		r.Touch(object.UsedAt(tx.Now() - object.Deadline(min(idle, object.MaxIdle/1000)*1000)))
	}
}

// Frequency returns the logarithmic count of the uses of r.
func (tx *Tx) Frequency(r object.Record) int {
	return int(r.Usage().Count(tx.Now(), tx.budget.DecayMinutes))
}

// SetFrequency changes that count, if keys have one.
func (tx *Tx) SetFrequency(r object.Record, count uint8) {
	if tx.CountsUses() {
		r.Touch(object.Counted(count, tx.Now()))
	}
}
