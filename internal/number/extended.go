package number

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

const (
	extendedMinExp = -16445 // The smallest number is 2^extendedMinExp.
	extendedMaxExp = 16384 - 64

	maxExtendedLen   = 5119 // Redis refuses a longer text.
	extendedDecimals = 17   // And prints this many decimals at most.

	// These exponents make zero and infinity order like other magnitudes.
	zeroExp = math.MinInt16
	infExp  = math.MaxInt16
)

// An Extended is an x86 80-bit floating-point number, the C long double in
// which Redis computes INCRBYFLOAT and HINCRBYFLOAT. It is never NaN, and its
// zero has no sign. The zero value is 0.
type Extended struct {
	mant uint64 // The magnitude is mant × 2^exp. Unless it is zero, the top bit is set.
	exp  int16
	neg  bool
}

// ParseExtended parses b in the syntax of [ParseFloat]. It refuses a number out
// of range, and a text of over 5119 bytes.
func ParseExtended(b []byte) (Extended, bool) {
	var l literal
	if len(b) > maxExtendedLen || !l.scan(b) {
		return Extended{}, false
	}
	if l.inf {
		return infinity(l.neg), true
	}
	x := nearestExtended(l.magnitude(), l.neg)
	if x.IsInf() || x.mant == 0 && !l.isZero() {
		return Extended{}, false
	}
	return x, true
}

func infinity(neg bool) Extended { return Extended{1 << 63, infExp, neg} }

func nearestExtended(w wide, neg bool) Extended {
	mant, exp := w.round(64, extendedMinExp)
	switch {
	case mant == 0:
		return Extended{}
	case exp > extendedMaxExp:
		return infinity(neg)
	}
	shift := bits.LeadingZeros64(mant)
	return Extended{mant << shift, int16(exp - shift), neg}
}

// MaxExtended is the largest finite Extended.
var MaxExtended = Extended{mant: math.MaxUint64, exp: extendedMaxExp}

// Neg returns -x.
func (x Extended) Neg() Extended {
	x.neg = !x.neg && x.mant != 0
	return x
}

// IsInf reports whether x is an infinity of either sign.
func (x Extended) IsInf() bool { return x.exp == infExp }

// Cmp returns -1, 0 or +1 as x is less than, equal to or greater than y.
func (x Extended) Cmp(y Extended) int {
	switch {
	case x.neg && y.neg:
		return y.cmpAbs(x)
	case x.neg:
		return -1
	case y.neg:
		return +1
	}
	return x.cmpAbs(y)
}

func (x Extended) cmpAbs(y Extended) int {
	if x.order() != y.order() {
		return cmp.Compare(x.order(), y.order())
	}
	return cmp.Compare(x.mant, y.mant)
}

func (x Extended) order() int16 {
	if x.mant == 0 {
		return zeroExp
	}
	return x.exp
}

// Add returns x+y, rounded to nearest. If that is not a finite number, sum is
// an infinity.
func (x Extended) Add(y Extended) (sum Extended, finite bool) {
	if x.cmpAbs(y) < 0 {
		x, y = y, x
	}
	if x.IsInf() || y.mant == 0 {
		return x, !x.IsInf()
	}
	// The top bit is left clear to take the carry.
	a := wide{x.mant >> 1, x.mant << 63, int(x.exp) - 63}
	b := wide{hi: y.mant}.shiftRight(uint(int(x.exp) - int(y.exp) + 1))
	var carry uint64
	if x.neg == y.neg {
		a.lo, carry = bits.Add64(a.lo, b.lo, 0)
		a.hi += b.hi + carry
	} else {
		a.lo, carry = bits.Sub64(a.lo, b.lo, 0)
		a.hi -= b.hi + carry
	}
	sum = nearestExtended(a, x.neg)
	return sum, !sum.IsInf()
}

// Append appends x as INCRBYFLOAT prints it: rounded to 17 decimals, with no
// exponent and no trailing zeros.
func (x Extended) Append(dst []byte) []byte {
	if x.exp > 0 {
		return x.appendHuge(dst)
	}
	whole, fraction := x.fixedPoint()
	if x.neg && whole|fraction != 0 {
		dst = append(dst, '-')
	}
	dst = strconv.AppendUint(dst, whole, 10)
	if fraction == 0 {
		return dst
	}
	// A leading 1 makes strconv keep the fraction's leading zeros, and then
	// gives its place to the point.
	fraction += pow10[extendedDecimals]
	for fraction%1e4 == 0 {
		fraction /= 1e4
	}
	for fraction%10 == 0 {
		fraction /= 10
	}
	point := len(dst)
	dst = strconv.AppendUint(dst, fraction, 10)
	dst[point] = '.'
	return dst
}

// fixedPoint splits a magnitude below 2^64 into its whole part and its decimals.
func (x Extended) fixedPoint() (whole, fraction uint64) {
	point := uint(-x.exp)
	whole = x.mant >> point
	rest := x.mant - whole<<point
	if point < 64 {
		rest, point = rest<<(64-point), 64
	}
	fraction, _ = product(rest, pow10[extendedDecimals]).shiftRight(point - 64).nearest()
	if fraction == pow10[extendedDecimals] {
		return whole + 1, 0
	}
	return whole, fraction
}

func (x Extended) appendHuge(dst []byte) []byte {
	if x.neg {
		dst = append(dst, '-')
	}
	if x.IsInf() {
		return append(dst, "inf"...)
	}
	n := new(big.Int).SetUint64(x.mant)
	return n.Lsh(n, uint(x.exp)).Append(dst, 10)
}
