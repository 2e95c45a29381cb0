package persist_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

const library = "#!lua name=greetings\nredis.register_function('greet', function() return 'hello' end)"

func TestCursorsOrderFunctionsAndScriptsSurvive(t *testing.T) {
	for name, c := range map[string]struct{ args, last string }{
		"journal":       {"", "PING"},
		"snapshot":      {"", "SAVE"},
		"appendonly no": {"--appendonly no", "PING"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.start(strings.Fields(c.args)...)
			m.conn.Do("EVAL", `for i = 1000, 1, -1 do redis.call('SET', i, i) redis.call('HSET', 'h', 'f' .. i, i) end`, "0")
			m.expect("HDEL h f1 f500", "(integer) 2")
			m.conn.Do("FUNCTION", "LOAD", library)
			digest := m.conn.Do("SCRIPT", "LOAD", "return 7").Text
			questions := []string{
				"SCAN " + m.do("SCAN 0 COUNT 300").Items[0].Text,
				"HSCAN h " + m.do("HSCAN h 0 COUNT 300").Items[0].Text,
				"DUMP h", // A payload has the fields in the order in which they were added.
			}
			var answers []string
			for _, question := range questions {
				answers = append(answers, m.do(question).String())
			}
			m.do(c.last)
			m.stop()
			m.start(strings.Fields(c.args)...)
			for i, question := range questions {
				m.expect(question, answers[i])
			}
			m.expect("FCALL greet 0", `"hello"`)
			m.expect("EVALSHA "+digest+" 0", "(integer) 7")
		})
	}
}

func TestChangingAppendOnlyNeverStartsFromOlderData(t *testing.T) {
	m := newMachine(t)
	for i, setting := range []string{"yes", "no", "no", "yes", "yes", "no"} {
		m.start("--appendonly", setting)
		m.expect("INCR runs", fmt.Sprint("(integer) ", i+1))
		m.stop()
	}
	m.start("--appendonly", "no", "--save", "")
	m.expect("SET k before", "OK")
	m.expect("CONFIG SET appendonly yes", "OK")
	m.expect("APPEND k -after", "(integer) 12")
	m.expect("CONFIG SET appendonly no", "OK")
	m.crash(vfs.PowerLoss)
	m.start()
	m.expect("GET k", `"before-after"`)
}

// rdbOf returns a dump.rdb in which k has the given value.
func rdbOf(t *testing.T, value string) []byte {
	m := newMachine(t)
	m.start()
	m.expect("SET k "+value, "OK")
	m.expect("SAVE", "OK")
	return m.read("dump.rdb")
}

func TestImportHappensOnceAndChangesNothing(t *testing.T) {
	m := newMachine(t)
	theirs := map[string]string{"dump.rdb": string(rdbOf(t, "stale")), "appendonly.aof": redistest.Encode("SET", "k", "1")}
	m.write("dump.rdb", []byte(theirs["dump.rdb"]))
	m.write("appendonly.aof", []byte(theirs["appendonly.aof"]))
	for _, want := range []string{"2", "3"} {
		m.start()
		m.expect("INCR k", "(integer) "+want)
		m.crash(vfs.ProcessCrash)
	}
	if log := m.log.String(); strings.Count(log, "Imported") != 1 || !strings.Contains(log, "dump.rdb was passed over") {
		t.Errorf("the log is:\n%s", log)
	}
	for name, data := range theirs {
		if string(m.read(name)) != data {
			t.Errorf("%s has changed", name)
		}
	}
}

func TestChangedRDB(t *testing.T) {
	m := newMachine(t)
	m.write("appendonly.aof", []byte(redistest.Encode("SET", "k", "ancient")))
	m.start()
	m.expect("SAVE", "OK")
	m.expect("SET k live", "OK")
	m.stop()
	m.write("dump.rdb", rdbOf(t, "backup"))
	restored := m.files()
	if m.refuses("dump.rdb", "--on-changed-rdb import", "--on-changed-rdb ignore"); !maps.Equal(m.files(), restored) {
		t.Error("a start-up that stopped has changed the files")
	}

	for _, args := range [][]string{{"--on-changed-rdb", "ignore"}, nil} {
		m.start(args...)
		m.expect("GET k", `"live"`)
		m.stop()
	}

	for operation, imported := 1, false; !imported; operation++ {
		m.replaceDisk(restored)
		m.disk.CrashAt(operation)
		args := []string{"--on-changed-rdb", "import", "--appendonly", "yes"}
		imported = m.boot(args...) == nil
		m.crash(vfs.PowerLoss)
		m.start(args...)
		m.expect("GET k", `"backup"`)
		if m.stop(); m.files()["riffle.snapshot.replaced"] != restored["riffle.snapshot"] {
			t.Fatalf("after a crash at operation %d, the old snapshot is gone", operation)
		}
	}
}

