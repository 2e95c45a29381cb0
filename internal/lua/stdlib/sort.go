package stdlib

import "github.com/riffledb/riffle/internal/lua"

// sorter is a quicksort with the median of three as pivot. The sort is not
// stable, so it must compare and swap in Lua's sequence to leave equal
// elements in Lua's order. It goes through the table for every element,
// because the order function may change it.
type sorter struct {
	lua.Call
	table *lua.Table
	order lua.Value
}

func sortTable(c lua.Call) lua.Value {
	s := sorter{c, c.Table(1), c.Arg(2)}
	if !s.order.IsNil() {
		c.Function(2)
	}
	s.sort(1, s.table.Len())
	return lua.Pushed
}

func (s *sorter) less(a, b lua.Value) bool {
	s.Spend(1)
	if s.order.IsNil() {
		return s.Less(a, b)
	}
	return s.VM.Call(s.order, a, b).Truth()
}

func (s *sorter) swap(i, j int) {
	a, b := s.table.Item(i), s.table.Item(j)
	s.SetItem(s.table, i, b)
	s.SetItem(s.table, j, a)
}

// arrange swaps two elements if they are out of order, and reports whether they were.
func (s *sorter) arrange(i, j int) bool {
	wrong := s.less(s.table.Item(j), s.table.Item(i))
	if wrong {
		s.swap(i, j)
	}
	return wrong
}

func (s *sorter) sort(low, high int) {
	for low < high {
		s.arrange(low, high)
		middle := (low + high) / 2
		if middle > low && !s.arrange(low, middle) {
			s.arrange(middle, high)
		}
		if high-low <= 2 {
			return
		}
		// Recursing into the smaller side bounds the depth.
		if pivot := s.partition(low, middle, high); pivot-low < high-pivot {
			s.sort(low, pivot-1)
			low = pivot + 1
		} else {
			s.sort(pivot+1, high)
			high = pivot - 1
		}
	}
}

// partition returns the final place of the element at middle.
func (s *sorter) partition(low, middle, high int) int {
	pivot := s.table.Item(middle)
	s.Push(pivot) // The order function might drop it from the table.
	s.swap(middle, high-1)
	for left, right := low, high-1; ; s.swap(left, right) {
		for left++; s.less(s.table.Item(left), pivot); left++ {
			s.checkOrder(left <= high)
		}
		for right--; s.less(pivot, s.table.Item(right)); right-- {
			s.checkOrder(right >= low)
		}
		if right < left {
			s.swap(high-1, left)
			s.Pop()
			return left
		}
	}
}

func (s *sorter) checkOrder(withinRange bool) {
	if !withinRange {
		s.Errorf("invalid order function for sorting")
	}
}
