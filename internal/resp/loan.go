package resp

import (
	"iter"

	"github.com/riffledb/riffle/internal/process"
)

// A large string need not be copied to a Writer's buffer: the writer can borrow
// it until it has been sent. Marks and Len count only what is in the buffer.

// A Lender keeps bytes as they are until their ticket is returned.
type Lender interface{ Return(ticket uint64) }

// A loan is bytes that belong before Buf[at]. At least a line end follows it there.
type loan struct {
	at     int
	bytes  []byte
	ticket uint64
}

// Borrow is like [Writer.Bulk], for bytes that w's Lender has lent.
func (w *Writer) Borrow(b []byte, ticket uint64) {
	if !w.Grow(numberRoom) {
		w.Lender.Return(ticket)
		return
	}
	w.header('$', int64(len(b)))
	w.loans, w.borrowed = append(w.loans, loan{len(w.Buf), b, ticket}), w.borrowed+len(b)
	w.Buf = append(w.Buf, "\r\n"...)
}

// Borrowing reports whether some of the replies are not in Buf.
func (w *Writer) Borrowing() bool { return len(w.loans) > 0 }

// Size returns Len and the bytes that are borrowed.
func (w *Writer) Size() int { return len(w.Buf) + w.borrowed }

// Pieces yields the replies that are left when Buf[:sent] has been sent. No piece is empty.
func (w *Writer) Pieces(sent int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, l := range w.loans {
			if l.at > sent && !yield(w.Buf[sent:l.at]) || !yield(l.bytes) {
				return
			}
			sent = l.at
		}
		if sent < len(w.Buf) {
			yield(w.Buf[sent:])
		}
	}
}

// Advance notes that n bytes of Pieces(sent) have been sent too, and returns the
// new value of sent. It ends the loans that are over, and may shift the buffer.
func (w *Writer) Advance(sent, n int) int {
	if w.Borrowing() {
		sent, n = w.passLoans(sent, n)
	}
	sent += n
	// Waiting until most has gone keeps the copying in proportion to the sending.
	if rest := w.Buf[sent:]; len(rest) <= sent/4 {
		w.shiftLoans(0, -sent)
		w.Buf, sent = process.Append(w.Buf[:0], rest), 0
	}
	return sent
}

func (w *Writer) passLoans(sent, n int) (_, left int) {
	over := 0
	for ; over < len(w.loans) && sent+n > w.loans[over].at; over++ {
		l := &w.loans[over]
		n, sent = n-(l.at-sent), l.at
		gone := min(n, len(l.bytes))
		if l.bytes, w.borrowed, n = l.bytes[gone:], w.borrowed-gone, n-gone; len(l.bytes) > 0 {
			break
		}
		w.Lender.Return(l.ticket)
	}
	const mostKept = 128
	switch {
	case over < len(w.loans):
		w.loans = w.loans[over:]
	case cap(w.loans) <= mostKept:
		w.loans = w.loans[:0]
	default:
		w.loans = nil
	}
	return sent, n
}

// shiftLoans moves the loans from mark on.
func (w *Writer) shiftLoans(mark, by int) {
	for i := len(w.loans) - 1; i >= 0 && w.loans[i].at >= mark; i-- {
		w.loans[i].at += by
	}
}

// cancelLoans ends the loans from mark on.
func (w *Writer) cancelLoans(mark int) {
	for last := len(w.loans) - 1; last >= 0 && w.loans[last].at >= mark; last-- {
		w.Lender.Return(w.loans[last].ticket)
		w.borrowed -= len(w.loans[last].bytes)
		w.loans = w.loans[:last]
	}
}
