package list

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

// warnMatches is warn for the stretch that Delete will change.
func (l List) warnMatches(text []byte, from Side, most int) {
	if l.Guard == nil {
		return
	}
	first, end := l.Len(), 0
	l.Search(text, from, l.Len(), func(i int) bool {
		first, end, most = min(first, i), max(end, i+1), most-1
		return most > 0
	})
	if first < end {
		l.Guard.BeforeRange(first, end)
	}
}
