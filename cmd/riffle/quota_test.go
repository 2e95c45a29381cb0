package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/config"
)

func TestMaxMemoryFollowsTheQuotaUnlessItIsSet(t *testing.T) {
	for _, c := range []struct {
		file, want string
		limit      int64
	}{
		{"", "0", 0},
		{"", "780140544", 1 << 30},
		{"", "2097152", 16 << 20},
		{"maxmemory 0\n", "0", 1 << 30},
		{"maxmemory 1000\n", "1000", 1 << 30},
	} {
		path := filepath.Join(t.TempDir(), "riffle.conf")
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, _, err := config.Load([]string{path}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if fitMemory(cfg, c.limit, slog.New(slog.DiscardHandler)); cfg.Get("maxmemory")[0].Value != c.want {
			t.Errorf("%+v: got %v", c, cfg.Get("maxmemory"))
		}
		// The next start may have another limit.
		if err := cfg.Rewrite(func(map[string]acl.Definition) []acl.Definition { return nil }); err != nil {
			t.Fatal(err)
		}
		if text, _ := os.ReadFile(path); strings.TrimSpace(string(text)) != strings.TrimSpace(c.file) {
			t.Errorf("%+v: CONFIG REWRITE wrote %q", c, text)
		}
	}
}

func TestLoopsStayWithinTheQuota(t *testing.T) {
	for quota, want := range map[float64]int{0: 8, 0.5: 1, 1: 1, 2.5: 2, 64: 8} {
		if got := loopsFor(8, quota); got != want {
			t.Errorf("a quota of %v cores gives %d loops, want %d", quota, got, want)
		}
	}
}
