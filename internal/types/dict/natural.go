package dict

import (
	"bytes"
	"cmp"

	"github.com/riffledb/riffle/internal/ordered"
)

// ByName is the order of the bytes of the names.
const ByName ordered.Order = 0

// Naturally is like ByName, but compares runs of digits by their values. Names
// that differ only in leading zeros fall back on their bytes.
var Naturally = ordered.ByNames(compareNaturally)

func isDigit(b byte) bool { return b-'0' < 10 }

// cutNumber splits the run of digits, less its leading zeros, from the start of name.
func cutNumber(name []byte) (digits, rest []byte) {
	start := 0
	for start < len(name) && name[start] == '0' {
		start++
	}
	end := start
	for end < len(name) && isDigit(name[end]) {
		end++
	}
	return name[start:end], name[end:]
}

func compareNaturally(first, second []byte) int {
	a, b := first, second
	for len(a) > 0 && len(b) > 0 {
		switch {
		case isDigit(a[0]) && isDigit(b[0]):
			var m, n []byte
			m, a = cutNumber(a)
			n, b = cutNumber(b)
			if order := cmp.Or(cmp.Compare(len(m), len(n)), bytes.Compare(m, n)); order != 0 {
				return order
			}
		case a[0] != b[0]:
			return cmp.Compare(a[0], b[0])
		default:
			a, b = a[1:], b[1:]
		}
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(first, second))
}

// A collation is room for the start of a name, spelt so that its bytes sort in
// the order of an index. Two names may have the same spelling, but never one
// that puts them the wrong way round.
type collation [maxStem + keySize]byte

func (room *collation) spell(order ordered.Order, name []byte) []byte {
	if order != Naturally {
		return name[:min(len(name), len(room))]
	}
	// A number starts with a digit that gives its length. The greatest means
	// that the length follows, and is itself greatest if it does not fit.
	const longNumber, longest = 9, 255
	n := 0
	for len(name) > 0 && n < len(room) {
		if !isDigit(name[0]) {
			room[n], n, name = name[0], n+1, name[1:]
			continue
		}
		var digits []byte
		digits, name = cutNumber(name)
		room[n], n = '0'+byte(min(len(digits), longNumber)), n+1
		if len(digits) >= longNumber && n < len(room) {
			room[n], n = byte(min(len(digits), longest)), n+1
		}
		if len(digits) >= longest {
			break
		}
		n += copy(room[n:], digits)
	}
	return room[:n]
}
