package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// inFiles moves the test to a new directory that holds the given files.
func inFiles(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	t.Chdir(dir)
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), 0o644))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loadText(text string, flags ...string) (*Config, []string, error) {
	return Load(append([]string{"-"}, flags...), strings.NewReader(text))
}

func mustLoad(t *testing.T, args ...string) *Config {
	t.Helper()
	cfg, _, err := Load(args, nil)
	must(t, err)
	return cfg
}

func expect(t *testing.T, cfg *Config, name, want string) {
	t.Helper()
	if got := cfg.Get(name); len(got) != 1 || got[0].Value != want {
		t.Errorf("got %q, want %s %q", got, name, want)
	}
}

var goodFiles = []struct{ about, text, name, want string }{
	{"CRLF", "# notes\r\nmaxmemory 3mb\r\n\r\n", "maxmemory", "3145728"},
	{"bare CR", "# notes\rrequirepass x\r", "requirepass", "x"},
	{"UTF-8 mark", "\ufeff# notes\nhz 20\n", "hz", "20"},
	{"marked files joined", "\ufeffhz 1\r\n\ufeff# more\n\ufeffhz 20\n", "hz", "20"},
	{"UTF-16", "\xff\xfeh\x00z\x00 \x007\x00\r\x00\n\x00", "hz", "7"},
	{"tabs, case and quotes", "\t MaxMemory\t\"3M\"  ", "maxmemory", "3000000"},
	{"comment after a value", "bind 127.0.0.1 ::1 # it's local\n", "bind", "127.0.0.1 ::1"},
	{"hash sign in a password", "requirepass #a#b # note\n", "requirepass", "#a#b"},
	{"hash sign in quotes", `requirepass "a #b"`, "requirepass", "a #b"},
	{"bytes that are not UTF-8", "requirepass \xe9", "requirepass", "\xe9"},
	{"old name last", "hash-max-listpack-entries 30\nhash-max-ziplist-entries 40", "hash-max-listpack-entries", "40"},
	{"Valkey's name", "primaryuser sync", "masteruser", "sync"},
	{"retired name", "hash-max-zipmap-entries 300", "hash-max-listpack-entries", "512"},
	{"save lines add up", "save 700 2\nsave 70 200", "save", "700 2 70 200"},
	{"an empty save clears", "save 700 2\nsave \"\"\nsave 1 1", "save", "1 1"},
	{"one class of limits", "client-output-buffer-limit replica 1kb 2 3", "client-output-buffer-limit",
		"normal 0 0 0 slave 1024 2 3 pubsub 33554432 8388608 60"},
	{"rewritten by Redis", "user default on nopass sanitize-payload ~* &* +@all\nreplicaof no one", "replicaof", ""},
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, c := range goodFiles {
		t.Run(c.about, func(t *testing.T) {
			cfg, _, err := loadText(c.text)
			must(t, err)
			expect(t, cfg, c.name, c.want)
		})
	}
}

