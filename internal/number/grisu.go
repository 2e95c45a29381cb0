package number

import (
	"math"
	"math/big"
	"math/bits"
)

// A scaler is 10^exp10, rounded to mant × 2^exp2.
type scaler struct {
	mant        uint64
	exp2, exp10 int
}

const (
	firstScaler = -348
	scalerStep  = 8

	// maxFractionBits leaves a scaled number at least four whole bits.
	maxFractionBits = 60
)

var scalers = func() (table [87]scaler) {
	for i := range table {
		exp10 := firstScaler + i*scalerStep
		mant, exp2 := timesPow10(big.NewInt(1), int64(exp10)).round(64, extendedMinExp)
		table[i] = scaler{mant, exp2, exp10}
	}
	return table
}()

// scalerFor returns the smallest scaler that turns a 64-bit multiple of 2^exp
// into a fixed-point number, and how many fraction bits that number has.
func scalerFor(exp int) (s *scaler, fractionBits uint) {
	i := (log10Pow2(-exp-1-maxFractionBits) - firstScaler) / scalerStep
	for -(exp + scalers[i].exp2 + 64) > maxFractionBits {
		i++
	}
	return &scalers[i], uint(-(exp + scalers[i].exp2 + 64))
}

func (s *scaler) scale(n uint64) uint64 {
	hi, lo := bits.Mul64(n, s.mant)
	return hi + lo>>63
}

// log10Pow2 returns the floor of log₁₀ 2^n, for any exponent of a double.
func log10Pow2(n int) int { return n * 78913 >> 18 }

// shortDecimal returns a decimal mant × 10^exp that reads back as f, which is
// positive and finite.
//
// strconv finds the shortest such decimal. Redis uses Loitsch's Grisu2, which
// searches a slightly narrowed interval in 64-bit arithmetic, and so now and
// then ends on other digits: 1e23 is 99999999999999990000000. To print what
// Redis prints, this searches the same interval.
func shortDecimal(f float64) (mant uint64, exp int) {
	below, exact, above, exp2 := roundingInterval(f)
	s, point := scalerFor(exp2)
	below, exact, above = s.scale(below)+1, s.scale(exact), s.scale(above)-1
	if below%(1<<point) == 0 {
		below-- // The lower end belongs to the interval only if it is a whole number.
	}

	// Take enough decimals that the interval holds a whole number.
	decimals := max(0, log10Pow2(int(point)+1-bits.Len64(above-below))+1)
	halves := func(n uint64) uint64 {
		hi, lo := bits.Mul64(n, pow10[decimals])
		return hi<<(65-point) | lo>>(point-1)
	}
	tooLow, highest := halves(below)/2, halves(above)/2

	// Give back digits for as long as it still holds one.
	dropped := 0
	for highest/1e4 > tooLow/1e4 {
		tooLow, highest, dropped = tooLow/1e4, highest/1e4, dropped+4
	}
	for highest/10 > tooLow/10 {
		tooLow, highest, dropped = tooLow/10, highest/10, dropped+1
	}
	mant = highest
	if highest > tooLow+1 {
		nearest := (halves(exact)/pow10[dropped] + 1) / 2
		mant = min(max(nearest, tooLow+1), highest)
	}
	return mant, dropped - decimals - s.exp10
}

// roundingInterval returns f and the points halfway to its two neighbours, as
// multiples of 2^exp that make the most of 64 bits.
func roundingInterval(f float64) (below, exact, above uint64, exp int) {
	const implicitBit = 1 << (floatPrecision - 1)
	raw := math.Float64bits(f)
	mant, exp := raw%implicitBit, floatMinExp
	if biased := int(raw / implicitBit); biased > 0 {
		mant, exp = mant+implicitBit, exp+biased-1
	}
	shift := bits.LeadingZeros64(mant)
	exact, halfStep := mant<<shift, uint64(1)<<(shift-1)
	below = exact - halfStep
	if mant == implicitBit { // Doubles are twice as dense below a power of two.
		below += halfStep / 2
	}
	return below, exact, exact + halfStep, exp - shift
}
