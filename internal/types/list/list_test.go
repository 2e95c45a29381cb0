package list

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/arena/arenatest"
	"github.com/riffledb/riffle/internal/object"
)

var (
	sides = rapid.SampledFrom([]Side{Left, Right})
	// Numbers and lengths lie around the points where the layout changes.
	numbers = rapid.Custom(func(t *rapid.T) string {
		n := int64(1) << rapid.SampledFrom([]int{0, 7, 12, 15, 23, 31, 63}).Draw(t, "bits")
		return strconv.FormatInt(n*rapid.Int64Range(-1, 1).Draw(t, "sign")+rapid.Int64Range(-1, 1).Draw(t, "off"), 10)
	})
	runs = rapid.Custom(func(t *rapid.T) string {
		length := rapid.SampledFrom([]int{30, 63, 125, 300, 1000, 4095, 8192, 16378}).Draw(t, "length")
		return strings.Repeat("x", length+rapid.IntRange(0, 1).Draw(t, "more"))
	})
	texts = rapid.OneOf(rapid.SampledFrom([]string{"", "a", "b", "-0", "01"}), numbers, runs)
)

func newList(t arenatest.T, setting int) *List {
	env := &object.Env{Arena: arenatest.New(t), Limits: object.Limits{ListSize: setting}}
	l := Of(object.New(env, object.List))
	t.Cleanup(func() { l.Drop(Left, l.Len()) })
	return &l
}

// A machine changes a list, and a slice that models it alike.
type machine struct {
	list  *List
	model []string
}

func (m *machine) edge(side Side) int { return int(side) * (len(m.model) - 1) }

func (m *machine) push(side Side, text string) {
	m.model = slices.Insert(m.model, int(side)*len(m.model), text)
}

func (m *machine) index(t *rapid.T) int {
	if len(m.model) == 0 {
		t.Skip("the list is empty")
	}
	// Left to itself, rapid would seldom leave the start.
	return rapid.IntRange(0, 1<<20).Draw(t, "index") * 7919 % len(m.model)
}

func (m *machine) Push(t *rapid.T) {
	side, pattern := sides.Draw(t, "side"), rapid.SliceOfN(texts, 1, 5).Draw(t, "texts")
	var args [][]byte
	for _, text := range slices.Repeat(pattern, rapid.IntRange(1, 30).Draw(t, "times")) {
		if len(text) < 100 {
			text += strings.Repeat("0", len(args)%2*len(m.model)%17)
		}
		args = append(args, []byte(text))
		m.push(side, text)
	}
	m.list.Push(side, args...)
}

func (m *machine) Trim(t *rapid.T) {
	left := m.index(t)
	right := rapid.IntRange(0, len(m.model)-left).Draw(t, "right")
	m.list.Trim(left, right)
	m.model = m.model[left : len(m.model)-right]
}

func (m *machine) Rotate(t *rapid.T) {
	m.index(t)
	from, to := sides.Draw(t, "from"), sides.Draw(t, "to")
	m.list.Rotate(from, to)
	i := m.edge(from)
	text := m.model[i]
	m.model = slices.Delete(m.model, i, i+1)
	m.push(to, text)
}

func (m *machine) Set(t *rapid.T) {
	i, text := m.index(t), texts.Draw(t, "text")
	if m.model[i] = text; !m.list.Set(i, []byte(text)) || m.list.Set(len(m.model), nil) {
		t.Fatal("Set is wrong about the range")
	}
}

func (m *machine) Insert(t *rapid.T) {
	// A pivot made for the purpose reaches every place, despite duplicates.
	i, side, text := m.index(t), sides.Draw(t, "side"), texts.Draw(t, "text")
	m.model[i] = "pivot" + strconv.Itoa(i)
	m.list.Set(i, []byte(m.model[i]))
	if !m.list.Insert([]byte(m.model[i]), side, []byte(text)) || m.list.Insert([]byte("absent"), side, nil) {
		t.Fatal("Insert is wrong about the pivot")
	}
	m.model = slices.Insert(m.model, slices.Index(m.model, m.model[i])+int(side), text)
}

func (m *machine) matches(text string, from Side) (indexes []int) {
	for i := range m.model {
		if m.model[i] == text {
			indexes = append(indexes, i)
		}
	}
	if from == Right {
		slices.Reverse(indexes)
	}
	return indexes
}

func (m *machine) Delete(t *rapid.T) {
	text, from := m.model[m.index(t)], sides.Draw(t, "from")
	most := rapid.SampledFrom([]int{1, 2, 9, math.MaxInt}).Draw(t, "most")
	want := m.matches(text, from)
	want = want[:min(most, len(want))]
	if got := m.list.Delete([]byte(text), from, most); got != len(want) {
		t.Fatalf("deleted %d, want %d", got, len(want))
	}
	slices.Sort(want)
	for _, i := range slices.Backward(want) {
		m.model = slices.Delete(m.model, i, i+1)
	}
}

func (m *machine) Search(t *rapid.T) {
	text, from, count := m.model[m.index(t)], sides.Draw(t, "from"), m.index(t)+1
	got := slices.Collect(func(yield func(int) bool) { m.list.Search([]byte(text), from, count, yield) })
	want := slices.DeleteFunc(m.matches(text, from), func(i int) bool { return max(i-m.edge(from), m.edge(from)-i) >= count })
	if !slices.Equal(got, want) {
		t.Fatalf("found %v, want %v", got, want)
	}
}

