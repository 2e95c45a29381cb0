package number

import (
	"bytes"
	"math"
	"strconv"
)

// The double format: significant bits, and the worth of the smallest number.
const (
	floatPrecision = 53
	floatMinExp    = -1074
)

// maxStrconvLen is the longest text left to strconv, which is quick but does
// not keep track of very long digit strings.
const maxStrconvLen = 512

// ParseFloat parses a score: a decimal or hexadecimal number in C's syntax, or
// an infinity. It refuses blanks, NaN, and most numbers too large or too small
// to be told from infinity or zero.
func ParseFloat(b []byte) (float64, bool) {
	var l literal
	if !l.scan(b) {
		return 0, false
	}
	f := l.float(b)
	outOfRange := math.IsInf(f, 0) && !l.inf || f == 0 && !l.isZero()
	if outOfRange && !l.saturates() {
		return 0, false
	}
	return f, true
}

// saturates reports whether Redis skips the range check for l, as it does for
// few digits and a moderate exponent: 2e308 is infinity, but 1e309 is refused.
func (l *literal) saturates() bool {
	digits := bytes.TrimLeft(l.digits, "0.")
	count := len(digits) - bytes.Count(digits, []byte("."))
	return !l.hex && count <= maxDigits && -342 <= l.exp && l.exp <= 308
}

// ParseBound parses one end of a score range, without its "(". Unlike a score,
// it may be empty (zero), out of range (infinity or zero), preceded by blanks,
// or followed by a NUL and anything at all.
func ParseBound(b []byte) (float64, bool) {
	if nul := bytes.IndexByte(b, 0); nul >= 0 {
		b = b[:nul]
	}
	if len(b) == 0 {
		return 0, true
	}
	if b[0] <= ' ' {
		b = bytes.TrimLeft(b, " \t\n\v\f\r")
	}
	var l literal
	if !l.scan(b) {
		return 0, false
	}
	return l.float(b), true
}

// float returns the double nearest to l, which was scanned from text.
func (l *literal) float(text []byte) float64 {
	var f float64
	switch {
	case l.short && l.value < 1<<floatPrecision && -maxDigits <= l.exp && l.exp <= 0:
		// Both operands are exact, so the division is the only rounding.
		f = float64(int64(l.value)) / float64(pow10[-l.exp])
	case l.inf:
		f = math.Inf(1)
	case !l.hex && len(text) <= maxStrconvLen:
		f, _ = strconv.ParseFloat(string(text), 64) // The only error left is overflow, to infinity.
		return f
	default:
		mant, exp := l.magnitude().round(floatPrecision, floatMinExp)
		f = math.Ldexp(float64(mant), exp)
	}
	if l.neg {
		return -f
	}
	return f
}

// AppendFloat appends f as Redis prints a score. The text parses back to f.
func AppendFloat(dst []byte, f float64) []byte {
	const maxPlainInteger = 1 << 62
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case f <= maxPlainInteger && f == float64(int64(f)):
		return strconv.AppendInt(dst, int64(f), 10)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	}
	mant, exp := shortDecimal(f)
	var buf [maxDigits + 1]byte
	return appendDecimal(dst, strconv.AppendUint(buf[:0], mant, 10), exp)
}

// appendDecimal appends digits × 10^exp in the notation that Redis picks.
func appendDecimal(dst, digits []byte, exp int) []byte {
	const zeros = "0000000"
	whole := len(digits) + exp // Digits before the point.
	order := whole - 1
	plainFraction := exp < 0 && (exp > -7 || -4 < order && order < 4)
	switch {
	case 0 <= exp && exp <= len(zeros):
		return append(append(dst, digits...), zeros[:exp]...)
	case plainFraction && whole > 0:
		dst = append(append(dst, digits[:whole]...), '.')
		return append(dst, digits[whole:]...)
	case plainFraction:
		dst = append(append(dst, "0."...), zeros[:-whole]...)
		return append(dst, digits...)
	}
	dst = append(dst, digits[0])
	if len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	dst = append(dst, 'e')
	if order >= 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(order), 10)
}
