package object

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/arena/arenatest"
	"github.com/riffledb/riffle/internal/catalog"
)

// A machine changes one key of a table, and a model of it alike.
type machine struct {
	env    Env
	home   catalog.Catalog
	key    []byte
	object Object
	serial byte

	exists   bool
	value    []byte
	kind     Type
	form     Form
	deadline Deadline
	loans    []loan
}

// A loan is bytes that must stay as they were, whatever becomes of the key.
type loan struct {
	ticket      uint64
	bytes, were []byte
}

var (
	// Sizes cluster at the end of the short layout.
	sizes      = rapid.OneOf(rapid.IntRange(0, 40), rapid.IntRange(shortMax-12, shortMax+12), rapid.IntRange(0, 70_000))
	forms      = rapid.SampledFrom([]Form{Packed, Linked, Integers, Patched})
	keyLengths = rapid.SampledFrom([]int{0, 1, 16, 127, 128, 20_000})
	deadlines  = rapid.SampledFrom([]Deadline{Never, Never, 1, 1 << 62})
)

func (m *machine) record() Record {
	if e := m.home.Find(m.env.Hasher.Position(m.key), m.key); e != 0 {
		return RecordAt(e)
	}
	return Record{}
}

func (m *machine) open() {
	m.object.Open(&m.env, &m.home, m.env.Hasher.Position(m.key), m.key, m.record(), m.kind)
}

// write fills undefined bytes of the value, and returns a copy of them.
func (m *machine) write(b []byte) []byte {
	m.exists = true
	m.serial++
	for i := range b {
		b[i] = byte(i%199) + m.serial
	}
	return slices.Clone(b)
}

func (m *machine) Reopen(t *rapid.T) {
	if m.open(); m.object.Changed() {
		t.Fatal("a key that was only opened counts as changed")
	}
}

func (m *machine) Resize(t *rapid.T) {
	size := sizes.Draw(t, "size")
	keep := min(size, len(m.value))
	m.value = append(m.value[:keep], m.write(m.object.Resize(size)[keep:])...)
	if !m.object.Changed() {
		t.Fatal("the change went unnoticed")
	}
}

func (m *machine) Splice(t *rapid.T) {
	from := rapid.IntRange(0, len(m.value)).Draw(t, "from")
	to := rapid.IntRange(from, len(m.value)).Draw(t, "to")
	m.value = slices.Replace(m.value, from, to, m.write(m.object.Splice(from, to, sizes.Draw(t, "size")))...)
}

func (m *machine) Reform(t *rapid.T) {
	m.form = forms.Draw(t, "form")
	m.value = m.write(m.object.Reform(m.form, sizes.Draw(t, "size")))
}

func (m *machine) Reset(t *rapid.T) {
	m.kind = Type(rapid.IntRange(int(String), int(Hash)).Draw(t, "type"))
	m.form, m.deadline = forms.Draw(t, "form"), deadlines.Draw(t, "deadline")
	m.value = m.write(m.object.Reset(m.kind, m.form, sizes.Draw(t, "size"), m.deadline))
}

func (m *machine) SetForm(t *rapid.T) {
	if m.exists {
		m.form = forms.Draw(t, "form")
		m.object.SetForm(m.form)
	}
}

func (m *machine) SetDeadline(t *rapid.T) {
	if !m.exists {
		return
	}
	before := m.record()
	m.deadline = deadlines.Draw(t, "deadline")
	if m.object.SetDeadline(m.deadline); len(m.value) > shortMax && m.record() != before {
		t.Fatal("a deadline moved a large value")
	}
}

func (m *machine) Touch(t *rapid.T) {
	if !m.exists {
		return
	}
	u := Usage(rapid.IntRange(0, 1<<24-1).Draw(t, "usage"))
	if m.record().Touch(u); m.record().Usage() != u {
		t.Fatalf("Usage() = %d, want %d", m.record().Usage(), u)
	}
}

func (m *machine) Lend(*rapid.T) {
	if len(m.value) >= arena.MinLoan {
		m.loans = append(m.loans, loan{m.record().Lend(), m.record().Value(), slices.Clone(m.value)})
	}
}

func (m *machine) Return(t *rapid.T) {
	if len(m.loans) == 0 {
		return
	}
	if !bytes.Equal(m.loans[0].bytes, m.loans[0].were) {
		t.Fatal("a value changed while it was lent")
	}
	m.env.Arena.Heap().Return(m.loans[0].ticket)
	m.loans = m.loans[1:]
}

func (m *machine) Rename(t *rapid.T) {
	key := bytes.Repeat([]byte{m.serial}, keyLengths.Draw(t, "key length"))
	if !m.exists || bytes.Equal(key, m.key) || !m.object.CanRename(key) {
		return
	}
	from, at := m.object, arena.RefOf(m.object.Value())
	m.key, m.deadline = key, deadlines.Draw(t, "deadline")
	m.open()
	if m.object.Take(&from, m.deadline); from.Exists() || m.home.Len() != 1 || arena.RefOf(m.object.Value()) != at {
		t.Fatal("the old key remains, or the value moved")
	}
}

func (m *machine) Remove(*rapid.T) {
	m.object.Remove()
	m.exists, m.value, m.form, m.deadline = false, nil, Packed, Never
}

func (m *machine) Check(t *rapid.T) {
	o, r := &m.object, m.record()
	if o.Record() != r || r.Exists() != m.exists {
		t.Fatalf("the object has record %v and the table %v; should exist: %v", o.Record(), r, m.exists)
	}
	type view interface {
		Type() Type
		Form() Form
		Deadline() Deadline
		Value() []byte
	}
	views := []view{o}
	if m.exists {
		views = append(views, r)
	}
	for _, v := range views {
		if v.Type() != m.kind || v.Form() != m.form || v.Deadline() != m.deadline || !bytes.Equal(v.Value(), m.value) {
			t.Fatalf("%T differs from the model", v)
		}
	}
	if !m.exists {
		return
	}
	block := arena.Ref(r.Entry)
	if used := int(arena.RefOf(r.Value())-block) + len(m.value); used > block.Size() || block.Size() > arena.Fit(used*3/2) {
		t.Fatalf("%d bytes lie in a block of %d", used, block.Size())
	}
	if guess := Guess(block); guess.Exists() && guess != r {
		t.Fatalf("Guess() = %v, want %v", guess, r)
	}
	if want := m.deadline == 1; r.Expired(2) != want || r.Expired(1) {
		t.Fatalf("Expired is wrong for deadline %d", m.deadline)
	}
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keyLength := keyLengths.Draw(t, "key length")
		m := &machine{env: Env{Arena: arenatest.New(t)}, key: bytes.Repeat([]byte("k"), keyLength), kind: String}
		m.open()
		t.Repeat(rapid.StateMachineActions(m))
		for m.object.Remove(); len(m.loans) > 0; {
			m.Return(t)
		}
	})
}
