// Package histogram keeps a distribution of durations in a fixed space.
package histogram

import (
	"math"
	"math/bits"
	"time"
)

const (
	// Each power of two is cut into steps, which bounds the error at 1/steps.
	stepBits = 5
	steps    = 1 << stepBits
	// longest is about 18 minutes. Longer durations count as this.
	longestBits = 40
	longest     = 1<<longestBits - 1
)

// A Histogram counts durations, each rounded up by at most 3.2%. The zero value is empty.
type Histogram struct {
	total   int64
	buckets [(longestBits - stepBits + 1) * steps]int64
}

func bucketOf(d time.Duration) int {
	n := uint64(min(max(d, 0), longest))
	shift := max(bits.Len64(n)-stepBits-1, 0)
	return shift*steps + int(n>>shift)
}

// topOf returns the longest duration in a bucket.
func topOf(bucket int) time.Duration {
	shift := max(bucket/steps-1, 0)
	return time.Duration(bucket-shift*steps+1)<<shift - 1
}

// Add counts d, n times.
func (h *Histogram) Add(d time.Duration, n int64) {
	h.buckets[bucketOf(d)] += n
	h.total += n
}

// Total returns the number of durations counted.
func (h *Histogram) Total() int64 { return h.total }

// Percentile returns the least duration that p percent do not exceed.
func (h *Histogram) Percentile(p float64) time.Duration {
	wanted := max(int64(math.Ceil(p/100*float64(h.total))), 1)
	for bucket, n := range h.buckets {
		if wanted -= n; wanted <= 0 {
			return topOf(bucket)
		}
	}
	return 0
}

// Below counts the durations that are less than limit, a power of two.
func (h *Histogram) Below(limit time.Duration) (count int64) {
	if limit > longest {
		return h.total
	}
	for _, n := range h.buckets[:bucketOf(limit)] {
		count += n
	}
	return count
}