func (m *machine) Copy(t *rapid.T) {
	if m.list.isPacked() {
		t.Skip("the record is all there is")
	}
	clone := object.New(m.list.Env, object.List)
	copy(clone.Reform(object.Linked, len(m.list.Value())), m.list.Value())
	Unshare(clone.Env, clone.Value())
	Free(clone.Arena, m.list.Value())
	m.list.Remove()
	if m.list.Object = clone; m.list.Len() != len(m.model) {
		t.Fatalf("the copy has %d elements, want %d", m.list.Len(), len(m.model))
	}
}

func (m *machine) Adopt(t *rapid.T) {
	source := newList(t, -5)
	for _, text := range rapid.SliceOfN(texts, 1, 3).Draw(t, "texts") {
		source.Push(Right, []byte(text))
	}
	entries, count := source.chunk(0).elements(), source.chunk(0).count()
	adopted := m.list.Adopt(entries, count)
	if adopted != m.list.setting().allows(count, len(entries)) {
		t.Fatalf("adopted is %v for %d elements in %d bytes", adopted, count, len(entries))
	}
	if adopted {
		source.Walk(0, count, Right, func(text []byte) { m.push(Right, string(text)) })
	}
}

func (m *machine) Check(t *rapid.T) {
	l, n := m.list, len(m.model)
	if l.Len() != n || l.Exists() != (n > 0) {
		t.Fatalf("Len() = %d and Exists() = %v, with %d elements", l.Len(), l.Exists(), n)
	}
	if n == 0 {
		if l.Delete(nil, Left, 1) != 0 {
			t.Fatal("deleted from an empty list")
		}
		return
	}
	var room Digits
	for side, stride := range []int{1, -1} {
		i := m.edge(Side(side))
		if string(l.Peek(Side(side), &room)) != m.model[i] {
			t.Fatalf("Peek(%d) is wrong", side)
		}
		l.Walk(i, n, Side(side).opposite(), func(text []byte) {
			if string(text) != m.model[i] || string(l.At(i, &room)) != m.model[i] {
				t.Fatalf("element %d is %.20q, or by index %.20q; want %.20q", i, text, l.At(i, &room), m.model[i])
			}
			i += stride
		})
	}
	for i := range l.chunks() {
		if c := l.chunk(i); c.count() == 0 || l.room(c, Left) < 0 || l.room(c, Right) < 0 {
			t.Fatalf("chunk %d is empty or overflows: %+v", i, *c.header())
		}
	}
}

func TestAgainstModel(t *testing.T) {
	for _, setting := range []int{-5, -2, -1, 0, 2, 5, 128} {
		t.Run(strconv.Itoa(setting), rapid.MakeCheck(func(t *rapid.T) {
			t.Repeat(rapid.StateMachineActions(&machine{list: newList(t, setting)}))
		}))
	}
}

func TestElementsWithLongTrailers(t *testing.T) {
	l := newList(t, -2)
	for _, length := range []int{1<<21 - 6, 1<<21 - 5, 20 << 20} {
		text := bytes.Repeat([]byte{0xFF}, length)
		l.Push(Right, text)
		if !bytes.Equal(l.Peek(Right, new(Digits)), text) || !bytes.Equal(l.At(l.Len()-1, new(Digits)), text) {
			t.Errorf("an element of %d bytes came back changed", length)
		}
	}
}

func TestPacksAgainAtHalfTheLimit(t *testing.T) {
	l := newList(t, 4)
	var packed []bool
	for range 5 {
		l.Push(Right, []byte("x"))
		packed = append(packed, l.isPacked())
	}
	for range 3 {
		l.Drop(Right, 1)
		packed = append(packed, l.isPacked())
	}
	if want := []bool{true, true, true, true, false, false, false, true}; !slices.Equal(packed, want) {
		t.Errorf("packed: %v, want %v", packed, want)
	}
}

var benchText = bytes.Repeat([]byte("x"), 32)

// What is adopted must be what pushing writes, or a search would miss it.
func FuzzAdopt(f *testing.F) {
	f.Add([]byte("\x81a\x02\x05\x01\xdf\xff\x02\xf1\x00\x40\x03\xe0\x40"+strings.Repeat("x", 64)+"\x42"), 5)
	for _, entry := range []string{"\x817\x02", "\xc0\x07\x02", "\xf2\x00\x40\x00\x04", "\xe0\x01a\x03", "\x81a\x03", "\x82a", "\xf5\x01"} {
		f.Add([]byte(entry), 1)
	}
	f.Fuzz(func(t *testing.T, entries []byte, count int) {
		adopter, pusher := newList(t, -2), newList(t, -5)
		if !adopter.Adopt(entries, count) {
			return
		}
		adopter.Walk(0, count, Right, func(text []byte) { pusher.Push(Right, text) })
		if pushed := pusher.chunk(0).elements(); !bytes.Equal(pushed, entries) {
			t.Fatalf("adopted %q, where pushing writes %q", entries, pushed)
		}
	})
}

func filledList(b *testing.B, length int) *List {
	l := newList(b, -2)
	for range length {
		l.Push(Right, benchText)
	}
	return l
}

func BenchmarkPush(b *testing.B) {
	l := newList(b, -2)
	for b.Loop() {
		if l.Push(Left, benchText); l.Len() == 1_000_000 {
			l.Drop(Left, l.Len())
		}
	}
}

func BenchmarkQueue(b *testing.B) {
	for _, length := range []int{0, 10, 100, 1_000_000} {
		b.Run(strconv.Itoa(length), func(b *testing.B) {
			l := filledList(b, length)
			var room Digits
			for b.Loop() {
				l.Push(Left, benchText)
				l.Peek(Right, &room)
				l.Drop(Right, 1)
			}
		})
	}
}

func BenchmarkAt(b *testing.B) {
	const length = 10_000_000
	l := filledList(b, length)
	var room Digits
	for i := 0; b.Loop(); i += 1_234_567 {
		l.At(i%length, &room)
	}
}
