package command

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/table"
	"github.com/riffledb/riffle/internal/types/list"
	"github.com/riffledb/riffle/internal/types/set"
	"github.com/riffledb/riffle/internal/types/zset"
)

// A textList is many strings in one buffer.
type textList struct {
	text []byte
	ends []int
	// starved means that strings are empty, for want of memory.
	starved bool
}

func (l *textList) reset() { l.text, l.ends = l.text[:0], l.ends[:0] }

// add adds one string, which is the parts joined.
func (l *textList) add(parts ...[]byte) {
	for _, part := range parts {
		if len(part) <= cap(l.text)-len(l.text) || l.grow(len(part)) {
			l.text = append(l.text, part...)
		}
	}
	l.ends = append(l.ends, len(l.text))
}

func (l *textList) grow(n int) bool {
	size := len(l.text) + max(n, len(l.text))
	if l.starved = l.starved || !process.Affords(size); !l.starved {
		l.text = process.Move(l.text, size)
	}
	return !l.starved
}

func (l *textList) at(i int) []byte {
	if i == 0 {
		return l.text[:l.ends[0]]
	}
	return l.text[l.ends[i-1]:l.ends[i]]
}

// stem returns the length of what all the strings begin with.
func (l *textList) stem() int {
	if len(l.ends) == 0 {
		return 0
	}
	stem := l.at(0)
	for i := range l.ends {
		text, n := l.at(i), 0
		for n < min(len(stem), len(text)) && text[n] == stem[n] {
			n++
		}
		stem = stem[:n]
	}
	return len(stem)
}

// A sortItem is the index of an element, with a number that settles most comparisons.
type sortItem = ordered.Keyed[int]

// A sorter is the state of one SORT.
type sorter struct {
	sortOptions
	tx    *keyspace.Tx
	items []sortItem
	// weights are those of ALPHA with BY, and keys those being looked up.
	elements, weights, keys textList
}

var sorters = sync.Pool{New: func() any { return new(sorter) }}

func newSorter(tx *keyspace.Tx, options sortOptions) *sorter {
	s := sorters.Get().(*sorter)
	s.tx, s.sortOptions, s.items = tx, options, s.items[:0]
	s.elements.reset()
	s.weights.reset()
	return s
}

func (s *sorter) release() {
	s.tx, s.sortOptions = nil, sortOptions{}
	if s.starved() == nil && cap(s.elements.text)+cap(s.weights.text)+cap(s.keys.text)+16*cap(s.items) < 1<<20 {
		sorters.Put(s)
	}
}

// starved returns an error if some text is missing, so that the result is wrong.
func (s *sorter) starved() error {
	if s.elements.starved || s.weights.starved || s.keys.starved {
		return errNoMemory
	}
	return nil
}

// arrange leaves in items the elements of source that LIMIT keeps, in order.
func (s *sorter) arrange(source *object.Object) error {
	isSet := source.Type() == object.Set
	if err := s.collect(source); err != nil || s.unsorted {
		return err
	}
	if err := s.weigh(); err != nil || s.starved() != nil {
		return cmp.Or(s.starved(), err)
	}
	from, to := s.window(len(s.items))
	compare := func(a, b sortItem) int {
		if a.Key != b.Key {
			return cmp.Compare(a.Key, b.Key)
		}
		return s.breakTie(a.Value, b.Value, isSet)
	}
	if to < len(s.items)/16 {
		sortFirst(s.items, to, compare)
	} else {
		ordered.SortByKey(s.items, func(ties []sortItem) { slices.SortFunc(ties, compare) })
	}
	s.items = s.items[:copy(s.items, s.items[from:to])]
	return nil
}

// collect copies the elements: all if they are to be sorted, and otherwise those that LIMIT keeps.
func (s *sorter) collect(source *object.Object) (err error) {
	reverse := s.unsorted && s.desc
	wanted := func(n int) (from, to int) {
		if from, to = 0, n; s.unsorted {
			from, to = s.window(n)
		}
		results := (to - from) * max(len(s.gets), 1)
		if err = affordElements(to - from + results/2); err != nil {
			return 0, 0
		}
		expectWork(s.tx, results)
		s.items, s.elements.ends = slices.Grow(s.items, to-from), slices.Grow(s.elements.ends, to-from)
		return from, to
	}
	add := func(element []byte) {
		s.items = append(s.items, sortItem{Value: len(s.items)})
		s.elements.add(element)
	}
	switch source.Type() {
	case object.None:
	case object.List:
		l := list.Of(source)
		if from, to := wanted(l.Len()); from < to && reverse {
			l.Walk(l.Len()-1-from, to-from, list.Left, add)
		} else if from < to {
			l.Walk(from, to-from, list.Right, add)
		}
	case object.Set:
		from, to := wanted(set.Of(source).Len())
		seen := 0
		set.Of(source).All(func(member []byte) bool {
			if seen++; from < seen && seen <= to {
				add(member)
			}
			return seen < to
		})
	case object.ZSet:
		z := zset.Of(source)
		from, to := wanted(z.Len())
		z.Walk(z.Whole().Slice(from, to-from, reverse), reverse, func(e entry.Entry) bool {
			member, _ := zset.Split(e)
			add(member)
			return true
		})
	default:
		return keyspace.ErrWrongType
	}
	return cmp.Or(err, s.starved())
}

