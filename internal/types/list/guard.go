package list

import "slices"

// warn tells the list's guard, if it has one, that the elements from..to are
// about to be replaced.
func (l List) warn(from, to int) {
	if l.Guard != nil {
		l.Guard.BeforeRange(from, to)
	}
}

// warnEnd is warn for the count outermost elements at one side.
func (l List) warnEnd(side Side, count int) {
	if l.Guard != nil {
		from := int(side) * (l.Len() - count)
		l.Guard.BeforeRange(from, from+count)
	}
}

// deleteScattered is Delete for a guarded list whose matches lie far apart. It
// takes them out one by one, so that the guard need not save what is between
// them. Any others it only warns of, and leaves to the caller.
func (l List) deleteScattered(text []byte, from Side, most int) (deleted int, done bool) {
	var matches []int
	l.Search(text, from, l.Len(), func(i int) bool {
		matches = append(matches, i)
		return len(matches) < most
	})
	if len(matches) == 0 {
		return 0, true
	}
	if from == Right {
		slices.Reverse(matches)
	}
	// Each deletion may renumber the chunks.
	if first, end := matches[0], matches[len(matches)-1]+1; len(matches)*l.chunks() > end-first {
		l.warn(first, end)
		return 0, false
	}
	for _, index := range slices.Backward(matches) {
		l.warn(index, index+1)
		l.deleteAt(index)
	}
	l.settle()
	return len(matches), true
}