func TestFullDiskRefusesWritesUntilThereIsSpace(t *testing.T) {
	m := newMachine(t)
	m.start()
	m.disk.SetCapacity(m.disk.Used())
	pushed, push := 0, "RPUSH list "+strings.Repeat("x", 50_000)
	for !m.do(push).IsError() {
		pushed++
	}
	m.expect(push, "(error) MISCONF")
	m.expect("LLEN list", fmt.Sprint("(integer) ", pushed))
	m.awaitInfo("aof_last_write_status:err")
	m.awaitLog("writes are refused")

	m.crash(vfs.ProcessCrash)
	m.disk.SetCapacity(0)
	m.start()
	m.expect("LLEN list", fmt.Sprint("(integer) ", pushed))
	m.expect(push, "(error) MISCONF")
	m.disk.SetCapacity(math.MaxInt64)
	m.awaitInfo("aof_last_write_status:ok")
	m.expect(push, fmt.Sprint("(integer) ", pushed+1))
}

func TestImportOnAFullDiskServesReads(t *testing.T) {
	m := newMachine(t)
	m.write("dump.rdb", rdbOf(t, "1"))
	m.disk.SetCapacity(0)
	m.start()
	m.expect("GET k", `"1"`)
	m.expect("INCR k", "(error) MISCONF")
	m.disk.SetCapacity(math.MaxInt64)
	m.eventually("writes", func() bool {
		m.ahead.Add(int64(time.Minute))
		return !m.do("INCR k").IsError()
	})
	m.crash(vfs.ProcessCrash)
	m.start()
	m.expect("GET k", `"2"`)
}

func TestFailingSavesRefuseWritesAndShutdown(t *testing.T) {
	m := newMachine(t)
	m.start("--appendonly", "no")
	m.expect("SET k v", "OK")
	m.disk.SetCapacity(0)
	m.expect("SHUTDOWN", "(error) ERR Errors trying to SHUTDOWN")
	expectError(t, m.server.PrepareStop(), "no space")
	m.expect("SET k w", "(error) MISCONF")
	m.disk.SetCapacity(math.MaxInt64)
	m.ahead.Add(int64(time.Minute))
	m.awaitInfo("rdb_last_bgsave_status:ok")
	m.eventually("writes", func() bool { return !m.do("SET k w").IsError() })
}

func TestJournalCompactsItselfAndWaitsAfterAFailure(t *testing.T) {
	m := newMachine(t)
	m.start("--auto-aof-rewrite-percentage", "0", "--auto-aof-rewrite-min-size", "10kb")
	for range 5 {
		m.expect("SET k "+strings.Repeat("x", 20_000), "OK")
	}
	m.disk.SetCapacity(0)
	m.expect("CONFIG SET auto-aof-rewrite-percentage 100", "OK")
	m.awaitInfo("aof_last_bgrewrite_status:err")
	m.ahead.Add(int64(-time.Hour))
	time.Sleep(250 * time.Millisecond)
	if attempts := strings.Count(m.log.String(), "cannot compact"); attempts != 1 {
		t.Errorf("%d attempts, though no time has passed", attempts)
	}
	m.disk.SetCapacity(math.MaxInt64)
	m.ahead.Add(int64(2 * time.Hour))
	m.awaitInfo("aof_rewrites:1")
	if m.stop(); m.disk.Used() > 25_000 {
		t.Errorf("the files still hold %d bytes", m.disk.Used())
	}
}

