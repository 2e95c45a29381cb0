package command

import (
	"fmt"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/resp"
)

// is is short for [resp.Is].
func is(arg []byte, word string) bool { return resp.Is(arg, word) }

// wordIndex returns which of words arg is, or -1.
func wordIndex(arg []byte, words ...string) int {
	return slices.IndexFunc(words, func(word string) bool { return is(arg, word) })
}

func hasOption(options resp.Args, name string) bool {
	return slices.ContainsFunc(options, func(arg []byte) bool { return is(arg, name) })
}

func isByte(arg []byte, b byte) bool { return len(arg) == 1 && arg[0] == b }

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

// parseUpTo parses an integer from zero to most.
func parseUpTo(arg []byte, most int64, outOfRange error) (int64, error) {
	n, err := parseInt(arg)
	if n < 0 || n > most {
		return 0, outOfRange
	}
	return n, err
}

// parseIntOr is parseInt with another error.
func parseIntOr(arg []byte, otherwise error) (int64, error) {
	n, err := parseIntIn(arg, math.MinInt, math.MaxInt, otherwise)
	return int64(n), err
}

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

func argStrings(args resp.Args) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = string(arg)
	}
	return texts
}

func cloneArgs(args resp.Args) resp.Args {
	size := 0
	for _, arg := range args {
		size += len(arg)
	}
	clone, text := make(resp.Args, len(args)), make([]byte, 0, size)
	for i, arg := range args {
		text = append(text, arg...)
		clone[i] = text[len(text)-len(arg) : len(text) : len(text)]
	}
	return clone
}
