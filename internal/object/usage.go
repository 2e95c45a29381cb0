package object

import "time"

// A Usage is the 24 bits in which a record says how it has been used. They hold
// either the time of the last use or, for eviction by frequency, a count.
//
// A time is in whole seconds, and wraps around after 182 days. But a busy cache
// turns over in seconds, and could then not tell its keys apart; so the top
// sixteenth of the values is a fine clock, which wraps around after four hours.
// Whoever writes fine times must call [Usage.Coarsened] on them before then.
type Usage uint32

const (
	finePeriod   = 1 << 20
	coarsePeriod = 1<<24 - finePeriod
	fineTick     = 16 // Milliseconds.

	// FineLife is how long a fine time stays readable.
	FineLife = finePeriod * fineTick * time.Millisecond
	// skew is how far, in milliseconds, another worker's clock may be ahead.
	skew = 60_000
	// MaxIdle is the longest time, in milliseconds, that a Usage can tell.
	MaxIdle = coarsePeriod*1000 - skew - 1000
)

// UsedAt returns the usage that stands for a time, to the second.
func UsedAt(t Deadline) Usage { return Usage((t/1000%coarsePeriod + coarsePeriod) % coarsePeriod) }

// UsedFinelyAt is like UsedAt, to a sixtieth of a second.
func UsedFinelyAt(t Deadline) Usage { return coarsePeriod + Usage(t/fineTick%finePeriod) }

// Idle returns the milliseconds from the time that u stands for until now.
func (u Usage) Idle(now Deadline) int64 {
	var idle int64
	if ahead := now + skew; u < coarsePeriod {
		idle = int64((UsedAt(ahead)+coarsePeriod-u)%coarsePeriod)*1000 + int64(ahead%1000)
	} else {
		idle = int64((UsedFinelyAt(ahead)-u)%finePeriod)*fineTick + int64(ahead%fineTick)
	}
	return max(idle-skew, 0)
}

// Coarsened returns the same time to the second, unless it is very recent.
func (u Usage) Coarsened(now Deadline) Usage {
	if idle := u.Idle(now); u >= coarsePeriod && idle > skew {
		return UsedAt(now - Deadline(idle))
	}
	return u
}

// FirstCount is the count of a new key. It is above zero so that the key can
// outlast those whose counts have decayed.
const FirstCount = 5

// Counted returns the usage that stands for a count, as of the minute of now.
func Counted(count uint8, now Deadline) Usage { return Usage(minuteOf(now))<<8 | Usage(count) }

func minuteOf(t Deadline) uint16 { return uint16(t / 60_000) }

// Count returns the count that u stands for, less one for every decay minutes
// since it was made. With a decay of zero, counts last.
func (u Usage) Count(now Deadline, decay int) uint8 {
	// One is added first, and taken off again, in case u is from a minute ahead.
	minutes := int(minuteOf(now)+1-uint16(u>>8)) - 1
	if decay == 0 || minutes < decay {
		return uint8(u)
	}
	return uint8(max(int(uint8(u))-minutes/decay, 0))
}
