package transfer

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/servertest"
	"github.com/riffledb/riffle/internal/types/element"
)

// convert is an export from a server that sends the given file.
func convert(file []byte, to format) error {
	w, err := rdb.NewWalker(bytes.NewReader(file), int64(len(file)), false)
	if err == nil {
		err = eachItem(w, func(string, ...any) {}, func(it *rdb.Item) error { return to.write(w, it) })
	}
	if err != nil {
		return err
	}
	return to.Finish()
}

type memoryFile struct{ bytes.Buffer }

func (f *memoryFile) WriteAt(b []byte, at int64) (int, error) { return copy(f.Bytes()[at:], b), nil }

// A file that has been spliced must verify, and hold the same data.
func FuzzSplice(f *testing.F) {
	addr, path := servertest.Start(f).Addr, f.TempDir()+"/seed.rdb"
	for line := range spellings {
		(&Import{File: standardStream, Replace: true, Options: at(f, addr)}).run(f.Context(), bytes.NewBufferString(line), io.Discard) //nolint:errcheck // One is not Lua.
		if err := (&Export{File: path, Format: "rdb", Scan: true, Options: at(f, addr)}).run(f.Context(), nil, io.Discard); err != nil {
			f.Fatal(err)
		}
		seed, _ := os.ReadFile(path)
		f.Add(seed[:len(seed)-8])
	}
	f.Fuzz(func(t *testing.T, unsummed []byte) {
		file := slices.Concat(unsummed, make([]byte, 8))
		var spliced, before, after memoryFile
		if convert(file, &lineWriter{out: &before}) != nil {
			return
		}
		if err := convert(file, rdbFormat{rdb.NewSplicer(&spliced, nil)}); err != nil {
			t.Fatal(err)
		}
		if bytes.HasSuffix(spliced.Bytes(), make([]byte, 8)) {
			t.Fatal("there is no checksum")
		}
		if err := rdb.Verify(bytes.NewReader(spliced.Bytes()), int64(spliced.Len())); err != nil {
			t.Fatal(err)
		}
		if err := convert(spliced.Bytes(), &lineWriter{out: &after}); err != nil || before.String() != after.String() {
			t.Fatalf("%s became %s: %v", &before, &after, err)
		}
	})
}

func BenchmarkConvert(b *testing.B) {
	for _, kind := range []object.Type{object.String, object.Hash} {
		var file, lines, out memoryFile
		w := rdb.NewWriter(&file, rdb.VersionFor(0, nil), nil, rdb.Style{})
		fields := make([]element.Element, 5)
		for i := range fields {
			fields[i] = element.Element{Name: fmt.Append(nil, "field", i), Value: []byte("deadbeef")}
		}
		for i := range 100_000 {
			if w.Key(0, fmt.Appendf(nil, "key:%012d", i), kind, object.Never); kind == object.String {
				w.String(fmt.Appendf(nil, "%032x", i))
			} else {
				w.Count(len(fields))
				w.Elements(kind, fields)
			}
		}
		if w.Finish() != nil || convert(file.Bytes(), &lineWriter{out: &lines}) != nil {
			b.Fatal("no input")
		}
		for name, run := range map[string]func() error{
			"to RDB":   func() error { out.Reset(); return convert(file.Bytes(), rdbFormat{rdb.NewSplicer(&out, nil)}) },
			"to lines": func() error { return convert(file.Bytes(), &lineWriter{out: io.Discard}) },
			"from lines": func() error {
				return readLines(bytes.NewReader(lines.Bytes()), &rewriter{lineWriter: lineWriter{out: io.Discard}})
			},
		} {
			b.Run(fmt.Sprint(kind, " ", name), func(b *testing.B) {
				for b.Loop() {
					if err := run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
