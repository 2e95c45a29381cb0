package packaging_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/config"
)

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, notices, err := config.Load([]string{"-"}, strings.NewReader(text))
	if err != nil || len(notices) > 0 {
		t.Fatal(err, notices)
	}
	return cfg
}

func TestExampleConfiguration(t *testing.T) {
	text, err := os.ReadFile("riffle.conf")
	if err != nil {
		t.Fatal(err)
	}
	defaults := config.Default().Get("*")
	for _, s := range load(t, string(text)).Get("*") {
		if !slices.Contains(defaults, s) {
			t.Errorf("%s %s is not the default", s.Name, s.Value)
		}
	}
	withExamples := regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAllString(string(text), "$1")
	if cfg := load(t, withExamples); cfg.MaxMemory != 4<<30 {
		t.Errorf("with the examples switched on, maxmemory is %d", cfg.MaxMemory)
	}
}
