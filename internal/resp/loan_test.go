package resp

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A spoiler overwrites what is returned to it.
type spoiler map[uint64][]byte

func (s spoiler) Return(ticket uint64) {
	if s[ticket] == nil {
		panic("a ticket was returned twice")
	}
	clear(s[ticket])
	delete(s, ticket)
}

func TestBorrowingSendsWhatCopyingDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lent, ticket, sent := spoiler{}, uint64(0), 0
		w, copied := Writer{Lender: lent}, Writer{}
		write := func(t *rapid.T) {
			for _, text := range rapid.SliceOfN(rapid.SliceOfN(rapid.ByteMin(1), 1, 20), 0, 4).Draw(t, "texts") {
				if copied.Bulk(text); len(text) < 3 {
					w.Bulk(text)
				} else {
					ticket++
					lent[ticket] = bytes.Clone(text)
					w.Borrow(lent[ticket], ticket)
				}
			}
		}
		afterWriting := func(change func(w *Writer, mark int)) func(*rapid.T) {
			return func(t *rapid.T) {
				mark, copiedMark := w.Len(), copied.Len()
				write(t)
				change(&w, mark)
				change(&copied, copiedMark)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write":    write,
			"truncate": afterWriting((*Writer).Truncate),
			"insert":   afterWriting(func(w *Writer, mark int) { w.Insert(mark, func() { w.Array(7) }) }),
			"send": func(t *rapid.T) {
				n := copied.Len() - rapid.IntRange(0, copied.Len()).Draw(t, "left")
				sent, copied.Buf = w.Advance(sent, n), copied.Buf[n:]
			},
			"": func(t *rapid.T) {
				pieces := slices.Collect(w.Pieces(sent))
				if got := slices.Concat(pieces...); !bytes.Equal(got, copied.Buf) || w.Size()-sent != len(got) {
					t.Fatalf("%q of size %d is left, want %q", got, w.Size()-sent, copied.Buf)
				}
				if slices.ContainsFunc(pieces, func(p []byte) bool { return len(p) == 0 }) || len(lent) != len(w.loans) {
					t.Fatalf("pieces %q, with %d loans of which %d are held", pieces, len(lent), len(w.loans))
				}
			},
		})
		if w.Truncate(0); len(lent) > 0 {
			t.Fatalf("%d loans outlasted the replies", len(lent))
		}
	})
}
