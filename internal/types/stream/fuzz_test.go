package stream

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/arena/arenatest"
	"github.com/riffledb/riffle/internal/object"
)

type noLedger struct{}

func (noLedger) NoteChange() {}

// newObject returns a missing stream, whose nodes hold three entries.
func newObject(t arenatest.T) *object.Object {
	limits := object.Limits{StreamNodeEntries: 3, StreamReceiptSeconds: 100, StreamReceipts: 100}
	env := &object.Env{Arena: arenatest.New(t), Limits: limits}
	o := object.New(env, object.Stream)
	t.Cleanup(func() {
		if o.Exists() {
			Free(env.Arena, o.Value())
			o.Remove()
		}
	})
	return o
}

// store returns the name and the value of each part, as texts.
func store(s Stream) (stored []byte) {
	s.Parts(nil, func(name, value []byte) bool {
		stored = appendText(appendText(stored, name), value)
		return true
	})
	return stored
}

func load(t *testing.T, stored []byte) (Stream, error) {
	o := newObject(t)
	loader := NewLoader(o)
	for in := (checker{rest: stored}); len(in.rest) > 0; {
		var c Content
		if err := c.Parse(in.text(), in.text()); err != nil {
			return Stream{}, err
		}
		if err := loader.Load(&c); err != nil {
			return Stream{}, err
		}
	}
	return Of(o, noLedger{}), loader.Finish()
}

// addSeeds adds a stream at each step of its growing to have every kind of part.
func addSeeds(f *testing.F) {
	s, name := Of(newObject(f), noLedger{}), []byte("name")
	s.Create()
	f.Add(store(s))
	for ms := range uint64(7) {
		s.Add(ID{ms + 1, ms % 2}, [][]byte{name[:ms%3], name}, 0)
	}
	s.Delete(ID{2, 1})
	f.Add(store(s))
	s.AddGroup(name, Progress{Read: Unknown})
	c, _ := s.Group(name).Visit(name, 1)
	s.Group(name).ReadNew(c, 4, 2, func(Entry) {})
	s.Group(name).GiveBack(ID{3, 0}, 1)
	f.Add(store(s))
	s.KeepReceipt(AppendReceiptName(nil, name, name), ID{7, 0})
	f.Add(store(s))
}

// Parts come from files. Whatever the loader accepts must behave as a stream.
func FuzzParts(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, stored []byte) {
		s, err := load(t, stored)
		if err != nil {
			return
		}
		checkSound(t, s)
		exercise(s)
		checkSound(t, s)
		if s.Trim(&Trim{Policy: DropPending}); s.Len() != 0 {
			t.Fatalf("%d entries outlasted a trim to none", s.Len())
		}
		checkSound(t, s)
	})
}

// exercise makes a change of each kind.
func exercise(s Stream) {
	const now = 1000
	name := []byte("name")
	if id, ok := s.LastID().Next(); ok {
		s.Add(id, [][]byte{name, name}, 0)
		s.KeepReceipt(AppendReceiptName(nil, name, name), id)
	}
	if id := s.First().ID; s.Release(id, DropPending) {
		s.Delete(id)
	}
	for _, g := range slices.Collect(s.Groups) {
		c, _ := g.Visit(name, now)
		g.ReadNew(c, 2, now, func(Entry) {})
		if g.PendingCount() > 0 {
			g.GiveBack(g.LastPending().ID(), 0)
		}
		g.Dismiss(c)
	}
	s.ExpireReceipts(math.MaxInt64)
}

func checkSound(t *testing.T, s Stream) {
	t.Helper()
	var last ID
	length := 0
	s.Range(ID{}, ID{math.MaxUint64, math.MaxUint64}, false, func(e Entry) bool {
		if !last.Less(e.ID) || s.LastID().Less(e.ID) || !s.Has(e.ID) || e.Len() == 0 {
			t.Fatalf("entry %v is out of place after %v, or has no fields", e.ID, last)
		}
		last, length = e.ID, length+1
		return true
	})
	if length != s.Len() {
		t.Fatalf("%d entries, but a length of %d", length, s.Len())
	}
	for g := range s.Groups {
		pending := g.UnheldCount()
		for c := range g.Consumers {
			pending += c.PendingCount()
		}
		if pending != g.PendingCount() {
			t.Fatalf("group %q accounts for %d of %d pending entries", g.Name(), pending, g.PendingCount())
		}
	}
	stored := store(s)
	if again, err := load(t, stored); err != nil || !bytes.Equal(store(again), stored) {
		t.Fatalf("the stream did not survive being stored: %v", err)
	}
}
