package journal

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// A Mark is a place in the order of appended entries. Marks never fall, and
// are never 0. They belong to one [Journal] and are not stored.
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
	lanes []lane
	_     cpu.CacheLinePad

	// published is mark plus most of the bytes in the lanes, and can be read
	// without a lock. It includes each lane's first entry, and lacks less than
	// publishStep of any lane.
	published atomic.Uint64
	_         cpu.CacheLinePad

	mu sync.Mutex
	// mark is that of the newest entry outside the lanes. It counts bytes, so
	// that it also tells how much space is spoken for.
	mark       Mark
	open       []byte // Room for a record header, then entries.
	ended      []record
	endedMark  Mark
	lastNumber uint64
}

const publishStep = 2 << 10

func newBuffer() []byte { return make([]byte, recordHeaderSize, 4<<10) }

// Append copies an entry to the end of the log, in memory only.
func (j *Journal) Append(entry []byte) Mark {
	p := &j.pending
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gather(Mark(max(len(entry), 1)))
	p.open = append(p.open, entry...)
	return p.mark
}

// Appended returns the mark of the newest entry, or 0 if there is none.
func (j *Journal) Appended() Mark {
	j.pending.mu.Lock()
	defer j.pending.mu.Unlock()
	j.pending.gather(0)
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
	if p.gather(0); p.mark == p.endedMark {
		return false
	}
	p.lastNumber++
	p.endedMark = p.mark
	p.ended = append(p.ended, record{bytes: append(p.open, trailer), number: p.lastNumber, mark: p.mark})
	return true
}

// take moves everything that is pending to the end of queue. If it needs a new
// buffer, it takes *spare.
func (p *pending) take(queue []record, spare *[]byte) []record {
	if *spare == nil {
		*spare = newBuffer()
	}
	p.mu.Lock()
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
