package command

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/number"
)

// Errors that several families share.
var (
	errSyntax      = errors.New("ERR syntax error")
	errNotInteger  = errors.New("ERR value is not an integer or out of range")
	errNotFloat    = errors.New("ERR value is not a valid float")
	errNotPositive = errors.New("ERR value is out of range, must be positive")
	errNoSuchKey   = errors.New("ERR no such key")
	errOverflow    = errors.New("ERR increment or decrement would overflow")
	errNotFinite   = errors.New("ERR increment would produce NaN or Infinity")
	errDBRange     = errors.New("ERR DB index is out of range")
)

func errArity(name string) error {
	return fmt.Errorf("ERR wrong number of arguments for '%s' command", name)
}

// is reports whether arg is word, in any case. word must be in lower case.
func is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if lowerByte(b) != word[i] {
			return false
		}
	}
	return true
}

func lowerByte(b byte) byte {
	if b-'A' < 26 {
		b += 'a' - 'A'
	}
	return b
}

func lowerASCII(s string) string {
	lower := []byte(s)
	for i, b := range lower {
		lower[i] = lowerByte(b)
	}
	return string(lower)
}

// quotable returns as much of arg as Redis quotes in an error: up to a zero
// byte, and at most limit bytes.
func quotable(arg []byte, limit int) string {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), limit)], []byte{0})
	return string(arg)
}

func parseInt(arg []byte) (int64, error) {
	n, ok := number.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	}
	return n, nil
}

// parseIntIn parses an integer from low to high. If otherwise is not nil, it
// stands in for both of the usual errors.
func parseIntIn(arg []byte, low, high int, otherwise error) (int, error) {
	n, ok := number.ParseInt(arg)
	switch {
	case ok && int64(low) <= n && n <= int64(high):
		return int(n), nil
	case otherwise != nil:
		return 0, otherwise
	case !ok:
		return 0, errNotInteger
	}
	return 0, fmt.Errorf("ERR value is out of range, value must between %d and %d", low, high)
}

// parseCount parses an integer that is zero or more.
func parseCount(arg []byte) (int, error) { return parseIntIn(arg, 0, math.MaxInt, errNotPositive) }

// parseDB parses the number of one of the given number of databases.
func parseDB(arg []byte, databases int) (int, error) {
	db, err := parseIntIn(arg, math.MinInt32, math.MaxInt32, nil)
	if err == nil && (db < 0 || db >= databases) {
		err = errDBRange
	}
	return db, err
}

func parseFloat(arg []byte) (float64, error) {
	f, ok := number.ParseFloat(arg)
	if !ok {
		return 0, errNotFloat
	}
	return f, nil
}

// addInts returns a+b, unless that overflows.
func addInts(a, b int64) (int64, error) {
	sum := a + b
	if (sum > a) != (b > 0) {
		return 0, errOverflow
	}
	return sum, nil
}

// clampRange turns Redis's inclusive indexes, which count from the end if they
// are negative, into the half-open range that they select among n elements.
func clampRange(start, stop int64, n int) (from, to int) {
	if start < 0 {
		start += int64(n)
	}
	if stop < 0 {
		stop += int64(n)
	}
	start, stop = max(start, 0), min(stop, int64(n)-1)
	if start > stop {
		return 0, 0
	}
	return int(start), int(stop) + 1
}