var badFiles = map[string]string{
	"\nmaxmemroy 1":               "2: maxmemroy: unknown setting; did you mean maxmemory?",
	"colour blue":                 "1: colour: unknown setting",
	"[redis]":                     "1: unknown setting",
	"port 70000":                  "1: port: argument must be between 0 and 65535 inclusive",
	"port":                        "1: port: wrong number of arguments",
	"databases 5000":              "1: databases: argument must be between 1 and 1024 inclusive",
	"maxmemory 9999999999gb":      "1: maxmemory: argument must be between 0 and 9223372036854775807 inclusive",
	"unixsocketperm 778":          "1: unixsocketperm: argument couldn't be parsed as an octal number",
	"dbfilename sub/snap.rdb":     "1: dbfilename: dbfilename can't be a path, just a filename",
	"rename-command keys":         "1: rename-command: wrong number of arguments",
	"h\x00z\x00":                  "1: contains a NUL byte; save the file as UTF-8",
	"requirepass my secret":       "1: requirepass: wrong number of arguments",
	`requirepass "secret`:         "1: requirepass: unbalanced quotes",
	"requirepass=secret":          "1: requirepass: only a space may come between the name and the value",
	"user":                        "1: user: wrong number of arguments",
	"user ann >secret\naclfile a": "1: user: users cannot be defined both here and in an aclfile",
	"slaveof primary 65536":       "1: slaveof: Invalid master port",
	"cluster-secret hunter2":      "1: cluster-secret: a secret needs at least 16 characters; openssl rand -hex 32 makes a good one",
	"loadmodule search.so":        "1: loadmodule: Riffle cannot load modules",
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, want := range badFiles {
		if _, _, err := loadText(text); err == nil || err.Error() != "standard input:"+want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTypedFields(t *testing.T) {
	dir := inFiles(t, map[string]string{"data/keep": "", "redis.conf": `
		port 7000
		bind * -::*
		unixsocketperm 770
		timeout 3
		lua-time-limit 250
		protected-mode no
		loglevel warning
		maxmemory 1gb
		dir data
		rename-command FLUSHALL ""
		rename-command CONFIG #config
	`})
	cfg := mustLoad(t, "redis.conf")
	want := *Default()
	want.Port, want.Bind, want.UnixSocketPerm = 7000, []string{"*", "-::*"}, 0o770
	want.Timeout, want.BusyReplyThreshold = 3*time.Second, 250*time.Millisecond
	want.ProtectedMode, want.LogLevel, want.MaxMemory = false, slog.LevelWarn, 1<<30
	want.Dir, want.File = filepath.Join(dir, "data"), filepath.Join(dir, "redis.conf")
	want.RenamedCommands = []Rename{{"FLUSHALL", ""}, {"CONFIG", "#config"}}
	want.values = cfg.values
	if !reflect.DeepEqual(*cfg, want) {
		t.Errorf("got  %+v\nwant %+v", *cfg, want)
	}
}

func TestCommandLine(t *testing.T) {
	inFiles(t, map[string]string{"redis.conf": "port 1\nhz 1\ntimeout 1\nappendonly yes\nsave 1 1"})
	cfg, _, err := Load([]string{
		"redis.conf", "--port", "3", "--save", "--appendonly", "no", "--requirepass", "--a b",
		"--bind", "::1", "-10.0.0.1", "--maxmemory 1k", "--loglevel=debug", "--list-max-listpack-size", "-1", "-",
	}, strings.NewReader("port 2\nhz 2"))
	must(t, err)
	for name, want := range map[string]string{
		"port": "3", "hz": "2", "timeout": "1", "save": "", "requirepass": "--a b",
		"bind": "::1 -10.0.0.1", "maxmemory": "1000", "loglevel": "debug", "list-max-listpack-size": "-1",
	} {
		expect(t, cfg, name, want)
	}
}

func TestBadCommandLines(t *testing.T) {
	dir := inFiles(t, map[string]string{
		"loop.conf": "include loop.conf", "outer.conf": "\ninclude bad.conf", "bad.conf": "hz x",
		"empty.conf": "", "wide.conf": strings.Repeat("include empty.conf\n", maxFiles),
		"huge.conf": strings.Repeat("#", maxText+1),
	})
	for args, want := range map[string]string{
		"--prot 1":         "command line: --prot: unknown setting; did you mean port?",
		"--port":           "command line: --port: wrong number of arguments",
		"-p 1":             "argument 1 is neither",
		"empty.conf port":  "argument 2 is neither",
		"--dir empty.conf": "empty.conf is not a directory",
		"--dir absent":     filepath.Join(dir, "absent"),
		"absent.conf":      filepath.Join(dir, "absent.conf"),
		"loop.conf":        "loop.conf includes itself",
		"outer.conf":       "outer.conf:2: include: " + filepath.Join(dir, "bad.conf") + ":1: hz: argument couldn't",
		"wide.conf":        "more than 1000 files",
		"huge.conf":        "larger than 4 MiB",
	} {
		if _, _, err := Load(strings.Fields(args), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestInclude(t *testing.T) {
	inFiles(t, map[string]string{
		"redis.conf":    "hz 1\ninclude conf.d/*.conf\ninclude none/*.conf\nport 1",
		"conf.d/a.conf": "hz 2\nport 2",
		"conf.d/b.conf": "hz 3",
	})
	cfg := mustLoad(t, "redis.conf")
	expect(t, cfg, "hz", "3")
	expect(t, cfg, "port", "1")
}

func TestWildcardsMeanWhatTheyDoInAShell(t *testing.T) {
	inFiles(t, map[string]string{
		"a[1]/c/a.conf": "hz 2", "a[1]/c/z.conf": "hz 3", "a[1]/c/.z.conf.swp": "\x00", "a[1]/c/.local": "hz 4",
		"a[1]/c/..data/a.conf": "hz 5", "a[1]/c/old/z.conf": "hz 6",
	})
	for pattern, want := range map[string]string{"c/*": "3", "c/[!z].conf": "2", "c/.l*": "4", "c/*/a.conf": "1", "./c/*/*": "6"} {
		cfg, _, err := loadText("hz 1\ndir a[1]\ninclude " + pattern)
		must(t, err)
		expect(t, cfg, "hz", want)
	}
}

func TestOneNoticeForEachIdleSetting(t *testing.T) {
	_, notices, err := loadText("hz 20\nhz 30\nrdbchecksum yes\nport 1\nvm-enabled no\nvm-enabled no\nrepl-rdb-channel no",
		"--daemonize", "yes")
	must(t, err)
	slices.Sort(notices)
	want := []string{
		"command line: daemonize has no effect: Riffle stays in the foreground",
		"standard input:2: hz has no effect in Riffle",
		"standard input:5: vm-enabled has no effect: Redis has retired it",
		"standard input:7: repl-rdb-channel has no effect in Riffle",
	}
	if !slices.Equal(notices, want) {
		t.Errorf("got %q", notices)
	}
}

// FuzzLoad checks that whatever loads can be written out and read back.
func FuzzLoad(f *testing.F) {
	for _, c := range goodFiles {
		f.Add(c.text)
	}
	for text := range badFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l := newLoader(Default())
		l.filesRead = maxFiles // Keeps include away from the machine's files.
		if err := l.load("fuzz", strings.NewReader(text)); err != nil {
			return
		}
		l.settle()
		for s, value := range l.cfg.values {
			again, line := newLoader(Default()), formatLine(s, value)
			must(t, again.load("fuzz", strings.NewReader(line)))
			again.settle()
			if got := again.cfg.value(s); got != value {
				t.Errorf("%s reads back as %q, want %q", line, got, value)
			}
		}
	})
}
