package keyspace

import (
	"fmt"
	"testing"

	"github.com/riffledb/riffle/internal/types/stream"
)

func (w *randomWriter) changeStream(key []byte) {
	s, _ := w.tx.EditStream(key)
	s.Create()
	for range w.size(30) {
		switch name := w.oneOfFew(); {
		case w.IntN(2) == 0:
			w.changeEntries(s)
		case s.Group(name).Exists():
			w.changeGroup(s.Group(name))
		default:
			s.AddGroup(name, stream.Progress{Read: stream.Unknown})
		}
	}
}

func (w *randomWriter) oneOfFew() []byte { return []byte([...]string{"", "1", "2"}[w.IntN(3)]) }

func (w *randomWriter) recentID(s stream.Stream) stream.ID {
	last := s.LastID().Ms
	return stream.ID{Ms: last - w.Uint64N(min(last, 30)+1)}
}

func (w *randomWriter) changeEntries(s stream.Stream) {
	policy := stream.Policy(w.IntN(3))
	switch w.IntN(12) {
	case 0:
		s.Trim(&stream.Trim{MaxLen: w.IntN(60), Approximate: w.IntN(2) == 0, Policy: policy})
	case 1, 2, 3:
		if id := w.recentID(s); s.Release(id, policy) {
			s.Delete(id)
		}
	case 4, 5:
		s.KeepReceipt(stream.AppendReceiptName(nil, w.oneOfFew(), w.name()), w.recentID(s))
	case 6:
		s.SetWindow(stream.Window{Seconds: 100, Size: int64(w.size(5))})
	case 7:
		s.ExpireReceipts(int64(100_000 + w.recentID(s).Ms))
	default:
		for range w.size(30) {
			s.Add(stream.ID{Ms: s.LastID().Ms + 1}, [][]byte{w.oneOfFew(), w.name()}, 0)
		}
	}
}

func (w *randomWriter) changeGroup(g stream.Group) {
	now, id := w.Int64N(4), w.recentID(g.Stream())
	switch c, _ := g.Visit(w.oneOfFew(), now); w.IntN(20) {
	case 0:
		g.Destroy()
	case 1:
		g.Dismiss(c)
	case 2:
		g.SetProgress(stream.Progress{Last: id, Read: stream.Unknown})
	case 3, 4:
		g.GiveBack(id, 1)
	case 5, 6, 7:
		g.Claim(id, c, w.Int64N(4), 2, now)
	case 8, 9, 10, 11:
		g.Acknowledge(id)
	default:
		g.ReadNew(c, w.size(30), now, func(stream.Entry) {})
	}
}

func TestUndoingAStreamKeepsOnlyTheChange(t *testing.T) {
	const n = 20_000
	tx := openKeyspace(t, 1, tinyLimits).NewTx(func() {})
	defer tx.Trim()
	if err := tx.Lock(AllShards); err != nil {
		t.Fatal(err)
	}
	defer tx.Unlock()
	name := []byte("name")
	addAndRead := func(count int) stream.Stream {
		s, _ := tx.EditStream(name)
		s.Create()
		for i := range count {
			s.Add(stream.ID{Ms: s.LastID().Ms + 1}, [][]byte{name, fmt.Append(nil, i)}, 0)
		}
		if !s.Group(name).Exists() {
			s.AddGroup(name, stream.Progress{})
		}
		c, _ := s.Group(name).Visit(name, 1)
		s.Group(name).ReadNew(c, count, 1, func(stream.Entry) {})
		return s
	}
	addAndRead(n)
	tx.Settle()

	used, start := tx.Used(), tx.Begin()
	s := addAndRead(1)
	s.Delete(stream.ID{Ms: n / 2})
	s.Trim(&stream.Trim{MaxLen: n - 2, Policy: stream.DropPending})
	tx.Settle()
	if kept := tx.Used() - used + int64(tx.UndoSize()); kept > 8<<10 {
		t.Errorf("kept %d bytes", kept)
	}
	tx.Rollback(start)
}
