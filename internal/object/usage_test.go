package object

import (
	"testing"

	"pgregory.net/rapid"
)

func TestUsageTellsIdleTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		then := Deadline(rapid.Int64Range(1, 1<<42).Draw(t, "then"))
		check := func(u Usage, idle, slack int64) {
			if got := u.Idle(then + Deadline(idle)); u >= 1<<24 || got < idle || got > max(idle, 0)+slack {
				t.Fatalf("usage %#x is idle for %d ms, want %d", u, got, idle)
			}
		}
		long := rapid.Int64Range(-skew, MaxIdle).Draw(t, "long")
		short := rapid.Int64Range(-skew, FineLife.Milliseconds()-2*skew).Draw(t, "short")
		check(UsedAt(then), long, 1000)
		check(UsedFinelyAt(then), short, fineTick)
		if short > skew && long > short {
			check(UsedFinelyAt(then).Coarsened(then+Deadline(short)), long, 1000)
		}
	})
}

func TestCountsDecay(t *testing.T) {
	const minute, then = 60_000, Deadline(1<<16-2) * 60_000 // The minutes are about to wrap around.
	for _, c := range []struct {
		minutes Deadline
		decay   int
		want    uint8
	}{{0, 1, 10}, {-1, 1, 10}, {3, 1, 7}, {3, 2, 9}, {300, 1, 0}, {300, 0, 10}} {
		if got := Counted(10, then).Count(then+c.minutes*minute, c.decay); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
