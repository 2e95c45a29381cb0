package slot

// Share returns the i'th of n ranges that divide all the slots evenly, as redis-cli does.
func Share(i, n int) Range {
	start := func(i int) Slot { return Slot((i*Count + n/2) / n) }
	return Range{start(i), start(i+1) - 1}
}
