// Package number converts, prints and divides Lua numbers the way the C
// library under Redis does on x86-64, whatever machine we run on.
package number

import (
	"math"
	"strconv"
	"strings"
)

// MaxLen bounds the length of what [Append] and [AppendDigits] write.
const MaxLen = 32

// Append formats f as Lua's tostring does, which is C's "%.14g".
func Append(dst []byte, f float64) []byte {
	if i := int64(f); float64(i) == f && i != 0 && -1e14 < i && i < 1e14 {
		return strconv.AppendInt(dst, i, 10)
	}
	return AppendDigits(dst, f, 14)
}

// AppendDigits formats f as C's "%.*g".
func AppendDigits(dst []byte, f float64, digits int) []byte {
	if IsFinite(f) {
		return strconv.AppendFloat(dst, f, 'g', digits, 64)
	}
	if math.Signbit(f) {
		dst = append(dst, '-')
	}
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	return append(dst, "inf"...)
}

// IsFinite reports whether f is neither infinite nor NaN.
func IsFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// Int truncates f. What does not fit becomes the smallest int64.
func Int(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// Uint truncates f. Negative numbers wrap, and those too large become zero.
func Uint(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(Int(f-(1<<63))) ^ 1<<63
	}
	return uint64(Int(f))
}

// Mod is Lua's % operator: the result has the sign of y.
func Mod(x, y float64) float64 {
	return x - float64(math.Floor(x/y)*y) // The conversion forbids a fused multiply-add.
}

// Invalid is the NaN that an invalid operation gives. It prints as "-nan".
func Invalid() float64 { return math.Copysign(math.NaN(), -1) }

// Pow is Lua's ^ operator.
func Pow(x, y float64) float64 {
	if x == 10 && y == math.Trunc(y) && math.Abs(y) > 22 && math.Abs(y) < 400 {
		f, _ := strconv.ParseFloat("1e"+strconv.Itoa(int(y)), 64) // math.Pow is some ulps off here.
		return f
	}
	r := math.Pow(x, y)
	switch {
	case !math.IsNaN(r):
		return r
	case math.IsNaN(x) && math.Abs(math.Mod(y, 2)) == 1:
		return math.Abs(x)
	case math.IsNaN(x):
		return x
	case math.IsNaN(y):
		return y
	}
	return Invalid()
}

// Parse converts a whole string, which may have white space around it.
func Parse(s string) (float64, bool) {
	f, n := ParsePrefix(s)
	return f, n > 0 && IsBlank(s[n:])
}

// IsBlank reports whether s holds only white space up to its end or first NUL.
func IsBlank(s string) bool {
	s = TrimLeadingSpace(s)
	return s == "" || s[0] == 0
}

// TrimLeadingSpace removes what C counts as white space from the start of s.
func TrimLeadingSpace(s string) string {
	for s != "" && (s[0] == ' ' || s[0]-'\t' <= '\r'-'\t') {
		s = s[1:]
	}
	return s
}

// ParsePrefix reads the longest number that starts s, as C's strtod, and
// returns it with the count of bytes read, which is zero if there is none.
func ParsePrefix(s string) (float64, int) {
	rest := TrimLeadingSpace(s)
	negative := rest != "" && rest[0] == '-'
	if negative || rest != "" && rest[0] == '+' {
		rest = rest[1:]
	}
	f, n := parseUnsigned(rest)
	if n == 0 {
		return 0, 0
	}
	if negative {
		f = -f
	}
	return f, len(s) - len(rest) + n
}

func parseUnsigned(s string) (float64, int) {
	whole, n := int64(0), 0
	for ; n < len(s) && s[n]-'0' <= 9; n++ {
		whole = whole*10 + int64(s[n]-'0')
	}
	if n > 0 && n <= 15 && (n == len(s) || s[n] != '.' && s[n]|0x20 != 'e' && s[n]|0x20 != 'x') {
		return float64(whole), n
	}
	// Overflow is the only error left for ParseFloat, and infinity is its right result.
	if HasPrefixFold(s, "0x") {
		if mantissa := scanMantissa(s[2:], 16); mantissa > 0 {
			n = 2 + mantissa
			exponent := scanExponent(s[n:], 'p')
			text := s[:n+exponent]
			if exponent == 0 {
				text += "p0"
			}
			f, _ := strconv.ParseFloat(text, 64)
			return f, n + exponent
		}
	}
	if n = scanMantissa(s, 10); n > 0 {
		n += scanExponent(s[n:], 'e')
		f, _ := strconv.ParseFloat(s[:n], 64)
		return f, n
	}
	switch {
	case HasPrefixFold(s, "infinity"):
		return math.Inf(1), 8
	case HasPrefixFold(s, "inf"):
		return math.Inf(1), 3
	case HasPrefixFold(s, "nan"):
		return math.NaN(), 3
	}
	return 0, 0
}

// HasPrefixFold reports whether s starts with prefix, in either case.
func HasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// Digit returns the value of c as a digit of base 36, or 36 if it is none.
func Digit(c byte) int {
	switch {
	case c-'0' <= 9:
		return int(c - '0')
	case (c|0x20)-'a' < 26:
		return int((c|0x20)-'a') + 10
	}
	return 36
}

// CountDigits returns how many digits of a base start s.
func CountDigits(s string, base int) int {
	n := 0
	for n < len(s) && Digit(s[n]) < base {
		n++
	}
	return n
}

func scanMantissa(s string, base int) int {
	n := CountDigits(s, base)
	if n < len(s) && s[n] == '.' {
		if fraction := CountDigits(s[n+1:], base); n+fraction > 0 {
			return n + 1 + fraction
		}
	}
	return n
}

func scanExponent(s string, letter byte) int {
	if len(s) < 2 || s[0]|0x20 != letter {
		return 0
	}
	n := 1
	if s[n] == '+' || s[n] == '-' {
		n++
	}
	if digits := CountDigits(s[n:], 10); digits > 0 {
		return n + digits
	}
	return 0
}
