package command

import (
	"sync"
	"time"
)

// The things that a tally counts.
const (
	commands = iota
	errorReplies
	connections
	rejected
	queryLimitDrops
	outputLimitDrops
	evictedClients
	bytesIn
	bytesOut
	// These are in the order of [SyncOutcome].
	fullSyncs
	partialSyncs
	refusedPartialSyncs
	counterCount
)

// A tally is counted by one goroutine, without synchronisation.
type tally [counterCount]int64

// counters are the totals of the workers' tallies.
type counters struct {
	mu     sync.Mutex
	totals tally
	// samples are recent totals, oldest first, from which rates are taken.
	samples    [16]sample
	peakMemory int64
}

type sample struct {
	at     time.Time
	totals tally
}

// add moves t into the totals.
func (c *counters) add(t *tally) {
	c.mu.Lock()
	for i, n := range t {
		c.totals[i] += n
	}
	c.mu.Unlock()
	*t = tally{}
}

func (c *counters) sample(now time.Time, memory int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	copy(c.samples[:], c.samples[1:])
	c.samples[len(c.samples)-1] = sample{now, c.totals}
	c.peakMemory = max(c.peakMemory, memory)
}

// read returns the totals, and how fast each has been rising per second.
func (c *counters) read() (totals, rates tally) {
	c.mu.Lock()
	defer c.mu.Unlock()
	newest := c.samples[len(c.samples)-1]
	for _, oldest := range c.samples {
		if elapsed := newest.at.Sub(oldest.at); !oldest.at.IsZero() && elapsed > 0 {
			for i := range rates {
				rates[i] = int64(float64(newest.totals[i]-oldest.totals[i]) / elapsed.Seconds())
			}
			break
		}
	}
	return c.totals, rates
}

// peak returns the most memory that has been seen in use, this much included.
func (c *counters) peak(memory int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.peakMemory = max(c.peakMemory, memory)
	return c.peakMemory
}

func (c *counters) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.totals, c.peakMemory = tally{}, 0
	clear(c.samples[:])
}
