package lua_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/lua/luatest"
)

var update = flag.Bool("update", false, "rewrite the outcomes in testdata with those of Redis")

// A file of cases holds chunks of Lua, each followed by a line that starts
// with this mark and gives its outcome.
const outcomeMark = "--> "

// checkCases runs every case. It reports those that differ, or else records their outcomes.
func checkCases(t *testing.T, describe luatest.Describer, record bool) {
	files, err := filepath.Glob("testdata/*.lua")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		lines, start := strings.Split(string(data), "\n"), 0
		for i, line := range lines {
			want, ok := strings.CutPrefix(line+" ", outcomeMark)
			if !ok {
				continue
			}
			source := strings.TrimSpace(strings.Join(lines[start:i], "\n"))
			got := describe(source)
			if lines[i], start = strings.TrimSpace(outcomeMark+got), i+1; !record && got != strings.TrimSpace(want) {
				t.Errorf("%s:%d: %s\n got: %s\nwant: %s", file, i+1, source, got, want)
			}
		}
		if record {
			if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestCasesOnRedis(t *testing.T) { checkCases(t, luatest.Redis(t), *update) }

func TestCases(t *testing.T) { checkCases(t, luatest.Ours(t), false) }
