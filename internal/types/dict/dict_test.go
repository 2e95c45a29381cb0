package dict

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/arena/arenatest"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// A machine changes a dict whose payloads are texts, and a model of it alike.
type machine struct {
	dict   Dict
	order  []string
	values map[string]string
	word   uint64
}

var (
	names = rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(strconv.Itoa(rapid.IntRange(0, 300).Draw(t, "id")), rapid.SampledFrom([]int{1, 1, 1, 0, 130}).Draw(t, "times"))
	})
	values = rapid.Custom(func(t *rapid.T) string { return strings.Repeat("v", rapid.IntRange(0, 300).Draw(t, "length")) })
)

func valueOf(e entry.Entry) string {
	_, payload := e.Split()
	value, _ := entry.Text(payload)
	return string(value)
}

func (m *machine) put(at Spot, name, value string) {
	size := entry.TextSize([]byte(value))
	if at.Entry != 0 {
		entry.PutText(m.dict.Rewrite(at, []byte(name), size), []byte(value))
	} else {
		_, payload := m.dict.Insert(at, []byte(name), size)
		entry.PutText(payload, []byte(value))
		m.order = slices.Insert(m.order, at.Index, name)
	}
	m.values[name] = value
}

func (m *machine) forget(from, to int) {
	for _, name := range m.order[from:to] {
		delete(m.values, name)
	}
	if m.order = slices.Delete(m.order, from, to); len(m.order) == 0 {
		m.word = 0
	}
}

// findEach searches for some names, with other arguments between them.
func (m *machine) findEach(t *rapid.T, found func(name string, at Spot)) {
	step := rapid.IntRange(1, 2).Draw(t, "step")
	var args [][]byte
	for _, name := range rapid.SliceOfN(names, rapid.SampledFrom([]int{0, 150}).Draw(t, "least"), 200).Draw(t, "names") {
		args = append(args, []byte(name))
	}
	next := 0
	m.dict.FindEach(args, step, func(i int, at Spot) {
		if _, has := m.values[string(args[i])]; i != next || has != (at.Entry != 0) {
			t.Fatalf("call for argument %d, want %d; found %#x, want %v", i, next, at.Entry, has)
		}
		next += step
		found(string(args[i]), at)
	})
	if next < len(args) {
		t.Fatalf("FindEach stopped at %d of %d", next, len(args))
	}
}

func (m *machine) Put(t *rapid.T) {
	name := names.Draw(t, "name")
	at := m.dict.Find([]byte(name))
	if at.Entry == 0 {
		at.Index = rapid.IntRange(0, len(m.order)).Draw(t, "index")
	}
	m.put(at, name, values.Draw(t, "value"))
}

func (m *machine) PutEach(t *rapid.T) {
	value, unpackAt := values.Draw(t, "value"), 400-rapid.IntRange(0, 400).Draw(t, "early")
	m.findEach(t, func(name string, at Spot) {
		if m.dict.IsPacked() && at.Entry == 0 && m.dict.Len() >= unpackAt {
			m.dict.Unpack()
		}
		m.put(at, name, value)
	})
}

func (m *machine) DeleteEach(t *rapid.T) {
	m.findEach(t, func(name string, at Spot) {
		if at.Entry != 0 {
			m.dict.Delete(at)
			i := slices.Index(m.order, name)
			m.forget(i, i+1)
		}
	})
}

func (m *machine) DeleteRange(t *rapid.T) {
	if m.dict.Exists() && m.dict.IsPacked() {
		from := rapid.IntRange(0, len(m.order)).Draw(t, "from")
		to := rapid.IntRange(from, len(m.order)).Draw(t, "to")
		m.dict.DeleteRange(from, to)
		m.forget(from, to)
	}
}

func (m *machine) SetWord(t *rapid.T) {
	if m.dict.Exists() {
		m.word = rapid.Uint64().Draw(t, "word")
		*m.dict.Word() = m.word
	}
}

func (m *machine) Copy(t *rapid.T) {
	if m.dict.IsPacked() {
		return
	}
	clone := object.New(m.dict.Env, object.Hash)
	copy(clone.Reform(object.Linked, len(m.dict.Value())), m.dict.Value())
	Unshare(clone.Env, clone.Value())
	m.free()
	if m.dict.Object = clone; Count(clone.Value()) != len(m.order) {
		t.Fatalf("Count() = %d, want %d", Count(clone.Value()), len(m.order))
	}
}

func (m *machine) free() {
	if !m.dict.IsPacked() {
		Free(m.dict.Arena, m.dict.Value())
	}
	m.dict.Remove()
}

func (m *machine) Check(t *rapid.T) {
	d := m.dict
	if d.Len() != len(m.order) || d.Exists() != (len(m.order) > 0) {
		t.Fatalf("Len() = %d and Exists() = %v, with %d entries", d.Len(), d.Exists(), len(m.order))
	}
	i := 0
	for e := range d.All {
		name := string(e.Name())
		if want, has := m.values[name]; !has || valueOf(e) != want || d.Find(e.Name()).Entry != e {
			t.Fatalf("entry %q is stray, lost or has the wrong value", name)
		}
		if d.IsPacked() && (name != m.order[i] || d.At(i) != e) {
			t.Fatalf("entry %d is %q, want %q", i, name, m.order[i])
		}
		i++
	}
	if i != len(m.order) {
		t.Fatalf("All gave %d entries, want %d", i, len(m.order))
	}
	if d.Exists() && (*d.Word() != m.word || d.Find(d.Random().Name()).Entry == 0) {
		t.Fatalf("the word is %d, want %d; or Random gave a stray entry", *d.Word(), m.word)
	}
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := &object.Env{Arena: arenatest.New(t)}
		m := &machine{dict: Dict{object.New(env, object.Hash)}, values: map[string]string{}}
		t.Repeat(rapid.StateMachineActions(m))
		m.free()
	})
}

func TestPackedLayoutHoldsAllItHasRoomFor(t *testing.T) {
	env := &object.Env{Arena: arenatest.New(t)}
	m := &machine{dict: Dict{object.New(env, object.Hash)}, values: map[string]string{}}
	defer m.free()
	for size := 4 << 20; size > 0; size /= 2 {
		for name := strconv.Itoa(len(m.order)); m.dict.Room(len(name) + size); name = strconv.Itoa(len(m.order)) {
			m.put(m.dict.Find([]byte(name)), name, strings.Repeat("v", size))
		}
	}
	for name, want := range m.values {
		if e := m.dict.Find([]byte(name)).Entry; e == 0 || valueOf(e) != want {
			t.Errorf("entry %s is lost or has the wrong value", name)
		}
	}
}