// weigh ranks each item.
func (s *sorter) weigh() (err error) {
	weigh := func(item *sortItem, weight []byte, found bool) {
		if s.alpha {
			item.Key = textRank(weight, found)
		} else if n, ok := parseSortWeight(weight); ok || !found {
			item.Key = numberRank(n)
		} else {
			err = errSortWeight
		}
		if s.desc {
			item.Key = ^item.Key
		}
		if s.alpha && !s.by.self {
			s.weights.add(weight)
		}
	}
	if !s.by.self {
		s.lookUp([]keyPattern{s.by}, weigh)
		return err
	}
	stem := 0
	if s.alpha {
		stem = s.elements.stem()
	}
	for i := range s.items {
		weigh(&s.items[i], s.elements.at(i)[stem:], true)
	}
	return err
}

func parseSortWeight(text []byte) (float64, bool) {
	if n, ok := number.ParseInt(text); ok {
		return float64(n), true
	}
	if n, ok := number.ParseFloat(text); ok {
		return n, true
	}
	if len(text) == 0 || text[0] <= ' ' {
		return 0, false
	}
	n, ok := number.ParseBound(text)
	return n, ok && !math.IsInf(n, 0)
}

// numberRank returns integers that are in the order of the numbers.
func numberRank(n float64) uint64 {
	if n < 0 {
		return ^math.Float64bits(n)
	}
	return math.Float64bits(n) | 1<<63
}

// textRank returns integers that never contradict the order of the texts, missing ones first.
func textRank(text []byte, found bool) uint64 {
	var head [8]byte
	if copy(head[:7], text); found {
		head[7] = 1
	}
	return binary.BigEndian.Uint64(head[:])
}

// breakTie compares elements of one rank. Those with the same text as a weight
// keep their order, if they had one.
func (s *sorter) breakTie(a, b int, isSet bool) (order int) {
	byText := s.alpha && !s.by.self
	if byText {
		order = bytes.Compare(s.weights.at(a), s.weights.at(b))
	}
	if order == 0 && (!byText || isSet) {
		order = bytes.Compare(s.elements.at(a), s.elements.at(b))
	}
	switch {
	case order == 0 && byText:
		return a - b
	case s.desc:
		return -order
	}
	return order
}

// lookUp visits what each pattern finds for each item. It fetches the keys of
// several items from memory together.
func (s *sorter) lookUp(patterns []keyPattern, visit func(item *sortItem, value []byte, found bool)) {
	tx, outer := s.tx, s.tx.Expected()
	for items := range slices.Chunk(s.items, max(table.BatchSize/len(patterns), 1)) {
		s.expectKeys(items, patterns)
		tx.Focus(outer)
		next := 0
		for i := range items {
			for j := range patterns {
				if p := &patterns[j]; p.starred {
					value, found := p.read(tx, s.keys.at(next))
					visit(&items[i], value, found)
					next++
				} else if p.self {
					visit(&items[i], s.elements.at(items[i].Value), true)
				} else {
					visit(&items[i], nil, false)
				}
			}
		}
		tx.Settle() // Or a view of every hash would stay open.
		tx.Forget(outer)
	}
}

func (s *sorter) expectKeys(items []sortItem, patterns []keyPattern) {
	s.keys.reset()
	for _, item := range items {
		for i := range patterns {
			if p := &patterns[i]; p.starred {
				s.keys.add(p.prefix, s.elements.at(item.Value), p.suffix)
			}
		}
	}
	for i := range s.keys.ends {
		s.tx.Expect(s.keys.at(i))
	}
}

// sortFirst puts the least n items in order at the start. It may overwrite the rest.
func sortFirst[T any](items []T, n int, compare func(a, b T) int) {
	if n == 0 {
		return
	}
	// Candidates gather behind the best n so far, and are sorted in when there are n more.
	kept := min(2*n, len(items))
	slices.SortFunc(items[:kept], compare)
	if kept == len(items) {
		return
	}
	end := n
	for _, item := range items[kept:] {
		if compare(item, items[n-1]) < 0 {
			items[end] = item
			if end++; end == kept {
				slices.SortFunc(items[:end], compare)
				end = n
			}
		}
	}
	slices.SortFunc(items[:end], compare)
}
