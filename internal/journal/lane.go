package journal

import (
	"math"
	"runtime"
	"sync"

	"golang.org/x/sys/cpu"

	"github.com/riffledb/riffle/internal/process"
)

const (
	// mostLanes bounds what a flush has to lock and merge.
	mostLanes = 16
	// longestInLane is where copying an entry once more costs more than a lane saves.
	longestInLane = 16 << 10
	// keptInLane is the largest buffer that a lane reuses.
	keptInLane = 1 << 20
)

// A Writer appends entries that need to follow only some of the others. The
// zero value is ready, for one goroutine at a time.
type Writer struct {
	// Stamp is a logical clock. The next entry comes after every one whose writer
	// was left with this stamp or a lower one. Raise it to follow another writer.
	Stamp uint64
	lane  int
}

// A lane takes the entries of one writer, unless there are too many writers, so
// that cores append without sharing a lock or a cache line.
//
// Invariant: all lanes are emptied at one instant, so no record holds an entry
// without those that were appended before it.
type lane struct {
	mu    sync.Mutex
	owner *Writer // Nil while the lane is empty.
	stamp uint64  // Of the newest entry.
	// base is the journal's mark as of when the lanes were last emptied.
	base Mark
	// published is how many of the bytes the journal's count includes.
	published int
	filling   run
	// taken is guarded by the lock of all that is pending instead.
	taken run
	_     cpu.CacheLinePad
}

// A run is entries with rising stamps.
type run struct {
	bytes   []byte
	entries []stamped
}

type stamped struct {
	stamp uint64
	size  int
}

func newLanes() []lane { return make([]lane, min(runtime.GOMAXPROCS(0), mostLanes)) }

// AppendAs is like Append, but quicker among several cores. Within one record,
// entries are in the order of their stamps, and they may share a mark.
func (j *Journal) AppendAs(w *Writer, entry []byte) Mark {
	if len(entry) == 0 || len(entry) > longestInLane {
		return j.Append(entry)
	}
	p := &j.pending
	l := p.lockLane(w)
	l.stamp = max(l.stamp, w.Stamp) + 1
	w.Stamp = l.stamp
	r := &l.filling
	r.bytes = append(r.bytes, entry...)
	r.entries = append(r.entries, stamped{l.stamp, len(entry)})
	if unpublished := len(r.bytes) - l.published; l.published == 0 || unpublished >= publishStep {
		p.published.Add(uint64(unpublished))
		l.published = len(r.bytes)
	}
	mark := l.base + 1
	l.mu.Unlock()
	return mark
}

// lockLane returns a lane that no other writer is using, if there is one.
func (p *pending) lockLane(w *Writer) *lane {
	for left := len(p.lanes); ; left-- {
		if w.lane >= len(p.lanes) {
			w.lane = 0
		}
		l := &p.lanes[w.lane]
		if process.Seize(&l.mu); l.owner == w {
			return l
		}
		if l.owner == nil || left == 0 {
			l.owner = w
			return l
		}
		l.mu.Unlock()
		w.lane++
	}
}

// gather moves the lanes' entries to the open record, and raises the mark by
// their size and by extra. The caller holds p.mu.
func (p *pending) gather(extra Mark) {
	p.mark += extra
	for i := range p.lanes {
		process.Seize(&p.lanes[i].mu)
		p.mark += Mark(len(p.lanes[i].filling.bytes))
	}
	p.published.Store(uint64(p.mark))
	runs := make([]run, 0, mostLanes)
	for i := range p.lanes {
		l := &p.lanes[i]
		if l.owner != nil {
			runs = append(runs, l.take())
		}
		l.base = p.mark
		l.mu.Unlock()
	}
	p.open = appendMerged(p.open, runs)
}

// take empties the lane. What it returns is valid until the next call.
func (l *lane) take() run {
	taken := l.filling
	l.filling, l.taken = run{l.taken.bytes[:0], l.taken.entries[:0]}, run{}
	if cap(taken.bytes) <= keptInLane {
		l.taken = taken
	}
	l.owner, l.published = nil, 0
	return taken
}

// appendMerged appends the entries of runs, none of which is empty, in the order of their stamps.
func appendMerged(b []byte, runs []run) []byte {
	for len(runs) > 1 {
		first, next := earliest(runs)
		r, count, size := &runs[first], 0, 0
		for ; count < len(r.entries) && r.entries[count].stamp <= next; count++ {
			size += r.entries[count].size
		}
		b = append(b, r.bytes[:size]...)
		if r.bytes, r.entries = r.bytes[size:], r.entries[count:]; len(r.entries) == 0 {
			*r, runs = runs[len(runs)-1], runs[:len(runs)-1]
		}
	}
	for _, last := range runs {
		b = append(b, last.bytes...)
	}
	return b
}

// earliest returns which run starts first, and the stamp at which the next does.
func earliest(runs []run) (first int, next uint64) {
	next = math.MaxUint64
	for i := 1; i < len(runs); i++ {
		stamp, least := runs[i].entries[0].stamp, runs[first].entries[0].stamp
		if next = min(next, max(stamp, least)); stamp < least {
			first = i
		}
	}
	return first, next
}