func TestFailedSyncStopsTheServerAndAcknowledgesNothing(t *testing.T) {
	for loops := range 2 {
		m := newMachine(t)
		m.loops = loops
		m.start("--appendfsync", "always")
		m.disk.FailSyncs(syscall.EIO)
		m.conn.Send("SET", "k", "v")
		<-m.server.Done()
		expectError(t, m.server.Close(), "could not be synced")
		if m.server = nil; !m.conn.Closed() {
			t.Error("the write was answered")
		}
	}
}

func TestStoppingDuringAScriptKeepsAllOfItOrNone(t *testing.T) {
	const spinning = `redis.call('SET', 'k', 'half') redis.log(redis.LOG_WARNING, 'spinning') while true do end`
	m := newMachine(t)
	m.start("--busy-reply-threshold", "10", "--save", "3600 1")
	m.expect("SET k before", "OK")
	m.conn.Send("EVAL", spinning, "0")
	m.awaitLog("spinning")
	expectError(t, m.close(), "stopped halfway") // So dump.rdb could not be written.
	m.start()
	m.expect("GET k", `"before"`)

	m.conn.Send("EVAL", `redis.call('SET', 'k', 'half') redis.log(redis.LOG_WARNING, 'counting')
		for i = 1, 3e6 do end redis.call('SET', 'k', 'whole')`, "0")
	m.awaitLog("counting")
	m.stop()
	m.start()
	m.expect("GET k", `"whole"`)
}

// slowDisk opens the snapshot only once it is released.
type slowDisk struct {
	vfs.FS
	released <-chan struct{}
}

func (d slowDisk) Open(name string) (vfs.File, error) {
	if name == "riffle.snapshot" {
		<-d.released
	}
	return d.FS.Open(name)
}

func TestClientsAreToldOfASlowLoadAndMayEndIt(t *testing.T) {
	m := newMachine(t)
	m.start()
	m.expect("SET k v", "OK")
	m.expect("SAVE", "OK")
	m.stop()
	before := m.files()

	released, started := make(chan struct{}), make(chan error)
	m.wrap = func(dir vfs.FS) vfs.FS { return slowDisk{dir, released} }
	early := redistest.Dial(t, m.listen())
	go func() { started <- m.boot() }()
	if reply := early.Do("GET", "k"); !strings.HasPrefix(reply.Text, "LOADING") {
		t.Errorf("GET gave %s", reply)
	}
	if info := early.Do("INFO", "persistence").Text; !strings.Contains(info, "\nloading:1") {
		t.Errorf("INFO gave %s", info)
	}
	m.awaitLog("msg=Loading")
	early.Send("SHUTDOWN")
	m.eventually("a hang-up", early.Closed)
	close(released)
	if err := <-started; !errors.Is(err, server.ErrInterrupted) {
		t.Errorf("after SHUTDOWN, start-up gave %v", err)
	}
	if !maps.Equal(m.files(), before) {
		t.Error("the files have changed")
	}
}

func TestAnInterruptEndsAnImport(t *testing.T) {
	m := newMachine(t)
	m.write("dump.rdb", rdbOf(t, "v"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	m.interrupt = ctx
	if err := m.boot(); !errors.Is(err, server.ErrInterrupted) || len(m.files()) != 1 {
		t.Errorf("start-up gave %v, and left %d files", err, len(m.files()))
	}
}

func TestOnlyOurUnfinishedFilesAreRemoved(t *testing.T) {
	m := newMachine(t)
	ours := map[string]bool{
		"riffle.snapshot.tmp": true, "riffle.snapshot.sort.tmp": true, "dump.rdb.tmp": true, "riffle-000009.journal.tmp": true,
		"riffle-notes.tmp": false, "other.tmp": false, "riffle.snapshot.original": false,
	}
	for name := range ours {
		m.write(name, []byte("x"))
	}
	m.start()
	m.stop()
	for name, removed := range ours {
		if _, present := m.files()[name]; present == removed {
			t.Errorf("%s is present: %v", name, present)
		}
	}
}

func TestOwnFilesAreGuarded(t *testing.T) {
	m := newMachine(t)
	expectError(t, m.boot("--dbfilename", "riffle.snapshot"), "dbfilename cannot be")
	m.start()
	second := newMachine(t)
	second.disk = m.disk
	second.refuses("another Riffle is using")
	expectError(t, second.boot("--appendonly", "no", "--save", ""), "another Riffle is using")
	m.expect("SET k v", "OK")
}
