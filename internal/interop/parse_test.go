package interop

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/resp"
)

const sampleManifest = "file old seq 1 type h\nfile \"a b\" seq 2 type i startoffset 0\nfile base seq 2 type b\ntype i seq 3 file c\n"

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sampleManifest)
	for _, text := range []string{
		sampleManifest, utf16, "\ufeff" + sampleManifest, "\ufeff# Restored.\n" + sampleManifest, strings.TrimSpace(sampleManifest),
		strings.ReplaceAll(sampleManifest, "\n", "\r\n"), strings.ReplaceAll(sampleManifest, "\n", "\r"),
		strings.ReplaceAll(sampleManifest, "\n", " \n\n\t"),
	} {
		if got, err := parseManifest([]byte(text)); !slices.Equal(got, []string{"base", "a b", "c"}) {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func TestBadManifestLinesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"file c seq 4 type i":                     "listed twice",
		"file d seq 3 type i":                     "not a number above 3",
		"file d seq 4 type b":                     "unexpected type",
		"file d seq 4":                            "unexpected type",
		"file ../d seq 4 type i":                  "not the name of a file",
		"file d seq":                              "pairs of words",
		"file d seq 4 type i file e seq 5 type i": "occurs twice",
	} {
		_, err := parseManifest([]byte(sampleManifest + line))
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "line 5: ") || !strings.Contains(text, want) {
			t.Errorf("%q gave %v", line, err)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(sampleManifest))
	f.Fuzz(func(t *testing.T, text []byte) {
		names, err := parseManifest(text)
		distinct := slices.Compact(slices.Sorted(slices.Values(names)))
		if (err == nil) != (len(names) > 0) || len(distinct) < len(names) || strings.ContainsAny(strings.Join(names, ""), `/\`) {
			t.Fatalf("got %q, %v", names, err)
		}
	})
}

// readUnits renders the whole units of an AOF. end is negative if the rest is damaged.
func readUnits(source io.Reader) (units string, end int64) {
	r := commandReader{source: source, parser: resp.Parser{MaxBulk: math.MaxInt32}}
	for {
		unit, err := r.nextUnit()
		if errors.Is(err, io.EOF) {
			return units, r.unitStart
		} else if err != nil {
			return units, -1
		}
		for _, c := range unit {
			units += fmt.Sprintf("%d %q %t\n", c.offset, c.args, countsFromNow(c.args))
		}
	}
}

func FuzzAOF(f *testing.F) {
	f.Add("#TS:1\r\n" + redistest.Encode("MULTI") + redistest.Encode("SET", "k", "v", "EX", "1") + redistest.Encode("EXEC") + "*2\r\n$1")
	f.Fuzz(func(t *testing.T, text string) {
		units, end := readUnits(strings.NewReader(text))
		if slowly, slowEnd := readUnits(iotest.OneByteReader(strings.NewReader(text))); slowly != units || slowEnd != end {
			t.Fatalf("read a byte at a time, %s to %d became %s to %d", units, end, slowly, slowEnd)
		}
		if kept, keptEnd := readUnits(strings.NewReader(text[:max(end, 0)])); end >= 0 && (kept != units || keptEnd != end) {
			t.Fatalf("cut at %d, %s became %s", end, units, kept)
		}
	})
}
