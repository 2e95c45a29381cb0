package persist_test

import (
	"maps"
	"net"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/vfs"
)

// newPrimary returns a running machine with some keys, and the arguments of its replicas.
func newPrimary(t *testing.T, keys string) (primary *machine, following []string) {
	primary = newMachine(t)
	host, port, _ := net.SplitHostPort(primary.listen())
	primary.start("--appendonly", "no")
	primary.conn.Do("EVAL", "for i=1,ARGV[1] do redis.call('SET', 'k'..i, string.rep(i..',', 200)) end", "0", keys)
	return primary, []string{"--replicaof", host, port}
}

// expectToMirror has a replica catch up with one more write.
func (m *machine) expectToMirror(primary *machine, after string) {
	m.t.Helper()
	n := primary.do("INCR n").Text
	m.eventually("the replica to catch up after "+after, func() bool { return m.do("GET n").Text == n })
	if got, want := m.data(), primary.data(); !maps.Equal(got, want) {
		m.t.Fatalf("after %s the replica has %d keys, and differs from its primary, which has %d", after, len(got), len(want))
	}
}

func TestCrashAroundAFullSyncLeavesOldOrNewData(t *testing.T) {
	t.Parallel()
	primary, following := newPrimary(t, "5")
	m := newMachine(t)
	m.start()
	m.expect("SET old 1", "OK")
	m.stop()
	files := m.files()
	for operation, crashed := 1, true; crashed; operation += 4 {
		m.replaceDisk(files)
		m.start()
		m.disk.CrashAt(operation)
		m.conn.Send("REPLICAOF", following[1], following[2])
		for range 3 {
			primary.do("INCR n")
			m.eventually("a crash, or the write", func() bool { return m.disk.Crashed() || primary.do("WAIT 1 1").Text == "1" })
		}
		crashed = m.disk.Crashed()
		m.crash(vfs.PowerLoss)
		crashedFiles := m.files()

		m.start()
		if found := m.data(); !maps.Equal(found, state{"old": "1"}) && (len(found) < 5 || found["old"] != "") {
			t.Fatalf("a crash at operation %d left %d keys", operation, len(found))
		}
		m.stop()
		m.replaceDisk(crashedFiles)
		m.start(following...)
		m.expectToMirror(primary, "a crash")
		m.stop()
	}
}

func TestRepairedReplicaDoesNotGoOnWithKeysMissing(t *testing.T) {
	t.Parallel()
	const name = "riffle.snapshot"
	primary, following := newPrimary(t, "400")
	m := newMachine(t)
	m.start(following...)
	m.expectToMirror(primary, "a full sync")
	m.expectToMirror(primary, "a write")
	m.stop()
	files := m.files()
	m.replaceDisk(withFlip(files, name, 8*strings.Index(files[name], "201,201,")))
	if report := m.check(true); report.JournalDamage != nil {
		t.Errorf("the journal was given up: %v", report.JournalDamage)
	}
	m.start(following...)
	m.expectToMirror(primary, "a repair")
}
