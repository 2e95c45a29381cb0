package cluster

import (
	"sync"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/process"
)

const (
	// chunkBytes is how much of a tail the target applies at once: about a millisecond's work.
	chunkBytes = 64 << 10
	// Writers may get mostCredit ahead, and after that add one byte for every two
	// that are sent. They add none while the tail holds mostTail, or its portion of the heap.
	mostCredit = 16 << 20
	mostTail   = 256 << 20
)

// A tail is the effects on moving slots that have yet to be sent. Since writers
// are kept to half the pace of the move, it runs dry however busy they are.
type tail struct {
	mu      sync.Mutex
	sieve   *command.Sieve
	full    [][]byte
	filling []byte
	size    int
	most    int
	balance int
	// room is closed when writers may go on. It is nil unless some wait.
	room chan struct{}
	// err means that the tail is of no more use.
	err error
}

func newTail(sieve *command.Sieve) *tail {
	return &tail{sieve: sieve, most: process.Portion(mostTail), balance: mostCredit}
}

// Take implements [keyspace.Tap].
func (t *tail) Take(effects []byte) (room chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return nil
	}
	before := len(t.filling)
	t.filling, t.err = t.sieve.Sift(t.filling, effects)
	added := len(t.filling) - before
	if t.size, t.balance = t.size+added, t.balance-added; len(t.filling) >= chunkBytes {
		t.full, t.filling = append(t.full, t.filling), nil
	}
	if added == 0 || t.hasRoom() {
		return nil
	}
	if t.room == nil {
		t.room = make(chan struct{})
	}
	return t.room
}

func (t *tail) hasRoom() bool { return t.err != nil || t.balance > 0 && t.size < t.most }

// credit notes that some bytes have been sent, and says if that was in vain.
func (t *tail) credit(sent int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.balance = min(t.balance+sent/2, mostCredit); t.room != nil && t.hasRoom() {
		close(t.room)
		t.room = nil
	}
	return t.err
}

func (t *tail) len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.size
}

// seal returns how many calls of take it needs to get all that the tail holds now.
func (t *tail) seal() (chunks int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.filling) > 0 {
		t.full, t.filling = append(t.full, t.filling), nil
	}
	return len(t.full)
}

func (t *tail) take() (chunk []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	chunk, t.full[0], t.full = t.full[0], nil, t.full[1:]
	t.size -= len(chunk)
	return chunk
}

// close frees the tail, and whoever waits for it.
func (t *tail) close() {
	t.mu.Lock()
	t.err, t.sieve, t.full, t.filling = errUnclaimed, nil, nil, nil
	t.mu.Unlock()
	_ = t.credit(0)
}
