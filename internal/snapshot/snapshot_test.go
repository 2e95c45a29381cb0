package snapshot

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
)

var (
	sampleHeader = Header{Secret: 7, Record: 1 << 40, Keys: []int{3, 0, 2}, Preamble: [][][]byte{{[]byte("SCRIPT"), {}}}}

	largeList = Head{DB: 2, Key: []byte("list"), Type: object.List, Count: 3}
	largeHash = Head{Key: []byte("hash"), Type: object.Hash, Deadline: 99, Count: 2, Counter: 300}

	sampleBlocks = [][]Item{{
		{Head: Head{Key: []byte("s"), Type: object.String, Count: 2}, Contents: Contents{Text: []byte("hi")}, Last: true},
		{Head: largeList, Shape: Opening, ID: 1},
		{Head: largeHash, Shape: Opening, ID: 2},
		{Head: largeList, Shape: Piece, ID: 1, Contents: members(2, "c")},
		{Head: largeHash, Shape: Piece, ID: 2, Contents: field("f", 299)},
	}, {
		{Head: Head{DB: 2, Key: []byte{}, Type: object.Set, Count: 2}, Contents: members(0, "x", "y"), Last: true},
		{Head: largeList, Shape: Piece, ID: 1, Contents: members(0, "a", "b"), Last: true},
		{Head: largeHash, Shape: Piece, ID: 2, Contents: field("g", 4), Last: true},
		{
			Head:     Head{Key: []byte("z"), Type: object.ZSet, Count: 1},
			Contents: Contents{Elements: []element.Element{element.Scored([]byte("m"), -1.5)}}, Last: true,
		},
	}}
)

func members(index int, names ...string) Contents {
	c := Contents{Index: index}
	for _, name := range names {
		c.Elements = append(c.Elements, element.Element{Name: []byte(name)})
	}
	return c
}

func field(name string, added uint64) Contents {
	return Contents{Elements: []element.Element{{Name: []byte(name), Value: []byte("v"), Number: added}}}
}

func encodeItems(items []Item) (b []byte) {
	for _, it := range items {
		switch it.Shape {
		case Whole:
			b = AppendWhole(b, &it.Head)
		case Opening:
			b = AppendOpening(b, &it.Head, it.ID)
		case Piece:
			b = AppendPiece(b, it.Type, it.ID, it.Index)
			SetCount(b, len(b), it.Len())
		}
		b = append(b, it.Text...)
		for _, e := range it.Elements {
			b = AppendElement(b, it.Type, e)
		}
	}
	return b
}

func encode(t testing.TB, h Header, blocks ...[]byte) []byte {
	var file bytes.Buffer
	w, err := NewWriter(&file, h)
	for _, block := range blocks {
		err = errors.Join(err, w.WriteItems(block))
	}
	if err = errors.Join(err, w.Finish()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func sampleFile(t testing.TB) []byte {
	return encode(t, sampleHeader, encodeItems(sampleBlocks[0]), encodeItems(sampleBlocks[1]))
}

func decode(t *testing.T, file []byte, visit func([]Item)) (Header, error) {
	d, err := NewDecoder(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return Header{}, err
	}
	for {
		items, err := d.Next()
		if errors.Is(err, io.EOF) {
			return d.Header(), nil
		} else if err != nil {
			return Header{}, err
		}
		visit(items)
	}
}

func ignore([]Item) {}

func TestRoundTrip(t *testing.T) {
	want := sampleBlocks
	h, err := decode(t, sampleFile(t), func(items []Item) {
		for i := range items {
			items[i].Offset = 0
		}
		if !reflect.DeepEqual(items, want[0]) {
			t.Errorf("got  %+v\nwant %+v", items, want[0])
		}
		want = want[1:]
	})
	if err != nil || len(want) > 0 || !reflect.DeepEqual(h, sampleHeader) {
		t.Errorf("got %+v and %v, with %d blocks unread", h, err, len(want))
	}
}

func TestEveryFlipAndCutIsReported(t *testing.T) {
	file := sampleFile(t)
	for at := range file {
		var fault *Error
		if _, err := decode(t, file[:at], ignore); !errors.As(err, &fault) || !errors.Is(err, ErrTruncated) || fault.Offset > int64(at) {
			t.Fatalf("cut at %d: got %v", at, err)
		}
		for bit := range 8 {
			flipped := bytes.Clone(file)
			flipped[at] ^= 1 << bit
			if _, err := decode(t, flipped, ignore); !errors.As(err, &fault) || fault.Offset > int64(at) {
				t.Fatalf("bit %d of byte %d flipped: got %v", bit, at, err)
			}
		}
	}
}

func TestItemsMustAddUp(t *testing.T) {
	opening := Item{Head: largeList, Shape: Opening}
	piece := func(index int, names ...string) Item {
		return Item{Head: largeList, Shape: Piece, Contents: members(index, names...)}
	}
	for name, items := range map[string][]Item{
		"no key":              {},
		"uncounted key":       {sampleBlocks[0][0]},
		"unfinished value":    {opening, piece(0, "a")},
		"piece before head":   {piece(0, "a", "b", "c"), opening},
		"piece in the middle": {opening, piece(1, "b"), piece(0, "a"), piece(2, "c")},
		"piece twice":         {opening, piece(0, "a"), piece(0, "a"), piece(2, "c")},
		"too many elements":   {opening, piece(0, "a", "b", "c", "d")},
	} {
		if _, err := decode(t, encode(t, Header{Keys: []int{0, 0, 1}}, encodeItems(items)), ignore); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := decode(t, encode(t, Header{Keys: []int{1 << 30}}), ignore); !errors.Is(err, ErrTruncated) {
		t.Errorf("more keys than bytes: got %v", err)
	}
}

// FuzzDecoder tries its input as a file and, to get past the checksums, as a block of items.
func FuzzDecoder(f *testing.F) {
	f.Add(sampleFile(f))
	f.Add(encodeItems(slices.Concat(sampleBlocks...)))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, file := range [][]byte{input, encode(t, sampleHeader, input)} {
			var fault *Error
			if _, err := decode(t, file, ignore); err != nil && !errors.As(err, &fault) {
				t.Fatalf("untyped error: %v", err)
			}
		}
	})
}
