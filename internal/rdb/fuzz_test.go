package rdb

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/listpack"
	"github.com/riffledb/riffle/internal/types/stream"
)

// bodies are a type byte and a value, in each encoding.
var bodies = []string{
	"\x00\xc1\x39\x30",
	"\x00\xc3\x05\x1e\x00a\xe0\x14\x00",
	"\x01\x02\x01a\x01a",
	"\x02\x05\x01a\x01b\x011\x012\x013",
	"\x03\x02\x01a\x031.5\x01b\xfe",
	"\x04\x02\x01f\x01v\x01g\x09long text",
	"\x05\x01\x01m\x00\x00\x00\x00\x00\x00\xf8\x3f",
	"\x09\x08\x01\x01f\x01\x01v-\xff",
	"\x0a" + twoInZiplist, "\x0c" + twoInZiplist, "\x0d" + twoInZiplist, "\x0e\x01" + twoInZiplist,
	"\x0b\x0c\x02\x00\x00\x00\x02\x00\x00\x00\x01\x00\x02\x00",
	"\x10" + twoInListpack, "\x11" + twoInListpack, "\x12\x02\x01\x01p\x02" + twoInListpack, "\x14" + twoInListpack,
	"\x16\x02\x07\x01f\x01v\x00\x01g\x09long text",
	"\x18\x07\x00\x00\x00\x00\x00\x00\x00\x02\x03\x01f\x01v\x01\x01g\x09long text",
	"\x17\x0e\x0e\x00\x00\x00\x03\x00\x81a\x02\x01\x01\x07\x01\xff",
	"\x0f\x01\x10" + noChecksum + "\x00\x00\x00\x00\x00\x00\x00\x01" + twoInNode + "\x02\x00\x02\x00",
}

const (
	twoInZiplist  = "\x10\x10\x00\x00\x00\x0d\x00\x00\x00\x02\x00\x00\x01a\x03\xf2\xff"
	twoInListpack = "\x0c\x0c\x00\x00\x00\x02\x00\x81a\x02\x01\x01\xff"
	// The first entry shares the node's names, and the second has its own.
	twoInNode = "\x2d\x2d\x00\x00\x00\x11\x00\x02\x01\x00\x01\x01\x01\x81f\x02\x00\x01" +
		"\x02\x01\x00\x01\x00\x01\x81v\x02\x04\x01" + "\x00\x01\x00\x01\x01\x01\x01\x01\x81g\x02\xc1\x00\x02\x06\x01\xff"
	noChecksum = "\x00\x00\x00\x00\x00\x00\x00\x00"
	footer     = "\x0e\x00" + noChecksum
)

// newTx returns a source of scratch values, with limits that short input crosses.
func newTx(t testing.TB) *keyspace.Tx {
	limits := object.Limits{
		HashEntries: 3, HashValue: 8, SetIntegers: 4, SetEntries: 3, SetValue: 8, ZSetEntries: 3, ZSetValue: 8, ListSize: 2,
		StreamReceiptSeconds: 100, StreamReceipts: 100,
	}
	ks, err := keyspace.New(1, limits, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	tx := ks.NewTx(func() {})
	t.Cleanup(func() {
		tx.Trim()
		ks.Close()
	})
	return tx
}

// settled returns a function that frees scratch values, and checks that none leaked.
func settled(t *testing.T, tx *keyspace.Tx) func() {
	tx.Trim()
	before := tx.Used()
	return func() {
		tx.Settle()
		tx.Unlock()
		if tx.Trim(); tx.Used() != before {
			t.Errorf("%d bytes leaked", tx.Used()-before)
		}
	}
}

// checkValue checks the rules of a collection, and returns its elements.
func checkValue(t *testing.T, o *object.Object) (texts []string) {
	if o.Type() == object.String {
		return []string{string(o.Value())}
	}
	seen, encoder := map[string]bool{}, new(Encoder)
	visit := func(e element.Element) {
		if seen[string(e.Name)] && o.Type() != object.List || o.Type() == object.ZSet && math.IsNaN(e.Score()) {
			t.Fatalf("%q is repeated or has no score", e.Name)
		}
		seen[string(e.Name)], texts = true, append(texts, string(encoder.AppendElement(nil, o.Type(), e)))
	}
	if o.Type() != object.Hash {
		element.Each(o, visit)
	} else {
		for field := range hash.Of(o).InAddedOrder {
			visit(element.At(object.Hash, field))
		}
	}
	if len(texts) == 0 || len(texts) != element.Len(o) {
		t.Fatalf("%d elements, but a length of %d", len(texts), element.Len(o))
	}
	if o.Type() == object.Stream {
		return entriesOf(stream.Of(o, nil))
	}
	if o.Type() == object.Set {
		slices.Sort(texts)
	}
	return texts
}

func entriesOf(s stream.Stream) (texts []string) {
	s.Range(stream.ID{}, stream.MaxID, false, func(e stream.Entry) bool {
		texts = append(texts, string(e.ID.Append(nil)))
		for range e.Len() {
			field, value := e.Next()
			texts = append(texts, string(field), string(value))
		}
		return true
	})
	return texts
}

func FuzzDump(f *testing.F) {
	tx := newTx(f)
	for _, body := range bodies {
		if _, err := ParseDump([]byte(body+footer), tx.Scratch); err != nil {
			f.Errorf("%q: %v", body, err)
		}
		tx.Settle()
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		defer settled(t, tx)()
		_, _ = ParseLibraries([]byte(body + footer))
		o, err := ParseDump([]byte(body+footer), tx.Scratch)
		if err != nil {
			return
		}
		again, err := ParseDump(AppendDump(nil, o, Style{Compress: true}), tx.Scratch)
		if err != nil || !slices.Equal(checkValue(t, again), checkValue(t, o)) {
			t.Fatalf("the value did not survive a round trip: %v", err)
		}
	})
}

