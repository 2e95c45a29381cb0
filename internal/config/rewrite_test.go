package config

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

// rewritten makes the changes, and returns the text of the file after Rewrite.
func rewritten(t *testing.T, cfg *Config, changes ...Setting) string {
	t.Helper()
	cfg, _, err := cfg.With(changes...)
	must(t, err)
	must(t, cfg.Rewrite(noUsers))
	if got, want := mustLoad(t, cfg.File).Get("*"), cfg.Get("*"); !slices.Equal(got, want) {
		t.Errorf("the file loads as %q, want %q", got, want)
	}
	text, err := os.ReadFile(cfg.File)
	must(t, err)
	return string(text)
}

func TestRewrite(t *testing.T) {
	const heading = rewriteHeading + "\n"
	for _, c := range []struct {
		about, before string
		change        Setting
		after         string
	}{
		{"edits in place", "# top\nMaxMemory 1mb\n\nhz 5  # why\ndir .\n", Setting{"hz", "6"},
			"# top\nMaxMemory 1mb\n\nhz 6  # why\ndir .\n"},
		{"keeps line ends", "hz 5\r\n", Setting{"hz", "6"}, "hz 6\r\n"},
		{"appends", "hz 5", Setting{"timeout", "1"}, "hz 5\n" + heading + "timeout 1\n"},
		{"heads additions once", heading + "hz 5\n", Setting{"timeout", "1"}, heading + "hz 5\ntimeout 1\n"},
		{"merges repeats", "save 1 1 # first\nsave 2 2\nsave 3 3\n", Setting{"save", ""}, "# first\nsave \"\"\n"},
		{"quotes", "requirepass x\n", Setting{"requirepass", "a\"\nhz 1"}, `requirepass "a\"\nhz 1"` + "\n"},
		{"overrules an include", "hz 5\ninclude more.conf\n", Setting{"hz", "6"}, "include more.conf\n" + heading + "hz 6\n"},
		{"clears included saves", "include more.conf\nsave 1 1\n", Setting{"save", "2 2"},
			"include more.conf\nsave \"\"\nsave 2 2\n"},
	} {
		t.Run(c.about, func(t *testing.T) {
			inFiles(t, map[string]string{"redis.conf": c.before, "more.conf": "hz 9\nsave 9 9"})
			if got := rewritten(t, mustLoad(t, "redis.conf"), c.change); got != c.after {
				t.Errorf("got %q, want %q", got, c.after)
			}
		})
	}
}

func TestRewriteKeepsModeAndLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	inFiles(t, map[string]string{"real.conf": ""})
	must(t, os.Chmod("real.conf", 0o640))
	must(t, os.Symlink("real.conf", "link.conf"))
	rewritten(t, mustLoad(t, "link.conf", "--port", "7000"))

	info, err := os.Stat("real.conf")
	must(t, err)
	if info.Mode() != fs.FileMode(0o640) || mustLoad(t, "real.conf").Port != 7000 {
		t.Errorf("real.conf has mode %v and %d bytes", info.Mode(), info.Size())
	}
}

func TestRewriteRestoresALostFile(t *testing.T) {
	inFiles(t, map[string]string{"redis.conf": "hz 5\nrename-command FLUSHALL \"\"\n"})
	cfg := mustLoad(t, "redis.conf")
	must(t, os.Remove("redis.conf"))
	rewritten(t, cfg)
	if got := mustLoad(t, "redis.conf").RenamedCommands; !slices.Equal(got, cfg.RenamedCommands) {
		t.Errorf("renamed commands are %q", got)
	}
}

func TestRewriteWithoutAFile(t *testing.T) {
	want := redistest.Dial(t, redistest.StartRedis(t)).Do("CONFIG", "REWRITE").Text
	if err := Default().Rewrite(noUsers); err == nil || "ERR "+err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
