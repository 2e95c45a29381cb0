package keyspace

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/list"
	"github.com/riffledb/riffle/internal/types/set"
	"github.com/riffledb/riffle/internal/types/zset"
)

// A randomWriter makes every kind of change to a few keys.
type randomWriter struct {
	*rand.Rand
	tx *Tx
}

func newRandomWriter(ks *Keyspace, seed uint64) *randomWriter {
	return &randomWriter{rand.New(rand.NewPCG(seed, 0)), ks.NewTx(func() {})}
}

func (w *randomWriter) key() []byte     { return fmt.Append(nil, "key", w.IntN(24)) }
func (w *randomWriter) side() list.Side { return list.Side(w.IntN(2)) }

// size is usually small, and now and then as large as most.
func (w *randomWriter) size(most int) int { return 1 + w.IntN(1+w.IntN(1+w.IntN(most))) }

func (w *randomWriter) names(n int) (names [][]byte) {
	prefix := [...]string{"", "", "m"}[w.IntN(3)]
	for range n {
		names = append(names, fmt.Append(nil, prefix, w.IntN(150)))
	}
	return names
}

func (w *randomWriter) name() []byte { return w.names(1)[0] }
func (w *randomWriter) text() []byte { return bytes.Repeat(w.name(), w.size(200)-1) }

// write runs one command, holding only the shards of its keys unless it needs all.
func (w *randomWriter) write() {
	tx, key, other := w.tx, w.key(), w.key()
	tx.Refresh()
	tx.Select(w.IntN(tx.Databases()))
	tx.Forget(0)
	shards, choice := tx.Expect(key)|tx.Expect(other), w.IntN(400)
	if choice < 4 {
		shards = AllShards
	}
	if err := tx.Lock(shards); err != nil {
		panic(err)
	}
	switch {
	case choice < 1:
		tx.Flush(tx.DB(), w.IntN(2) == 0)
	case choice < 4:
		tx.Swap(tx.DB(), w.IntN(tx.Databases()))
	case choice < 90:
		w.changeKey(key, other)
	default:
		w.changeValue(key)
	}
	tx.Settle()
	tx.Unlock()
}

func (w *randomWriter) changeKey(key, other []byte) {
	tx := w.tx
	if bytes.Equal(key, other) {
		return
	}
	switch o, _ := tx.Edit(key, object.None); w.IntN(9) {
	case 0:
		tx.Unlink(key)
	case 1:
		tx.SetString(key, w.text(), object.Never)
	case 2, 3, 4:
		if tx.Select(w.IntN(tx.Databases())); o.Exists() {
			tx.Store(other, o, o.Deadline())
		}
	case 5:
		if o.Exists() {
			tx.Copy(other, o.Record())
		}
	case 6:
		result := tx.Scratch(object.Set)
		set.Of(result).Add(w.names(w.size(99))...)
		tx.Store(key, result, object.Never)
	default:
		if o.Exists() {
			o.SetDeadline([...]object.Deadline{object.Never, tx.Now() - 1, tx.Now() + 1e6}[w.IntN(3)])
		}
	}
}

func (w *randomWriter) changeValue(key []byte) {
	kind := object.String + object.Type(w.IntN(6))
	if r := w.tx.Peek(key); r.Exists() {
		kind = r.Type()
	}
	o, _ := w.tx.Edit(key, kind)
	switch kind {
	case object.String:
		text, at := w.text(), w.IntN(len(o.Value())+1)
		copy(o.Splice(at, min(at+len(text), len(o.Value())), len(text)), text)
	case object.List:
		w.changeList(list.Of(o))
	case object.Set:
		w.changeSet(set.Of(o))
	case object.ZSet:
		w.changeZSet(zset.Of(o))
	case object.Hash:
		w.changeHash(key)
	case object.Stream:
		w.changeStream(key)
	}
}

func (w *randomWriter) changeList(l list.List) {
	n := l.Len()
	switch choice := w.IntN(9); {
	case choice < 2 || n == 0:
		l.Push(w.side(), w.names(w.size(150))...)
	case choice == 2:
		l.Drop(w.side(), w.size(n))
	case choice == 3:
		left := w.size(n)
		l.Trim(left, w.size(n-left+1)-1)
	case choice == 4:
		l.Rotate(w.side(), w.side())
	case choice == 5:
		l.Set(w.IntN(n), w.text())
	case choice == 6:
		l.Insert(w.name(), w.side(), w.name())
	case choice == 7:
		l.Delete(w.name(), w.side(), w.size(5))
	default:
		l.Receive(w.side(), w.name())
	}
}

func (w *randomWriter) changeSet(s set.Set) {
	switch choice := w.IntN(5); {
	case choice < 2 || !s.Exists():
		s.Add(w.names(w.size(150))...)
	case choice == 2:
		s.Delete(w.names(w.size(50))...)
	default:
		s.Pop(1+w.IntN(s.Len()), func([]byte) {})
	}
}

func (w *randomWriter) changeZSet(z zset.ZSet) {
	switch choice := w.IntN(8); {
	case choice < 4 || z.Len() == 0:
		for _, name := range w.names(w.size(150)) {
			z.Set(name, float64(w.IntN(40)-20)/4)
		}
	case choice == 4:
		z.DeleteSpan(z.Whole().Slice(0, 1+w.IntN(2*z.Len()), false))
	case choice == 5:
		z.DeleteSpan(z.Whole().Slice(w.IntN(z.Len()), w.size(9), true))
	default:
		if at := z.Dict().Find(w.name()); at.Entry != 0 {
			z.Delete(at)
		}
	}
}

func (w *randomWriter) changeHash(key []byte) {
	h, _ := editHash(w.tx, key)
	if w.IntN(2) == 0 {
		deadlines := [...]object.Deadline{object.Never, hash.KeepDeadline, hash.LastDeadline - object.Deadline(w.IntN(3))}
		h.SetAll(w.names(2*w.size(150)), deadlines[w.IntN(len(deadlines))])
		return
	}
	h.FindEach(w.names(w.size(300)), 1, func(_ int, at dict.Spot) {
		if at.Entry != 0 {
			h.Delete(at)
		}
	})
}
