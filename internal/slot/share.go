package slot

// Share returns the i'th of n ranges that divide all the slots evenly.
func Share(i, n int) Range {
	return Range{Slot(i * Count / n), Slot((i+1)*Count/n - 1)}
}
