//go:build linux

package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestChartShowsTheMeansOfTheRun(t *testing.T) {
	compared := func(group string, subject float64) *result {
		return &result{row{group: group}, []outcome{{samples: []sample{{figure: subject}}}, {samples: []sample{{figure: 1}}}}}
	}
	programs := []program{{name: "<a>&"}, {version: "Redis server v=8.8.0 sha=0"}, {version: "Valkey server v=9.1.0 sha=0"}}
	results := []*result{
		compared("Unpipelined", 0.5), compared("Unpipelined", 0.98), compared("Lua", 2), compared("Lua", 8),
		compared("Prefix", 3266), compared("Extra", 7),
	}
	path := filepath.Join(t.TempDir(), "chart.svg")
	if err := writeChart(path, programs, results); err != nil {
		t.Fatal(err)
	}
	var chart struct {
		Texts []string `xml:"text"`
	}
	if file, err := os.ReadFile(path); err != nil || xml.Unmarshal(file, &chart) != nil {
		t.Fatalf("not XML: %s (%v)", file, err)
	}
	want := []string{"SCAN by prefix", "3300×", "Lua scripts (2/3)", "4.0×", "One command at a time", "0.70×"}
	if got := chart.Texts; got[0] != "<a>& against the better of Redis 8.8.0 and Valkey 9.1.0" || !slices.Equal(got[len(got)-len(want):], want) {
		t.Errorf("the chart says %q", got)
	}
	if writeChart(path, programs, results[5:]) == nil {
		t.Error("drew a chart without bars")
	}
}
