package config

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

func TestTableIsConsistent(t *testing.T) {
	for _, s := range settings {
		if normal, err := s.kind(s.initial); err != nil || normal != s.initial {
			t.Errorf("%s: the default %q reads as %q, %v", s.name(), s.initial, normal, err)
		}
		for _, name := range s.names {
			if byName[name] != s || slices.Contains(retiredNames, name) {
				t.Errorf("%s is declared twice", name)
			}
		}
	}
}

func TestDocsNameWhatIsHonouredOrRefused(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	must(t, err)
	for _, s := range settings {
		if (s.field != nil || s.refused != "") && !strings.Contains(string(page), "`"+s.name()+"`") {
			t.Errorf("docs/configuration.md lacks %s", s.name())
		}
	}
}

func TestWithIsAllOrNothing(t *testing.T) {
	old := Default()
	next, notices, err := old.With(Setting{"hash-max-ziplist-entries", "2"}, Setting{"HZ", "20"})
	must(t, err)
	if next.HashMaxListpackEntries != 2 || !slices.Equal(notices, []string{"hz has no effect in Riffle"}) {
		t.Errorf("got %d entries, and notices %q", next.HashMaxListpackEntries, notices)
	}
	_, _, err = old.With(Setting{"timeout", "1"}, Setting{"rdma-port", "1"})
	if want := "CONFIG SET failed (possibly related to argument 'rdma-port') - Riffle has no RDMA"; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	if !slices.Equal(old.Get("*"), Default().Get("*")) || old.HashMaxListpackEntries != 512 || old.Timeout != 0 {
		t.Error("the old snapshot changed")
	}
}

func asMap(found []Setting) map[string]string {
	values := map[string]string{}
	for _, s := range found {
		values[s.Name] = s.Value
	}
	return values
}

func redisGet(conn *redistest.Conn, patterns ...string) map[string]string {
	values := map[string]string{}
	for pair := range slices.Chunk(conn.Do(append([]string{"CONFIG", "GET"}, patterns...)...).Strings(), 2) {
		values[pair[0]] = pair[1]
	}
	return values
}

func TestGetAgreesWithRedis(t *testing.T) {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	// These are Riffle's own, or set when the test starts Redis.
	different := []string{"scan-exact-count", "http", "http-hosts", "io-threads", "bind", "port", "dir", "save", "logfile", "appendonly", "on-changed-rdb", "rdb-dialect"}
	for _, patterns := range [][]string{
		{"*"}, {"MAXMEMORY*", "maxmemory"}, {"*ziplist*"}, {"HZ", "hz"}, {"absent", `h\z`}, {"key-load-delay"}, {"key-load*"},
	} {
		got, want := asMap(Default().Get(patterns...)), redisGet(conn, patterns...)
		for _, name := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
			g, inGot := got[name]
			w, inWant := want[name]
			if (g != w || inGot != inWant) && !slices.Contains(different, name) {
				t.Errorf("CONFIG GET %q: %s is %q (%v), want %q (%v)", patterns, name, g, inGot, w, inWant)
			}
		}
	}
}

// setBoth checks that a CONFIG SET has the same outcome on cfg as on Redis.
func setBoth(t *testing.T, conn *redistest.Conn, cfg *Config, args ...string) *Config {
	t.Helper()
	var changes []Setting
	for pair := range slices.Chunk(args, 2) {
		changes = append(changes, Setting{pair[0], pair[1]})
	}
	got := "OK"
	if next, _, err := cfg.With(changes...); err != nil {
		got = "ERR " + err.Error()
	} else {
		cfg = next
	}
	if want := conn.Do(append([]string{"CONFIG", "SET"}, args...)...).Text; got != want {
		t.Errorf("CONFIG SET %q:\ngot  %s\nwant %s", args, got, want)
	} else if got, want := asMap(cfg.Get(args[0])), redisGet(conn, args[0]); !maps.Equal(got, want) {
		t.Errorf("after CONFIG SET %q: got %q, want %q", args, got, want)
	}
	return cfg
}

func TestEverySettingValidatesAsInRedis(t *testing.T) {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	skipped := []string{
		// Redis acts on these at once, and the outcome depends on the machine or ends the test.
		"maxclients", "maxmemory", "maxmemory-clients", "requirepass", "locale-collate", "oom-score-adj", "activedefrag",
		"watchdog-period", "key-memory-histograms", "cluster-slot-stats-enabled", "repl-backlog-size", "tls-cluster", "tls-replication",
		// Redis checks these against each other.
		"array-sparse-kmax", "array-sparse-kmin",
		// Riffle's range ends sooner, or its value differs from the start.
		"cluster-link-sendbuf-limit", "dir", "io-threads", "logfile",
		// These would move Redis's sockets; the server package tests them.
		"port", "tls-port", "bind",
	}
	values := []string{"", "x", "YES", "no", "-2", "-1", "0", "1", "007", "101", "4096", "2mb", "3G", "1.5gb", "4294967296"}
	cfg := setBoth(t, conn, setBoth(t, conn, Default(), "save", ""), "appendonly", "no")
	for _, s := range settings {
		if s.refused != "" || slices.Contains(skipped, s.name()) || len(redisGet(conn, s.name())) == 0 {
			continue
		}
		for _, value := range append(values, s.initial) {
			cfg = setBoth(t, conn, cfg, s.name(), value)
		}
	}
}

func TestSyntaxesAgreeWithRedis(t *testing.T) {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	cfg := Default()
	for name, values := range map[string][]string{
		"notify-keyspace-events":            {"KEA", "Ex", "g$lshzxetda", "VITSmEKconadtexzhsl$", "Anoc", "K?E"},
		"save":                              {"+0900 1 60 1000", "0 1", "1 -1", "1  2", "1 2 3"},
		"client-output-buffer-limit":        {"PUBSUB 1mb 2kb 3", "replica 1 2 3 normal 0 0 4", "master 1 1 1", "normal 0 x 1"},
		"oom-score-adj-values":              {"-1 +2 3", "1 2 3000"},
		"latency-tracking-info-percentiles": {"0 1.23456789 1e1 100", "1 101"},
		"shutdown-on-sigint":                {"force NOW save", "default now", "nosave save"},
		"maxmemory":                         {"1GB", "1000m", "-1", "1 gb", "kb"},
		"maxmemory-clients":                 {"10%", "101%", "0%", "-1%", "1gb"},
		"maxmemory-policy":                  {"ALLKEYS-LRU", "lru"},
		"cluster-announce-ip":               {"::1", "a.b", "a b", strings.Repeat("a", 46)},
		"cluster-announce-hostname":         {"a_b", strings.Repeat("a", 256)},
		"cluster-announce-human-nodename":   {"a_b", "a b", "a,b", "a:b", "a/b", "a@b", "a!b", "é"},
		"proc-title-template":               {"{port} x", "{nothing}"},
	} {
		for _, value := range values {
			cfg = setBoth(t, conn, cfg, name, value)
		}
	}
	for _, args := range []string{
		"hz 1 HZ 2", "HZ x", "hz x Absent 1", "Databases 1 absent 1", "hz 7 timeout x", "include x",
		"lua-time-limit 1 busy-reply-threshold 2",
	} {
		cfg = setBoth(t, conn, cfg, strings.Fields(args)...)
	}
}