func readAll(t *testing.T, tx *keyspace.Tx, file []byte) error {
	defer settled(t, tx)()
	r, err := NewReader(bytes.NewReader(file), int64(len(file)))
	for err == nil {
		var it *Item
		if it, err = r.Next(); err == nil && it.Kind == Key && it.Type != object.String {
			o := tx.Scratch(it.Type)
			if err = r.Build(o); err == nil && o.Exists() {
				checkValue(t, o)
			}
		}
	}
	return err
}

func FuzzReader(f *testing.F) {
	const hints = "\xfa\x01a\x01b\xfe\x00\xfb\x01\x01\xf4\x00\x01\x00\xf5\x01f\xf7\x01\x02\x01\x05\x01s\x00\xfd\x01\x02\x03\x04\xf8\x01\xf9\x01"
	for _, body := range bodies {
		f.Add([]byte("REDIS0014" + hints + body[:1] + "\x01k" + body[1:] + "\xff" + noChecksum))
		f.Add([]byte("VALKEY080" + body[:1] + "\x01k" + body[1:] + "\xff" + noChecksum))
	}
	tx := newTx(f)
	f.Fuzz(func(t *testing.T, file []byte) {
		var located *Error
		if err := readAll(t, tx, file); !errors.Is(err, io.EOF) && !errors.As(err, &located) {
			t.Fatalf("%v does not say where", err)
		}
	})
}

func FuzzLZF(f *testing.F) {
	f.Add([]byte(strings.Repeat("abcd", 200) + "and some that does not repeat at all, abcd"))
	var c compressor
	f.Fuzz(func(t *testing.T, text []byte) {
		if out := make([]byte, expandedSize(text)); decompress(out, text) && decompress(out[:len(out)/2], text) != (len(out) == 0) {
			t.Fatalf("%q expands to two lengths", text)
		}
		packed, out := c.compress(nil, text), make([]byte, len(text))
		if !decompress(out, packed) || !bytes.Equal(out, text) || expandedSize(packed) != uint64(len(text)) {
			t.Fatalf("%q came back as %q", text, out)
		}
	})
}

func TestEveryCutAndFlippedBitIsNoticed(t *testing.T) {
	var b bytes.Buffer
	w := NewWriter(&b, writtenVersion, []int{2}, Style{Compress: true})
	w.Key(0, []byte("text"), object.String, 4102444800000)
	w.String(bytes.Repeat([]byte("ab"), 40))
	w.Key(0, []byte("hash"), object.Hash, object.Never)
	w.Count(1)
	w.Elements(object.Hash, []element.Element{{Name: []byte("f"), Value: []byte("1")}})
	tx := newTx(t)
	if err := errors.Join(w.Finish(), readAll(t, tx, b.Bytes())); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	for bit := range 8 * b.Len() {
		flipped := bytes.Clone(b.Bytes())
		flipped[bit/8] ^= 1 << (bit % 8)
		if errors.Is(readAll(t, tx, flipped), io.EOF) || errors.Is(readAll(t, tx, flipped[:bit/8]), io.EOF) {
			t.Errorf("damage at bit %d of byte %d went unnoticed", bit%8, bit/8)
		}
	}
}

func TestFalseSizesReserveLittle(t *testing.T) {
	const size, most = 16 << 20, 4 << 20
	intset := append([]byte("\x02\x00\x00\x00\x00\x00\x80\x00"), make([]byte, size)...)
	tx := newTx(t)
	defer settled(t, tx)()
	refuse := func(payload []byte) {
		if _, err := ParseDump(append(payload, footer...), tx.Scratch); !errors.Is(err, ErrMalformed) {
			t.Errorf("got %v", err)
		}
	}
	refuse((&Encoder{Style: Style{Compress: true}}).AppendString([]byte{11}, intset))
	if used := tx.Used(); used > most {
		t.Errorf("an intset of zeros reserved %d bytes", used)
	}
	lzf := append(appendLength(appendLength([]byte{0, stringLZF}, size/64), size*4/3), make([]byte, size/64)...)
	decoders.Get() // Its buffer is large enough already.
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	refuse(lzf)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > most {
		t.Errorf("bad LZF data allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

// A listpack's count is unknown if it is long, and may be false. Either way, the
// first batch must not be taken for the whole.
func TestAListpackLongerThanItsCount(t *testing.T) {
	const texts, unknown = 6 * batchElements, 0xffff
	tx := newTx(t)
	limits := tx.Limits()
	limits.HashEntries, limits.SetEntries, limits.ZSetEntries = 2*batchElements, 2*batchElements, 2*batchElements
	defer settled(t, tx)()
	entries := make([]byte, listpack.HeaderSize)
	for i := range texts {
		entries = listpack.AppendText(entries, fmt.Appendf(nil, "%d.5", i))
	}
	for code, want := range map[byte]int{16: texts / 2, 17: texts / 2, 20: texts} {
		parse := func(count int) (*object.Object, error) {
			return ParseDump(append(new(Encoder).AppendString([]byte{code}, listpack.Seal(entries, count)), footer...), tx.Scratch)
		}
		if o, err := parse(unknown); err != nil || len(checkValue(t, o)) != want {
			t.Errorf("type %d lost elements: %v", code, err)
		}
		if _, err := parse(2); !errors.Is(err, ErrMalformed) {
			t.Errorf("type %d with a false count: got %v", code, err)
		}
	}
}
