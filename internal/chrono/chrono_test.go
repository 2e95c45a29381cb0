package chrono

import (
	"testing"
	"time"
)

func TestAgreesWithTheClock(t *testing.T) {
	outside, start, inside := time.Now(), Start(), time.Now()
	time.Sleep(20 * time.Millisecond)
	least, got, most := time.Since(inside), Since(start), time.Since(outside)
	if got < least-least/50 || got > most+most/50 {
		t.Errorf("measured %v, but the clock says from %v to %v", got, least, most)
	}
}

func BenchmarkStartAndSince(b *testing.B) {
	for b.Loop() {
		Since(Start())
	}
}
