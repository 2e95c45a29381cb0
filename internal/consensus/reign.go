package consensus

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/riffledb/riffle/internal/await"
)

const (
	// maxRounds is how many rounds may be under way. While that many are, the next one grows.
	maxRounds = 2
	// maxBacklog is how many bytes may wait to pass before writes are refused.
	maxBacklog = 1 << 30
	// backlogStep is how much of the open round may go uncounted, which spares most Appends an atomic add.
	backlogStep = 4 << 10
)

// A Reign is one spell of leadership. Its work is grouped in rounds, numbered
// from 1, which pass in order. It is safe for concurrent use.
type Reign struct {
	mu      sync.Mutex
	open    round
	counted int     // How much of the open round is in backlog.
	needed  bool    // Someone waits for the open round.
	flushed bool    // And has asked for it to be sealed.
	alone   bool    // No other member can come to lead without this one's knowledge.
	sealed  []round // Not yet proposed.
	written uint64  // The last round with effects that has been sealed.
	spare   []byte
	_       cpu.CacheLinePad

	passed  atomic.Uint64
	ended   atomic.Bool
	backlog atomic.Int64

	g    *Group
	term uint64
	wake await.Signal

	// Guarded by the group's mu.
	flights   []flight
	confirmed uint64 // The last round whose ReadIndex has been answered.
	index     uint64 // Of the last entry that has passed.
}

// A round is the work that passes together. Its pieces, and then data, are the
// entries to be: a flag and then effects.
type round struct {
	number uint64
	size   int // Of its effects.
	pieces [][]byte
	data   []byte
	place  *uint64 // If set, the round is logged even if empty, and its index stored here under the group's mu.
}

func newRoundBuffer() []byte { return append(make([]byte, 0, 4<<10), lastPiece) }

// Append copies effects into the open round, and returns its number. Effects are
// joined without framing.
func (r *Reign) Append(effects []byte) (round uint64) {
	size := len(effects)
	var pieces [][]byte
	if size > pieceSize {
		pieces, effects = split(effects), nil // Before locking, since ticks need the lock too.
	}
	r.mu.Lock()
	open := &r.open
	if pieces != nil || len(open.data) > pieceSize {
		open.data[0] = morePieces
		open.pieces, open.data = append(append(open.pieces, open.data), pieces...), newRoundBuffer()
	}
	open.data = append(open.data, effects...)
	open.size += size
	r.needed = true
	if open.size-r.counted >= backlogStep {
		r.count()
	}
	round = open.number
	r.mu.Unlock()
	return round
}

// split and join copy a piece at a time. One long copy cannot be preempted, so a
// garbage collection would wait for it with every goroutine stopped.
func split(effects []byte) (pieces [][]byte) {
	for piece := range slices.Chunk(effects, pieceSize) {
		pieces = append(pieces, append([]byte{morePieces}, piece...))
		runtime.Gosched()
	}
	return pieces
}

func join(pieces [][]byte) []byte {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	effects := make([]byte, 0, size)
	for _, piece := range pieces {
		effects = append(effects, piece[1:]...)
		runtime.Gosched()
	}
	return effects
}

func (r *Reign) count() {
	r.backlog.Add(int64(r.open.size - r.counted))
	r.counted = r.open.size
}

// Confirm returns the round that must pass before anything read so far may be
// shown. On a group of one it may have passed already, and may be 0.
func (r *Reign) Confirm() (round uint64) {
	r.mu.Lock()
	if r.alone && r.open.size == 0 {
		round = r.open.number - 1
	} else {
		round, r.needed = r.open.number, true
	}
	r.mu.Unlock()
	return round
}

// Flush asks that the open round be sealed, if anyone waits for it. It never
// blocks. A round that nobody flushes goes within a tick.
func (r *Reign) Flush() {
	r.mu.Lock()
	wake := r.needed && !r.flushed && r.hasRoom()
	r.flushed = r.needed
	r.mu.Unlock()
	if wake {
		r.wake.Send()
	}
}

func (r *Reign) hasRoom() bool { return r.open.number-1-r.Passed() < maxRounds }

// Passed returns the last round that has passed: it and all before it are synced
// on a majority, and this member still led after it was sealed.
func (r *Reign) Passed() uint64 { return r.passed.Load() }

// Ended reports whether the reign is over. Once it is, Passed is final.
func (r *Reign) Ended() bool { return r.ended.Load() }

// Reserve returns nil if a write of size bytes may be made. It fails with
// [ErrBacklog], or if the disk is full, whereupon the member tries to hand over.
func (r *Reign) Reserve(size int) error {
	waiting := max(r.backlog.Load(), r.g.unwritten.Load())
	if waiting > maxBacklog {
		return ErrBacklog
	}
	err := r.g.disk.journal.Reserve(size + int(waiting))
	if err != nil {
		r.g.full.Send()
	}
	return err
}

// seal closes the open round. The caller holds mu.
func (r *Reign) seal() {
	r.count()
	if r.open.size > 0 {
		r.written = r.open.number
	}
	r.sealed = append(r.sealed, r.open)
	if r.spare == nil {
		r.spare = newRoundBuffer()
	}
	r.open = round{number: r.open.number + 1, data: r.spare[:1]}
	r.spare, r.counted, r.needed, r.flushed = nil, 0, false, false
}

// cut seals the open round at once, and returns its number. See round.place.
func (r *Reign) cut(place *uint64) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open.place = place
	r.seal()
	r.wake.Send()
	return r.open.number - 1
}

// next returns a round to propose, if one is due, and takes back the buffer of the
// last, which Raft has copied.
func (r *Reign) next(used []byte) (next round, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if used != nil {
		r.spare = used
	}
	if len(r.sealed) == 0 && r.flushed && r.hasRoom() {
		r.seal()
	}
	if len(r.sealed) == 0 {
		return round{}, false
	}
	next = r.sealed[0]
	r.sealed = slices.Delete(r.sealed, 0, 1)
	return next, true
}

// due reports whether a round waits to be proposed.
func (r *Reign) due() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.flushed || len(r.sealed) > 0
}

func (r *Reign) setAlone(alone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.alone = alone
}

// Spoiled reports whether the machine has run writes that have not passed. If so
// when the reign has ended and no more Append can come, Restore will follow.
func (r *Reign) Spoiled() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.open.size > 0 || r.written > r.Passed()
}
