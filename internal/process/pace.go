package process

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// workBetweenRests is short enough that the system seldom interrupts a step,
	// and long enough that changing threads costs little.
	workBetweenRests = 300 * time.Microsecond
	// longestRest applies where a step was long, perhaps because it waited for a disk.
	longestRest = time.Millisecond
	// restsPerPoll rests come to under 3 ms of work.
	restsPerPoll = 8
)

// rests counts those of every Pace.
var rests atomic.Uint64

// A Pace lets clients have the core between the steps of long work. It is for one
// goroutine at a time. The zero value is due to rest.
type Pace struct {
	rested time.Time
	// count is what rests was at the last one.
	count uint64
}

// NewPace returns a pace that has just rested.
func NewPace() Pace { return Pace{rested: time.Now()} }

// Due reports whether the work has gone on for long enough to rest.
func (p *Pace) Due() bool { return time.Since(p.rested) >= workBetweenRests }

// Rest stands aside if that is due. The caller should hold no shard.
func (p *Pace) Rest() {
	if !p.Due() {
		return
	}
	count := rests.Add(1)
	if others := p.count > 0 && count > p.count+1; others && count%restsPerPoll == 0 {
		// Several tasks may have every processor between them, and Go looks at the
		// network only from one that is idle, or after 10 ms.
		time.Sleep(longestRest)
	} else {
		shareCore(min(time.Since(p.rested), longestRest))
	}
	p.rested, p.count = time.Now(), count
}

// shareCore pauses. The system favours a thread that sleeps, so with brief pauses
// alone, work would take most of a core from a busy event loop. If waking has
// pushed another thread off the core, it therefore rests for as long as it worked.
func shareCore(worked time.Duration) {
	runtime.Gosched()
	before := preemptions()
	if Pause(); preemptions() > before {
		sleep(worked)
	}
}
