package element

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/arena/arenatest"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/zset"
)

var limits = object.Limits{
	HashEntries: 8, HashValue: 64, SetIntegers: 12, SetEntries: 8, SetValue: 64, ZSetEntries: 8, ZSetValue: 64,
}

func newObject(t *rapid.T, kind object.Type) *object.Object {
	o := object.New(&object.Env{Arena: arenatest.New(t), Limits: limits}, kind)
	t.Cleanup(func() {
		switch {
		case o.Form() != object.Linked:
		case kind == object.ZSet:
			zset.Free(o.Arena, o.Value())
		case kind == object.Hash:
			hash.Free(o.Arena, o.Value())
		default:
			dict.Free(o.Arena, o.Value())
		}
		o.Remove()
	})
	return o
}

func TestElementsComeBackWhateverTheirOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]object.Type{object.Hash, object.Set, object.ZSet}).Draw(t, "type")
		want := make([]Element, rapid.SampledFrom([]int{1, 5, 8, 9, 13, 700}).Draw(t, "count"))
		prefix := rapid.SampledFrom([]string{"", "m", "longer than a key", strings.Repeat("x", 99)}).Draw(t, "prefix")
		for i := range want {
			switch name := fmt.Append(nil, prefix, 1000+i); kind {
			case object.Hash:
				want[i] = Element{name, name[1:], uint64(3 * i), object.Deadline(i % 3 * (1000 - i%7))}
			case object.ZSet:
				want[i] = Scored(name, math.Pow(float64(i/60-4), 3))
			default:
				want[i] = Element{Name: name}
			}
		}
		var b Builder
		o := newObject(t, kind)
		b.Start(o, len(want))
		for batch := range slices.Chunk(rapid.Permutation(want).Draw(t, "order"), rapid.IntRange(1, 99).Draw(t, "batch")) {
			if err := b.Add(batch); err != nil {
				t.Fatal(err)
			}
		}
		b.Finish(5000)

		var got []string
		Each(o, func(e Element) { got = append(got, fmt.Sprint(e)) })
		if kind == object.Set || kind == object.Hash && o.Form() == object.Linked {
			slices.Sort(got)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) || Len(o) != len(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if kind == object.Hash && Counter(o) != 5000 {
			t.Fatalf("the counter is %d", Counter(o))
		}
	})
}

func TestDuplicatesAreRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]object.Type{object.Hash, object.Set, object.ZSet}).Draw(t, "type")
		batch := make([]Element, rapid.IntRange(1, 30).Draw(t, "count"))
		prefix := rapid.SampledFrom([]string{"", "m"}).Draw(t, "prefix")
		deadline := object.Deadline(rapid.IntRange(0, 1).Draw(t, "deadline"))
		for i := range batch {
			batch[i] = Element{Name: fmt.Append(nil, prefix, i), Deadline: deadline}
		}
		var b Builder
		b.Start(newObject(t, kind), len(batch)+1)
		if err := b.Add(append(batch, batch[0])); !errors.Is(err, ErrDuplicate) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestAHashLoadedAtOnceIsAsIfLoadedByFields(t *testing.T) {
	text := rapid.SampledFrom([]string{"", "a", "b", "c", "d", "e", "f", "g", "h", "i", strings.Repeat("x", 64), strings.Repeat("x", 65)})
	rapid.Check(t, func(t *rapid.T) {
		fields := make([]Element, rapid.IntRange(1, 9).Draw(t, "count"))
		for i := range fields {
			fields[i] = Element{Name: []byte(text.Draw(t, "name")), Value: []byte(text.Draw(t, "value")), Number: uint64(50 * i)}
		}
		load := func(batchSize int) string {
			var b Builder
			o := newObject(t, object.Hash)
			b.Start(o, len(fields))
			for batch := range slices.Chunk(fields, batchSize) {
				if err := b.Add(batch); err != nil {
					return err.Error()
				}
			}
			var found []Element
			for _, field := range fields {
				found = append(found, At(object.Hash, hash.Of(o).Dict.Find(field.Name).Entry))
			}
			return fmt.Sprint(o.Form(), Len(o), Counter(o), len(o.Value()), found)
		}
		if got, want := load(len(fields)), load(1); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
