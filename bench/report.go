//go:build linux

package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"
)

// A unit says what a row's figure means.
type unit int

const (
	operations    unit = iota // Per second.
	wholeSearches             // Per second too, but shown as the time of one.
	calls                     // Likewise, in µs.
	itemBytes
	totalBytes
	share    // Of a core, of reads, of a peak.
	waitTime // In seconds of the wall clock.
	growth   // A multiple of the size before.
)

func (u unit) format(figure float64) string {
	switch u {
	case wholeSearches:
		return milliseconds(1/figure) + " ms"
	case calls:
		return threeDigits(1e6 / figure)
	case waitTime:
		return milliseconds(figure) + " ms"
	case growth:
		return formatRatio(figure)
	case itemBytes:
		return fmt.Sprintf("%.1f B", figure)
	case totalBytes:
		return fmt.Sprintf("%.1f MB", figure/1e6)
	case share:
		return fmt.Sprintf("%.2f%%", figure*100)
	}
	if figure >= 1e6 {
		return threeDigits(figure/1e6) + "M"
	}
	return threeDigits(figure/1e3) + "k"
}

func (u unit) isRate() bool { return u == operations || u == wholeSearches || u == calls }

// advantage says how many times better figure a is than figure b.
func (u unit) advantage(a, b float64) float64 {
	if u.isRate() {
		return a / b
	}
	return b / a
}

func milliseconds(seconds float64) string { return threeDigits(seconds * 1e3) }

// threeDigits rounds to three significant digits, or to a whole number.
func threeDigits(x float64) string {
	decimals := min(max(2-math.Floor(math.Log10(x)), 0), 4)
	return fmt.Sprintf("%.*f", int(decimals), x)
}

func (o outcome) median(of func(sample) float64) float64 {
	var values []float64
	for _, s := range o.samples {
		values = append(values, of(s))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (o outcome) figure() float64 { return o.median(func(s sample) float64 { return s.figure }) }

// percentiles returns p50, p99 and p99.9 over all rounds, in milliseconds.
func (o outcome) percentiles() string {
	var all []time.Duration
	for _, s := range o.samples {
		all = append(all, s.latencies...)
	}
	slices.Sort(all)
	at := func(permille int) string { return milliseconds(all[len(all)*permille/1000].Seconds()) }
	return at(500) + " / " + at(990) + " / " + at(999)
}

// ratio compares the subject with the best peer that ran the row.
func (r result) ratio() (ratio float64, ok bool) {
	subject := r.outcomes[0]
	ratio = math.Inf(1)
	for _, peer := range r.outcomes[1:] {
		if subject.err == nil && peer.err == nil {
			ratio, ok = min(ratio, r.unit.advantage(subject.figure(), peer.figure())), true
		}
	}
	return ratio, ok
}

// cells describes each server's outcome.
func (r result) cells(describe func(outcome) string) (cells []string) {
	for _, o := range r.outcomes {
		switch {
		case errors.Is(o.err, errUnsupported):
			cells = append(cells, "unsupported")
		case o.err != nil:
			cells = append(cells, "**failed**")
		default:
			cells = append(cells, describe(o))
		}
	}
	return cells
}

// figures returns each server's figure, then the ratio.
func (r result) figures() []string {
	cells := r.cells(func(o outcome) string { return r.unit.format(o.figure()) })
	if ratio, ok := r.ratio(); ok {
		return append(cells, formatRatio(ratio))
	}
	return append(cells, "-")
}

func formatRatio(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

// progress is the line that is logged as soon as a row is done.
func progress(r *result, programs []program) string {
	line := fmt.Sprintf("%-40s %s", r.row, strings.Join(r.figures(), "  "))
	for i, o := range r.outcomes {
		if o.err != nil {
			line += fmt.Sprintf("\n  %s: %v", programs[i].name, o.err)
		}
	}
	return line
}

// markdown is a document in the making.
type markdown struct{ strings.Builder }

func (m *markdown) table(caption string, columns ...string) {
	fmt.Fprintf(m, "\n%s\n\n", caption)
	m.row(columns...)
	fmt.Fprintf(m, "|%s\n", strings.Repeat("---|", len(columns)))
}

func (m *markdown) row(cells ...string) { fmt.Fprintf(m, "| %s |\n", strings.Join(cells, " | ")) }

func report(o *options, programs []program, results []*result) string {
	var m markdown
	fmt.Fprintf(&m, "%s; %s.\n\n", cpuid.CPU.BrandName, o)
	columns := []string{"Group", "Workload"}
	for _, prog := range programs {
		fmt.Fprintf(&m, "- %s: `%s`\n", prog.name, strings.TrimSpace(prog.version))
		columns = append(columns, prog.name)
	}
	if o.sweep {
		m.sweep(o, columns, results)
		return m.String()
	}
	m.figures(columns, results)
	m.wallClock(columns, results)
	m.groups(results)
	return m.String()
}

func (m *markdown) figures(columns []string, results []*result) {
	m.table("Operations per second of server CPU time; for searches, the CPU time of one. The ratio is to the better peer.",
		slices.Concat(columns, []string{"Ratio"})...)
	for _, r := range results {
		m.row(append([]string{r.group, r.name}, r.figures()...)...)
	}
}

func (m *markdown) wallClock(columns []string, results []*result) {
	timed := slices.DeleteFunc(slices.Clone(results), func(r *result) bool { return !r.unit.isRate() })
	if len(timed) > 0 {
		m.table("The same by the wall clock, with the round trip of a request in ms (p50 / p99 / p99.9).", columns...)
	}
	for _, r := range timed {
		m.row(append([]string{r.group, r.name}, r.cells(func(o outcome) string {
			rate := o.median(func(s sample) float64 { return s.wallRate })
			return fmt.Sprintf("%s (%s)", r.unit.format(rate), o.percentiles())
		})...)...)
	}
}

func ratiosByGroup(results []*result) (groups []string, ratios map[string][]float64) {
	ratios = map[string][]float64{}
	for _, r := range results {
		if ratio, ok := r.ratio(); ok && !r.apart {
			groups = append(groups, r.group)
			ratios[r.group] = append(ratios[r.group], ratio)
		}
	}
	return slices.Compact(groups), ratios
}

func (m *markdown) groups(results []*result) {
	groups, ratios := ratiosByGroup(results)
	if len(groups) > 0 {
		m.table("Ratios by group.", "Group", "Rows compared", "Geometric mean", "Minimum")
	}
	for _, group := range groups {
		compared := fmt.Sprintf("%d of %d", len(ratios[group]), groupSize(group))
		m.row(group, compared, formatRatio(geometricMean(ratios[group])), formatRatio(slices.Min(ratios[group])))
	}
}

func groupSize(group string) (n int) {
	for _, r := range allRows {
		if r.group == group && !r.apart {
			n++
		}
	}
	return n
}

func geometricMean(values []float64) float64 {
	var logs float64
	for _, v := range values {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(values)))
}
