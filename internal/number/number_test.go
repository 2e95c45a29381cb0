package number

import (
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestAppendFloat(t *testing.T) {
	for _, want := range []string{
		"0", "-0", "1", "-1.5", "0.1", "0.000001", "1e-7", "1234.56789012", "inf", "-inf",
		"4611686018427387904", "1e+22", "99999999999999990000000", "5e-324", "1.7976931348623157e+308",
	} {
		f, ok := ParseFloat([]byte(want))
		if got := AppendFloat(nil, f); !ok || string(got) != want {
			t.Errorf("%s prints as %s (valid: %v)", want, got, ok)
		}
	}
}

func TestScoresAreStricterThanBounds(t *testing.T) {
	for text, want := range map[string]float64{"": 0, "  1": 1, "2\x00x": 2, "1e999": math.Inf(1), "1e-999": 0} {
		if _, ok := ParseFloat([]byte(text)); ok {
			t.Errorf("%q is taken as a score", text)
		}
		if got, ok := ParseBound([]byte(text)); !ok || got != want {
			t.Errorf("bound %q = %v, %v", text, got, ok)
		}
	}
}

func TestVeryLongScore(t *testing.T) {
	const halfway = "9007199254740993" // Between two doubles, so a far digit decides.
	zeros := strings.Repeat("0", 1_000_000)
	for i, c := range []struct {
		text string
		want float64
	}{
		{halfway + "." + zeros, 9007199254740992},
		{halfway + "." + zeros + "1", 9007199254740994},
		{"0." + zeros + "1e1000001", 1},
		{"1" + zeros + "e-1000000", 1},
	} {
		if got, ok := ParseFloat([]byte(c.text)); !ok || got != c.want {
			t.Errorf("case %d: got %v, %v", i, got, ok)
		}
	}
}

func mustExtended(t testing.TB, text string) Extended {
	t.Helper()
	x, ok := ParseExtended([]byte(text))
	if !ok {
		t.Fatalf("%q does not parse", text)
	}
	return x
}

func TestExtendedAdd(t *testing.T) {
	for _, c := range [][3]string{
		{"0.1", "0.2", "0.3"},
		{"10.5", "-10.5", "0"},
		{"5.0e3", "2.0e2", "5200"},
		{"0", "-1e-30", "0"},
		{"1000", "0.1", "1000.09999999999999998"},
		{"18446744073709551615", "1", "18446744073709551616"},
	} {
		sum, finite := mustExtended(t, c[0]).Add(mustExtended(t, c[1]))
		if got := sum.Append(nil); !finite || string(got) != c[2] {
			t.Errorf("%s + %s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestExtendedCmp(t *testing.T) {
	ascending := strings.Fields("-inf -1e4000 -3 -2 -1e-4940 0 1e-4940 0.5 2 3 1e4000 inf")
	for i, a := range ascending {
		for j, b := range ascending {
			if got := mustExtended(t, a).Cmp(mustExtended(t, b)); got != min(max(i-j, -1), 1) {
				t.Errorf("Cmp(%s, %s) = %d", a, b, got)
			}
		}
	}
}

func TestEverydayNumbersDoNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 64)
	for _, s := range []string{"42", "-10.25", "0.30000000000000004", "1000.09999999999999998", "1.5e10", "-inf", "word"} {
		text := []byte(s)
		allocs := testing.AllocsPerRun(10, func() {
			ParseInt(text)
			ParseBound(text)
			f, _ := ParseFloat(text)
			AppendFloat(buf, f)
			x, _ := ParseExtended(text)
			x, _ = x.Add(x)
			x.Append(buf)
		})
		if allocs > 0 {
			t.Errorf("%s costs %v allocations", s, allocs)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range oddTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == text
		if n, ok := ParseInt([]byte(text)); ok != canonical || ok && n != want {
			t.Errorf("ParseInt(%q) = %d, %v", text, n, ok)
		}

		_, isExtended := ParseExtended([]byte(text))
		score, ok := ParseFloat([]byte(text))
		if !ok || len(text) > maxStrconvLen {
			return
		}
		if want, err := strconv.ParseFloat(text, 64); !isExtended || err == nil && score != want {
			t.Errorf("ParseFloat(%q) = %v; valid as Extended: %v", text, score, isExtended)
		}
		printed := AppendFloat(nil, score)
		if again, _ := ParseFloat(printed); again != score {
			t.Errorf("%v prints as %s", score, printed)
		}
	})
}

func BenchmarkParseInt(b *testing.B) {
	text := []byte("1234567")
	for b.Loop() {
		ParseInt(text)
	}
}

func BenchmarkParseFloat(b *testing.B) {
	text := []byte("1234.567")
	for b.Loop() {
		ParseFloat(text)
	}
}

func BenchmarkAppendFloat(b *testing.B) {
	buf := make([]byte, 0, 32)
	for _, f := range []float64{1234567, 12.5, math.Pi} {
		b.Run(string(AppendFloat(nil, f)), func(b *testing.B) {
			for b.Loop() {
				AppendFloat(buf, f)
			}
		})
	}
}

func BenchmarkIncrByFloat(b *testing.B) {
	buf := make([]byte, 0, 32)
	step := []byte("0.1")
	for _, s := range []string{"10.5", "1000.09999999999999998"} {
		b.Run(s, func(b *testing.B) {
			stored := []byte(s)
			for b.Loop() {
				x, _ := ParseExtended(stored)
				y, _ := ParseExtended(step)
				sum, _ := x.Add(y)
				sum.Append(buf)
			}
		})
	}
}
