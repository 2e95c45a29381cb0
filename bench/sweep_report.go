//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	// worstShown is how many rows a list of the worst has, unless more are behind.
	worstShown = 10
	// steep is the growth, as a multiple of the job's, that caches no longer explain.
	steep = 3
)

// A growthRate is how each server's cost rose from a case's large value to its tenfold one.
type growthRate struct {
	*result
	job     float64
	factors []float64 // Zero for a server that did not run the case.
}

func (g growthRate) excess() float64 { return g.factors[0] / g.job }

func growthRates(results []*result) (rates []growthRate) {
	before := map[*sweepCase]*result{}
	for _, r := range results {
		switch t := r.workload.(trial); {
		case t.size == large:
			before[t.sweepCase] = r
		case t.size == tenfold && before[t.sweepCase] != nil:
			g := growthRate{r, 1, make([]float64, len(r.outcomes))}
			if t.linear {
				g.job = 10
			}
			for i, earlier := range before[t.sweepCase].outcomes {
				if earlier.err == nil && r.outcomes[i].err == nil {
					g.factors[i] = earlier.figure() / r.outcomes[i].figure()
				}
			}
			rates = append(rates, g)
		}
	}
	return rates
}

// sweep prints every row, and then a summary.
func (m *markdown) sweep(o *options, columns []string, results []*result) {
	m.costs("Server CPU time of a call, in µs. The ratio is to the better peer.", columns, results)
	m.sizes(o, results)

	compared := slices.DeleteFunc(slices.Clone(results), func(r *result) bool { _, ok := r.ratio(); return !ok })
	ratio := func(r *result) float64 { ratio, _ := r.ratio(); return ratio }
	slices.SortFunc(compared, func(a, b *result) int { return cmp.Compare(ratio(a), ratio(b)) })
	m.costs("The worst rows.", columns, worst(compared, func(r *result) bool { return ratio(r) < 1 }))
	m.growth(columns, growthRates(results))
}

// worst returns the start of a sorted list, with all that is bad.
func worst[T any](sorted []T, bad func(T) bool) []T {
	n := min(worstShown, len(sorted))
	for n < len(sorted) && bad(sorted[n]) {
		n++
	}
	return sorted[:n]
}

func (m *markdown) costs(caption string, columns []string, results []*result) {
	m.table(caption, slices.Concat(columns, []string{"Ratio"})...)
	for _, r := range results {
		m.row(append([]string{r.group, "`" + r.name + "`"}, r.figures()...)...)
	}
}

func (m *markdown) sizes(o *options, results []*result) {
	m.table("The sweep by size.", "Size", "Elements", "Rows", "Compared", "Geometric mean", "Under 1x", "From 1x to 2x", "2x or more")
	for s := small; s <= tenfold; s++ {
		var ratios []float64
		var rows int
		var bands [3]int
		for _, r := range results {
			if r.workload.(trial).size != s {
				continue
			}
			rows++
			if ratio, ok := r.ratio(); ok {
				ratios = append(ratios, ratio)
				bands[int(min(ratio, 2))]++
			}
		}
		if len(ratios) > 0 {
			fmt.Fprintf(m, "| %v | %d | %d | %d | %s | %d | %d | %d |\n",
				s, s.elements(o), rows, len(ratios), formatRatio(geometricMean(ratios)), bands[0], bands[1], bands[2])
		}
	}
}

func (m *markdown) growth(columns []string, rates []growthRate) {
	if len(rates) == 0 {
		return
	}
	slices.SortFunc(rates, func(a, b growthRate) int { return cmp.Compare(b.excess(), a.excess()) })
	isSteep := func(g growthRate) bool { return g.excess() > steep }
	gentle := slices.DeleteFunc(slices.Clone(rates), isSteep)
	m.table(fmt.Sprintf("At ten times the size, the cost of %d of %d cases grows by at most %d times as much as the job. The steepest:",
		len(gentle), len(rates), steep), slices.Concat(columns, []string{"The job"})...)
	for _, g := range worst(rates, isSteep) {
		cells := []string{g.group, "`" + g.name + "`"}
		for _, factor := range append(g.factors, g.job) {
			if cells = append(cells, formatRatio(factor)); factor == 0 {
				cells[len(cells)-1] = "-"
			}
		}
		m.row(cells...)
	}
}
