package journal

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/riffledb/riffle/internal/process"
)

// A Mark is a place in the order of appended entries. Marks rise with every
// entry and are never 0. They belong to one [Journal] and are not stored.
type Mark uint64

// A record is a run of entries, laid out as in the file.
type record struct {
	bytes   []byte
	number  uint64
	mark    Mark // Of its last entry.
	stamped bool // Its header has been filled in.
}

// pending holds the entries that no flush has taken yet.
type pending struct {
	mu sync.Mutex
	// mark is that of the newest entry. It counts bytes, so that it also tells
	// how much space is spoken for.
	mark       Mark
	publishAt  Mark
	open       []byte // Room for a record header, then entries.
	ended      []record
	endedMark  Mark
	lastNumber uint64

	_ cpu.CacheLinePad
	// published is a recent mark that can be read without mu. Storing every one
	// would add a third to the cost of Append. It is past endedMark whenever
	// mark is, and less than publishStep behind mark.
	published atomic.Uint64
}

const publishStep = 2 << 10

func newBuffer() []byte { return make([]byte, recordHeaderSize, 4<<10) }

// Append copies an entry to the end of the log, in memory only.
func (j *Journal) Append(entry []byte) Mark {
	p := &j.pending
	process.Seize(&p.mu)
	p.open = append(p.open, entry...)
	mark := p.mark + Mark(max(len(entry), 1))
	p.mark = mark
	if mark >= p.publishAt {
		p.published.Store(uint64(mark))
		p.publishAt = mark + publishStep
	}
	p.mu.Unlock()
	return mark
}

// Appended returns the mark of the newest entry, or 0 if there is none.
func (j *Journal) Appended() Mark {
	j.pending.mu.Lock()
	defer j.pending.mu.Unlock()
	return j.pending.mark
}

// Cut ends the current record, in memory only, and returns the number of the
// last record: those up to it hold exactly the entries appended so far.
func (j *Journal) Cut() uint64 {
	p := &j.pending
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endRecord() {
		p.open = newBuffer()
	}
	return p.lastNumber
}

// endRecord ends the open record unless it is empty. If it reports true, the
// caller must replace p.open.
func (p *pending) endRecord() bool {
	if p.mark == p.endedMark {
		return false
	}
	p.lastNumber++
	p.endedMark, p.publishAt = p.mark, 0
	p.ended = append(p.ended, record{bytes: append(p.open, trailer), number: p.lastNumber, mark: p.mark})
	return true
}

// take moves everything that is pending to the end of queue. If it needs a new
// buffer, it takes *spare.
func (p *pending) take(queue []record, spare *[]byte) []record {
	if *spare == nil {
		*spare = newBuffer()
	}
	process.Seize(&p.mu)
	defer p.mu.Unlock()
	if p.endRecord() {
		p.open, *spare = (*spare)[:recordHeaderSize], nil
	}
	queue = append(queue, p.ended...)
	clear(p.ended)
	p.ended = p.ended[:0]
	return queue
}

// worthReusing keeps a large buffer only while the load needs it.
func worthReusing(buffer []byte) bool {
	return cap(buffer) <= 1<<20 || cap(buffer) <= min(4*len(buffer), 64<<20)
}
