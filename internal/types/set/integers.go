package set

import (
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// integers is a value in the Integers form: a byte that gives the width, and
// then the members in ascending order, each that many bytes wide.
type integers []byte

const narrowest = 2

func widthOf(n int64) int {
	switch n {
	case int64(int16(n)):
		return narrowest
	case int64(int32(n)):
		return 4
	}
	return 8
}

func (v integers) width() int         { return int(v[0]) }
func (v integers) len() int           { return (len(v) - 1) / v.width() }
func (v integers) offsetOf(i int) int { return 1 + i*v.width() }

func viewAs[T any](v integers) []T {
	return arena.SliceAt[T](arena.RefOf(v)+1, (len(v)-1)/arena.SizeOf[T]())
}

func (v integers) at(i int) int64 { return v.read(i, v.width()) }

func (v integers) read(i, width int) int64 {
	switch width {
	case narrowest:
		return int64(viewAs[int16](v)[i])
	case 4:
		return int64(viewAs[int32](v)[i])
	}
	return viewAs[int64](v)[i]
}

func (v integers) put(i int, n int64) {
	switch v.width() {
	case narrowest:
		viewAs[int16](v)[i] = int16(n)
	case 4:
		viewAs[int32](v)[i] = int32(n)
	default:
		viewAs[int64](v)[i] = n
	}
}

func (v integers) text(i int, room *Digits) []byte { return strconv.AppendInt(room[:0], v.at(i), 10) }

// search returns the index that n has, or would have.
func (v integers) search(n int64) (i int, found bool) {
	switch width := v.width(); {
	case widthOf(n) > width && n < 0:
		return 0, false
	case widthOf(n) > width:
		return v.len(), false
	case width == narrowest:
		return slices.BinarySearch(viewAs[int16](v), int16(n))
	case width == 4:
		return slices.BinarySearch(viewAs[int32](v), int32(n))
	}
	return slices.BinarySearch(viewAs[int64](v), n)
}

// longest returns the length of the longest member's text.
func (v integers) longest() int {
	if v.len() == 0 {
		return 0
	}
	var room Digits
	return max(len(v.text(0, &room)), len(v.text(v.len()-1, &room)))
}

func (s Set) isIntegers() bool   { return s.Form() == object.Integers }
func (s Set) integers() integers { return s.Value() }

// startIntegers creates a missing set, which the caller must go on to fill.
func (s Set) startIntegers() { s.Reform(object.Integers, 1)[0] = narrowest }

// hasInteger is Has, for a set of any form.
func (s Set) hasInteger(n int64) bool {
	if !s.isIntegers() {
		var room Digits
		return s.Has(strconv.AppendInt(room[:0], n, 10))
	}
	_, found := s.integers().search(n)
	return found
}

// yieldIntegers is All, for the members that are wanted.
func (s Set) yieldIntegers(yield func(member []byte) bool, wanted func(n int64) bool) {
	// Room on the stack would escape through yield.
	room := s.Arena.Alloc(len(Digits{}))
	defer s.Arena.Free(room)
	v := s.integers()
	for i := range v.len() {
		if wanted(v.at(i)) && !yield(v.text(i, arena.At[Digits](room))) {
			return
		}
	}
}

func (s Set) addInteger(n int64) bool {
	i, found := s.integers().search(n)
	if found {
		return false
	}
	if width := widthOf(n); width > s.integers().width() {
		s.widen(width)
	}
	v := s.integers()
	s.Splice(v.offsetOf(i), v.offsetOf(i), v.width())
	s.integers().put(i, n)
	return true
}

func (s Set) widen(width int) {
	count, oldWidth := s.integers().len(), s.integers().width()
	v := integers(s.Resize(1 + count*width))
	v[0] = byte(width)
	for i := count - 1; i >= 0; i-- {
		v.put(i, v.read(i, oldWidth))
	}
}

func (s Set) deleteIntegerAt(i int) {
	if v := s.integers(); v.len() == 1 {
		s.Remove()
	} else {
		s.Splice(v.offsetOf(i), v.offsetOf(i+1), 0)
	}
}
