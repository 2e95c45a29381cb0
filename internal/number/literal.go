package number

import (
	"bytes"
	"math/big"
	"math/bits"
)

const (
	// maxExponent saturates a written exponent, far beyond what the digits of
	// any argument could bring back into range.
	maxExponent = 1 << 40

	// maxSignificant bounds the digits that go into big arithmetic. No Extended
	// is written with more, and a double's rounding is settled by the first 768
	// and by whether any others are non-zero.
	maxSignificant = maxExtendedLen

	// maxBinaryOrder is a power of two beyond the range of every format, as is
	// its inverse.
	maxBinaryOrder = 17000
)

// A literal is a floating-point number in C's syntax, taken apart. Its
// magnitude is digits × 10^exp, or in hexadecimal digits × 2^exp.
type literal struct {
	digits []byte // As written, with the point if there is one.
	exp    int64
	value  uint64 // The value of digits, if short.
	short  bool   // Decimal, with at most maxDigits digits.
	hex    bool
	inf    bool
	neg    bool
}

// scan fills l from b, and reports whether all of b is a number other than NaN.
func (l *literal) scan(b []byte) bool {
	l.neg, b = cutSign(b)
	if len(b) > 2 && b[0] == '0' && lower(b[1]) == 'x' {
		l.hex, b = true, b[2:]
	}
	var value uint64
	end, point := 0, -1
	for ; end < len(b); end++ {
		if c := b[end]; isDigit(c) {
			value = value*10 + uint64(c-'0')
		} else if c == '.' && point < 0 {
			point = end
		} else if !l.hex || lower(c) < 'a' || lower(c) > 'f' {
			break
		}
	}
	count := end
	if point >= 0 {
		count--
		l.exp = int64(point - count)
	}
	if count == 0 {
		l.inf = !l.hex && (bytes.EqualFold(b, []byte("inf")) || bytes.EqualFold(b, []byte("infinity")))
		return l.inf
	}
	l.digits, l.value, l.short = b[:end], value, !l.hex && count <= maxDigits
	marker := byte('e')
	if l.hex {
		marker, l.exp = 'p', 4*l.exp
	}
	return end == len(b) || lower(b[end]) == marker && l.scanExponent(b[end+1:])
}

func (l *literal) scanExponent(b []byte) bool {
	neg, b := cutSign(b)
	var exp int64
	for _, c := range b {
		if !isDigit(c) {
			return false
		}
		exp = min(exp*10+int64(c-'0'), maxExponent)
	}
	if neg {
		exp = -exp
	}
	l.exp += exp
	return len(b) > 0
}

func cutSign(b []byte) (neg bool, rest []byte) {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		return b[0] == '-', b[1:]
	}
	return false, b
}

// lower is right for letters only.
func lower(c byte) byte { return c | ('a' - 'A') }

// isZero reports whether a finite l is exactly zero.
func (l *literal) isZero() bool {
	if l.short {
		return l.value == 0
	}
	return len(bytes.TrimLeft(l.digits, "0.")) == 0
}

// magnitude returns the absolute value of a finite l.
func (l *literal) magnitude() wide {
	switch {
	case l.isZero():
		return wide{}
	case l.short && 0 <= l.exp && l.exp <= maxDigits:
		return product(l.value, pow10[l.exp])
	case l.short && -maxDigits <= l.exp && l.exp < 0:
		return quotient(l.value, pow10[-l.exp])
	}
	if w, ok := l.mixedMagnitude(); ok {
		return w
	}
	return l.bigMagnitude()
}

// mixedMagnitude handles a decimal whose whole part and fraction each fit a
// uint64. A counter soon looks like that: 1000 + 0.1 is 1000.09999999999999998.
func (l *literal) mixedMagnitude() (w wide, ok bool) {
	whole, fraction, _ := bytes.Cut(l.digits, []byte("."))
	if l.hex || len(whole) > maxDigits || len(fraction) > maxDigits || l.exp != -int64(len(fraction)) {
		return wide{}, false
	}
	hi, _ := parseDigits(whole)
	numerator, _ := parseDigits(fraction)
	lo, rem := bits.Div64(numerator, 0, pow10[len(fraction)])
	return wide{hi, lo | min(rem, 1), -64}, hi > 1 // Otherwise there are too few bits to round.
}

func (l *literal) bigMagnitude() wide {
	// A digit is worth digitExp in the exponent, and a unit of the exponent is
	// worth at least expBits bits.
	base, digitExp, expBits := 10, int64(1), int64(3)
	if l.hex {
		base, digitExp, expBits = 16, 4, 1
	}
	digits, dropped := significant(l.digits)
	exp := l.exp + int64(dropped)*digitExp
	switch order := (exp + int64(len(digits))*digitExp) * expBits; {
	case order > maxBinaryOrder:
		return wide{lo: 1, exp: maxBinaryOrder}
	case order < -maxBinaryOrder:
		return wide{lo: 1, exp: -maxBinaryOrder}
	}

	num, _ := new(big.Int).SetString(digits, base)
	if l.hex {
		w := bigQuotient(num, big.NewInt(1))
		w.exp += int(exp)
		return w
	}
	return timesPow10(num, exp)
}

// significant removes the point and the zeros at either end of digits, and
// returns how many digits it took off the right.
func significant(digits []byte) (kept string, dropped int) {
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(digits, "0."), []byte("."))
	count := len(whole) + len(fraction)
	all := bytes.TrimRight(bytes.Join([][]byte{whole, fraction}, nil), "0")
	if len(all) > maxSignificant {
		all = append(all[:maxSignificant], '1') // Stands for the non-zero rest.
	}
	return string(all), count - len(all)
}
