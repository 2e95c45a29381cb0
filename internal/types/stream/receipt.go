package stream

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
)

// A Window says how long a receipt lasts, from the time in its ID, and how many
// are kept for one producer.
type Window struct{ Seconds, Size int64 }

// The bounds of a Window. Neither field may be below 1.
const (
	MaxWindowSeconds = 86400
	MaxWindowSize    = 10000
)

// Valid reports whether the window is within its bounds.
func (w Window) Valid() bool {
	return 1 <= w.Seconds && w.Seconds <= MaxWindowSeconds && 1 <= w.Size && w.Size <= MaxWindowSize
}

// A receipt says which ID a producer's message got, so that a repeat of the
// message adds nothing. It is an entry whose name is the producer, as a text,
// and then the producer's token for the message. Its payload is the ID.
//
// A receipt that has outlived the window is ignored, and later writes free it.
type receiptBook struct {
	byName, byID ordered.Tree
	// producers have as payloads trees of their receipts, by ID.
	producers ordered.Tree
}

func (b *receiptBook) free(a *arena.Arena) {
	b.byID.Free(a)
	freeAll(a, &b.byName, nil)
	freeAll(a, &b.producers, func(e entry.Entry) { payload[ordered.Tree](e).Free(a) })
}

// noReceipts is the book of every stream that has none. It is never written.
var noReceipts receiptBook

func (s Stream) book() *receiptBook {
	if s.receipts == 0 {
		return &noReceipts
	}
	return arena.At[receiptBook](s.receipts)
}

// AppendReceiptName appends the name of the receipt for a producer's message.
func AppendReceiptName(b, producer, token []byte) []byte {
	return append(appendText(b, producer), token...)
}

// SplitReceiptName is the inverse of [AppendReceiptName].
func SplitReceiptName(name []byte) (producer, token []byte) { return cutText(name) }

func receiptID(e entry.Entry) ID { return *payload[ID](e) }

// oldestAlive returns the least ID whose receipt has not outlived the window.
func (s Stream) oldestAlive(now int64) ID {
	return ID{Ms: uint64(max(now-1000*s.state.Window.Seconds+1, 0))}
}

// HasReceipts reports whether the stream holds any, alive or not.
func (s Stream) HasReceipts() bool { return s.book().byName.Len() > 0 }

// Receipt returns the ID in the named receipt, if that is alive.
func (s Stream) Receipt(name []byte, now int64) (id ID, found bool) {
	e := findName(&s.book().byName, name)
	if e == 0 || receiptID(e).Less(s.oldestAlive(now)) {
		return ID{}, false
	}
	return receiptID(e), true
}

// CountReceipts counts the receipts that are alive, and their producers.
func (s Stream) CountReceipts(now int64) (receipts, producers int) {
	b, oldest := s.book(), s.oldestAlive(now)
	b.producers.Walk(0, b.producers.Len(), false, func(e entry.Entry) bool {
		own := payload[ordered.Tree](e)
		alive := own.Len() - own.Rank(oldest.Key(), nil)
		receipts, producers = receipts+alive, producers+min(alive, 1)
		return true
	})
	return receipts, producers
}

// CountDuplicate notes that a receipt turned an entry away.
func (s Stream) CountDuplicate() {
	s.editState().Duplicates++
	s.ledger.NoteChange()
}

// KeepReceipt adds a receipt, and drops its producer's oldest if there are then too many.
func (s Stream) KeepReceipt(name []byte, id ID) {
	s.editState().Receipted++
	if own := s.setReceipt(name, id); int64(own.Len()) > s.state.Window.Size {
		s.dropReceipt(own.At(0))
	}
	s.ledger.NoteChange()
}

// ExpireReceipts frees a few of the receipts that have outlived the window:
// more than a write can add, but too few to make it slow.
func (s Stream) ExpireReceipts(now int64) {
	const most = 8
	b, oldest := s.book(), s.oldestAlive(now)
	for i := 0; i < most && b.byID.Len() > 0 && receiptID(b.byID.At(0)).Less(oldest); i++ {
		s.dropReceipt(b.byID.At(0))
	}
}

// SetWindow changes the window. If that is a change, every receipt goes.
func (s Stream) SetWindow(w Window) {
	if w == s.state.Window {
		return
	}
	s.editState().Window = w
	for b := s.book(); b.byID.Len() > 0; {
		s.dropReceipt(newest(&b.byID))
	}
	s.ledger.NoteChange()
}

// setReceipt returns the receipts of the same producer.
func (s Stream) setReceipt(name []byte, id ID) *ordered.Tree {
	if old := findName(&s.book().byName, name); old != 0 {
		s.dropReceipt(old)
	}
	s.warn(ReceiptPart, nil, name)
	if s.receipts == 0 {
		s.receipts = s.Arena.Alloc(arena.SizeOf[receiptBook]())
		*s.book() = receiptBook{}
	}
	b := s.book()
	producerName, _ := cutText(name)
	producer := findName(&b.producers, producerName)
	if producer == 0 {
		producer = addNamed[ordered.Tree](s.Arena, &b.producers, producerName)
	}
	e, own := addNamed[ID](s.Arena, &b.byName, name), payload[ordered.Tree](producer)
	*payload[ID](e) = id
	b.byID.Insert(s.Arena, id.Key(), e)
	own.Insert(s.Arena, id.Key(), e)
	s.parts++
	return own
}

func (s Stream) dropReceipt(e entry.Entry) {
	s.warn(ReceiptPart, nil, e.Name())
	b, key := s.book(), receiptID(e).Key()
	producerName, _ := cutText(e.Name())
	producer := findName(&b.producers, producerName)
	own := payload[ordered.Tree](producer)
	if own.Remove(s.Arena, key, e); own.Len() == 0 {
		removeNamed(s.Arena, &b.producers, producer)
	}
	b.byID.Remove(s.Arena, key, e)
	removeNamed(s.Arena, &b.byName, e)
	s.parts--
}
