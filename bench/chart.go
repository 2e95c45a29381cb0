//go:build linux

package main

import (
	"errors"
	"fmt"
	"html"
	"math"
	"os"
	"strings"
)

// headlines are the groups that the chart shows, in its words and its order.
var headlines = []struct{ group, label string }{
	{"Prefix", "SCAN by prefix"},
	{"Scan", "Whole scans"},
	{"Lua", "Lua scripts"},
	{"Types", "Data types, pipelined"},
	{"Batch", "Pipelines and batches"},
	{"Logged", "Pipelined SET, journal on"},
	{"Unpipelined", "One command at a time"},
	{"Delivery", "Pub/sub and blocking pops"},
	{"Memory", "Data in the same memory"},
}

// The chart has no background, and an image cannot know its page's. These
// colours have a contrast of about 4 against both white and near-black.
const inkColour, barColour = "#737b86", "#2f7fe0"

const (
	chartWidth        = 760
	plotLeft, plotTop = 236, 84
	plotWidth         = 440
	barPitch          = 30
	barHeight         = 18
	// A longer bar is drawn broken, or it would dwarf the others.
	longestBar = 10
)

type bar struct {
	label string
	ratio float64
}

// headlineBars gives each group the mean that the report does.
func headlineBars(results []*result) (bars []bar) {
	_, ratios := ratiosByGroup(results)
	for _, h := range headlines {
		label, compared := h.label, len(ratios[h.group])
		if compared == 0 {
			continue
		}
		if all := groupSize(h.group); compared < all {
			label = fmt.Sprintf("%s (%d/%d)", label, compared, all)
		}
		bars = append(bars, bar{label, geometricMean(ratios[h.group])})
	}
	return bars
}

func writeChart(path string, programs []program, results []*result) error {
	bars := headlineBars(results)
	if len(bars) == 0 {
		return errors.New("-chart: no headline row was compared with a peer")
	}
	return os.WriteFile(path, []byte(drawChart(chartTitle(programs), bars)), 0o644)
}

func chartTitle(programs []program) string {
	var peers []string
	for _, p := range programs[1:] {
		peers = append(peers, p.product())
	}
	if len(peers) > 1 {
		peers[0] = "the better of " + peers[0]
	}
	return programs[0].product() + " against " + strings.Join(peers, " and ")
}

// product turns "Redis server v=8.8.0 sha=..." into "Redis 8.8.0".
func (p program) product() string {
	var name, version string
	if _, err := fmt.Sscanf(p.version, "%s server v=%s", &name, &version); err != nil {
		return p.name
	}
	return name + " " + version
}

// svg is a picture in the making.
type svg struct{ strings.Builder }

func (s *svg) add(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

func (s *svg) text(x, y float64, attributes, text string) {
	s.add(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(text))
}

func drawChart(title string, bars []bar) string {
	var s svg
	bottom := float64(plotTop + len(bars)*barPitch)
	s.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" role="img" `+
		`font-family="system-ui, 'Segoe UI', Helvetica, Arial, sans-serif" font-size="14" fill="%s">`, chartWidth, bottom+30, inkColour)
	s.add(`<title>%s</title>`, html.EscapeString(title))
	s.text(4, 22, `font-size="18" font-weight="600"`, title)
	s.text(4, 44, `font-size="13"`, "Work per second of server CPU on one core, as the geometric mean of each group. Longer is better.")

	steps := axisSteps(bars)
	unit := plotWidth / steps
	for step := range int(steps) + 1 {
		x := plotLeft + float64(step)*unit
		s.add(`<path d="M%.1f %dV%.0f" stroke="%s" stroke-opacity=".2"/>`, x, plotTop, bottom, inkColour)
		s.text(x, bottom+18, `font-size="12" text-anchor="middle"`, fmt.Sprintf("%d×", step))
	}
	s.add(`<path d="M%.1f %dV%.0f" stroke="%s" stroke-dasharray="3 3"/>`, plotLeft+unit, plotTop-6, bottom, inkColour)
	s.text(plotLeft+unit, plotTop-11, `font-size="12" text-anchor="middle"`, "level")
	for i, b := range bars {
		s.bar(b, float64(plotTop+i*barPitch+(barPitch-barHeight)/2), unit)
	}
	s.add(`</svg>`)
	return s.String()
}

// axisSteps returns the ratio at which the axis ends.
func axisSteps(bars []bar) float64 {
	steps := 2.0
	for _, b := range bars {
		if b.ratio <= longestBar {
			steps = max(steps, math.Ceil(b.ratio))
		}
	}
	return steps
}

func (s *svg) bar(b bar, top, unit float64) {
	const overhang, slant, gap = 22, 6, 5
	length := b.ratio * unit
	if b.ratio <= longestBar {
		s.add(`<rect x="%d" y="%.0f" width="%.1f" height="%d" fill="%s"/>`, plotLeft, top, length, barHeight, barColour)
	} else {
		length = plotWidth + overhang
		s.add(`<path d="M%d %.0fh%dl-%d %dH%[1]dz" fill="%[6]s"/>`, plotLeft, top, plotWidth+slant, slant, barHeight, barColour)
		s.add(`<path d="M%.0f %.0fH%dl-%d %dH%.0[1]fz" fill="%[6]s"/>`, plotLeft+length, top, plotLeft+plotWidth+slant+gap, slant, barHeight, barColour)
	}
	baseline := top + barHeight - 4
	s.text(plotLeft-10, baseline, `text-anchor="end"`, b.label)
	s.text(plotLeft+max(length, unit)+7, baseline, `font-weight="700" fill="`+barColour+`"`, headlineRatio(b.ratio))
}

// headlineRatio keeps two digits, which is all that runs agree on.
func headlineRatio(ratio float64) string {
	magnitude := math.Floor(math.Log10(ratio)) - 1
	step := math.Pow(10, magnitude)
	return fmt.Sprintf("%.*f×", int(max(-magnitude, 0)), math.Round(ratio/step)*step)
}
