// Package number reads and writes numbers exactly as Redis does on x86-64:
// 64-bit integers, the doubles that score sorted sets, and the 80-bit floats of
// INCRBYFLOAT. Numbers of everyday length and size cost no allocation.
package number

import "math"

// maxDigits is the most decimal digits that always fit a uint64.
const maxDigits = 19

var pow10 = [maxDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// ParseInt parses an integer in canonical form, the only one that prints back
// as b: no plus sign, blank, leading zero or negative zero.
func ParseInt(b []byte) (int64, bool) {
	negative := len(b) > 0 && b[0] == '-'
	if negative {
		b = b[1:]
	}
	if len(b) == 0 || len(b) > maxDigits {
		return 0, false
	}
	if b[0] == '0' {
		return 0, len(b) == 1 && !negative
	}
	switch n, ok := parseDigits(b); {
	case !ok:
	case negative && n <= -math.MinInt64:
		return -int64(n), true
	case n <= math.MaxInt64:
		return int64(n), true
	}
	return 0, false
}

// parseDigits parses at most maxDigits digits.
func parseDigits(b []byte) (n uint64, ok bool) {
	for _, c := range b {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, true
}

func isDigit(c byte) bool { return c-'0' <= 9 }
