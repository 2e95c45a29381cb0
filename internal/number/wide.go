package number

import (
	"math"
	"math/big"
	"math/bits"
)

// A wide is the magnitude (hi × 2^64 + lo) × 2^exp: a result that has yet to be
// rounded. If it is inexact, it has at least 66 significant bits and the lowest
// is set, which is all that rounding needs to know of the bits that were lost.
type wide struct {
	hi, lo uint64
	exp    int
}

func product(a, b uint64) wide {
	hi, lo := bits.Mul64(a, b)
	return wide{hi, lo, 0}
}

// quotient returns a/b, where neither is zero.
func quotient(a, b uint64) wide {
	aZeros, bZeros := bits.LeadingZeros64(a), bits.LeadingZeros64(b)
	a, b = a<<aZeros, b<<bZeros
	hi, rem := bits.Div64(a>>1, a<<63, b)
	lo, rem := bits.Div64(rem, 0, b)
	return wide{hi, lo | min(rem, 1), bZeros - aZeros - 127}
}

// bigQuotient returns num/den, where both are positive. It overwrites them.
func bigQuotient(num, den *big.Int) wide {
	shift := 127 + den.BitLen() - num.BitLen()
	num.Lsh(num, uint(max(shift, 0)))
	den.Lsh(den, uint(max(-shift, 0)))
	q, rem := num.QuoRem(num, den, new(big.Int))
	lo := den.And(q, den.SetUint64(math.MaxUint64)).Uint64()
	return wide{q.Rsh(q, 64).Uint64(), lo | uint64(rem.Sign()), -shift}
}

// timesPow10 returns n × 10^exp, where n is positive. It overwrites n.
func timesPow10(n *big.Int, exp int64) wide {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(exp, -exp)), nil)
	if exp < 0 {
		return bigQuotient(n, power)
	}
	return bigQuotient(n.Mul(n, power), big.NewInt(1))
}

// normalize shifts the highest set bit to the top of hi.
func (w wide) normalize() wide {
	if w.hi == 0 {
		w = wide{w.lo, 0, w.exp - 64}
	}
	n := uint(bits.LeadingZeros64(w.hi))
	return wide{w.hi<<n | w.lo>>(64-n), w.lo << n, w.exp - int(n)}
}

// shiftRight returns the same magnitude with an exponent larger by n.
func (w wide) shiftRight(n uint) wide {
	exp := w.exp + int(n)
	switch {
	case n < 64:
		return wide{w.hi >> n, w.hi<<(64-n) | w.lo>>n | min(w.lo<<(64-n), 1), exp}
	case n < 128:
		return wide{0, w.hi>>(n-64) | min(w.hi<<(128-n)|w.lo, 1), exp}
	}
	return wide{0, min(w.hi|w.lo, 1), exp}
}

// nearest returns hi, rounded by lo with ties to even.
func (w wide) nearest() (n, carry uint64) {
	const half = 1 << 63
	if w.lo > half || w.lo == half && w.hi&1 == 1 {
		return bits.Add64(w.hi, 1, 0)
	}
	return w.hi, 0
}

// round returns the nearest mant × 2^exp that has at most precision significant
// bits, none of them worth less than 2^minExp.
func (w wide) round(precision, minExp int) (mant uint64, exp int) {
	w = w.normalize()
	if n := max(64-precision, minExp-(w.exp+64)); n > 0 {
		w = w.shiftRight(uint(n))
	}
	mant, carry := w.nearest()
	return mant | carry<<63, w.exp + 64 + int(carry)
}
