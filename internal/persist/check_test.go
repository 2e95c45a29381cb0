package persist_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/persist"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

func (m *machine) check(repair bool) *persist.Report {
	m.t.Helper()
	report, err := persist.Check(m.disk, server.Commands(), repair)
	must(m.t, err)
	return report
}

// data returns the strings of database 0, and the lengths of its lists.
func (m *machine) data() state {
	const script = `local all = {}
		for _, key in ipairs(redis.call('KEYS', '*')) do
			all[#all+1] = key
			all[#all+1] = redis.call('TYPE', key).ok == 'list' and 'list of ' .. redis.call('LLEN', key) or redis.call('GET', key)
		end
		return all`
	found := state{}
	for pair := range slices.Chunk(m.conn.Do("EVAL", script, "0").Strings(), 2) {
		found[pair[0]] = pair[1]
	}
	return found
}

func withFlip(files map[string]string, name string, bit int) map[string]string {
	flipped, data := maps.Clone(files), []byte(files[name])
	data[bit/8] ^= 1 << (bit % 8)
	flipped[name] = string(data)
	return flipped
}

func TestNoFlippedBitLoadsAsWrongData(t *testing.T) {
	for _, ending := range []string{"clean stop", "crash"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.start()
			history := []state{{}}
			for _, line := range []string{"SET a 1", "RPUSH l x", "SAVE", "INCR a", "SET b 2", "RPUSH l y", "APPEND b 3"} {
				m.do(line)
				history = append(history, m.data())
			}
			if ending == "crash" {
				m.crash(vfs.ProcessCrash)
			}
			m.stop()
			sound, random := m.files(), rand.New(rand.NewPCG(1, 2))
			for name, data := range sound {
				data = data[:len(strings.TrimRight(data, "\x00"))]
				sound[name] = sound[name][:min(len(data)+64, len(sound[name]))] // Less space ahead is quicker to copy.
			}
			for _, name := range slices.Sorted(maps.Keys(sound)) {
				for offset := random.IntN(5); offset < len(sound[name]); offset += 5 {
					m.replaceDisk(withFlip(sound, name, 8*offset+random.IntN(8)))
					m.expectTruth(fmt.Sprintf("%s, offset %d", name, offset), history)
				}
			}
		})
	}
}

// expectTruth requires a server to load the latest data, or else to refuse and,
// after a repair, to load no value that never was.
func (m *machine) expectTruth(where string, history []state) {
	t, damaged := m.t, m.check(false).Damaged()
	err := m.boot("--on-changed-rdb", "ignore")
	if damaged != (err != nil) {
		t.Fatalf("%s: check found damage: %v, but start-up gave: %v", where, damaged, err)
	}
	if !damaged {
		if found := m.data(); !maps.Equal(found, history[len(history)-1]) {
			t.Fatalf("%s: loaded %q", where, found)
		}
		m.stop()
		return
	}
	expectError(t, err, strings.Split(where, ",")[0], "offset", "riffle check")
	m.check(true)
	m.start()
	for key, value := range m.data() {
		if !slices.ContainsFunc(history, func(past state) bool { return past[key] == value }) {
			t.Fatalf("%s: after a repair, %s is %q", where, key, value)
		}
	}
	m.stop()
}

func TestRepairCutsTheJournalAndKeepsTheOriginal(t *testing.T) {
	const name = "riffle-000001.journal"
	m := newMachine(t)
	m.start()
	for _, value := range []string{"first", "second", "third"} {
		m.expect("SET k "+value, "OK")
	}
	_, err := persist.Check(m.disk, server.Commands(), false)
	expectError(t, err, "another Riffle")
	m.stop()
	damaged := withFlip(m.files(), name, 8*strings.Index(m.files()[name], "second"))
	m.replaceDisk(damaged)

	looked := m.check(false)
	if !maps.Equal(m.files(), damaged) {
		t.Error("looking has changed the files")
	}
	repaired := m.check(true)
	cut := int64(len(damaged[name]) - len(m.files()[name]))
	if looked.Records != 1 || looked.LostBytes != cut || repaired.LostBytes != cut || m.files()[name+".original"] != damaged[name] {
		t.Errorf("%d bytes were cut, and the reports are %+v and %+v", cut, looked, repaired)
	}
	m.start()
	m.expect("GET k", `"first"`)
}

// bigSnapshot returns files whose snapshot has many blocks, and the data in them.
func bigSnapshot(m *machine, afterwards ...string) (files map[string]string, data state) {
	m.start()
	m.conn.Do("EVAL", `for i = 1, 1000 do
			redis.call('SET', 'k' .. i, string.rep(i .. ',', 150))
			redis.call('RPUSH', 'large', string.rep('piece', 40))
		end`, "0")
	m.expect("SAVE", "OK")
	for _, script := range afterwards {
		if reply := m.conn.Do("EVAL", script, "0"); reply.IsError() {
			m.t.Fatal(reply)
		}
	}
	data = m.data()
	m.stop()
	return m.files(), data
}

const writesOfEachKind = `for i = 1, 1000, 10 do
		redis.call('APPEND', 'k' .. i, '!')
		redis.call('SET', 'k' .. i + 1, 'blind')
		redis.call('SET', 'k' .. i + 2, 'conditional', 'XX')
		redis.call('APPEND', 'k' .. i + 2, '!')
		redis.call('RENAME', 'k' .. i + 3, 'k' .. i + 4)
		redis.call('DEL', 'k' .. i + 5)
	end
	redis.call('RPUSH', 'large', 'more')`

func TestSalvageKeepsOnlyRightValuesAndCountsTheRest(t *testing.T) {
	const name = "riffle.snapshot"
	m := newMachine(t)
	sound, want := bigSnapshot(m, writesOfEachKind)
	file := sound[name]
	for what, damaged := range map[string]string{
		"a flipped bit":    withFlip(sound, name, 8*strings.Index(file, "501,501,"))[name],
		"a piece":          withFlip(sound, name, 8*strings.LastIndex(file, "piecepiece"))[name],
		"a hole":           file[:200_000] + strings.Repeat("\x00", 150_000) + file[350_000:],
		"the first sector": strings.Repeat("\x00", 512) + file[512:],
		"a cut":            file[:len(file)/2],
		"the end mark":     file[:len(file)-1],
	} {
		m.replaceDisk(sound)
		m.write(name, []byte(damaged))
		m.refuses(name, "offset", "riffle check")
		report := m.check(true)
		if m.check(false).Damaged() || m.files()[name+".original"] != damaged {
			t.Fatalf("%s: the repair is incomplete", what)
		}
		m.start()
		found := m.data()
		m.stop()
		if report.Salvage.Header == nil { // The journal had to go too.
			if len(found) != report.Keys || len(found) < 500 || report.LostBytes == 0 {
				t.Errorf("%s: %d keys, and the report is %+v", what, len(found), report)
			}
			continue
		}
		for key, value := range found {
			if want[key] != value {
				t.Fatalf("%s: %s is %.40q, want %.40q", what, key, value, want[key])
			}
		}
		lost := report.Salvage.Lost()[0]
		if missing := len(want) - len(found); missing > lost+len(report.Dropped) || len(found) < 200 || report.Keys+lost != 1001 || (lost == 0) != (what == "the end mark") {
			t.Errorf("%s: %d keys are missing; the report has %d lost and %d dropped", what, missing, lost, len(report.Dropped))
		}
		if what == "a piece" && (len(report.Salvage.Broken) != 1 || !slices.Contains(report.Dropped, persist.Key{Name: "large"})) {
			t.Errorf("the broken list is not named: %+v", report)
		}
	}
}

func TestSalvageEndsTheJournalAtAWriteItCannotTrace(t *testing.T) {
	m := newMachine(t)
	sound, _ := bigSnapshot(m, `redis.call('SET', 'k1', 'early')`, `redis.call('MOVE', 'k2', 1)`, `redis.call('SET', 'k1', 'late')`)
	m.replaceDisk(withFlip(sound, "riffle.snapshot", 8*100_000))
	expectError(t, m.check(true).JournalDamage, "MOVE")
	m.start()
	m.expect("GET k1", `"early"`)
}

func TestDamagedHeaderOfAFirstSnapshotLosesNoKey(t *testing.T) {
	m := newMachine(t)
	m.start()
	m.expect("INCR k", "(integer) 1")
	m.stop()
	m.replaceDisk(withFlip(m.files(), "riffle.snapshot", 8*32))
	m.check(true)
	m.start()
	m.expect("GET k", `"1"`)
}

func TestInterruptedRepairCanBeRunAgain(t *testing.T) {
	m := newMachine(t)
	sound, _ := bigSnapshot(m, writesOfEachKind)
	damaged := withFlip(sound, "riffle.snapshot", 8*300_000)
	delete(damaged, "dump.rdb")
	m.replaceDisk(damaged)
	before := m.disk.Operations()
	m.check(true)
	operations := m.disk.Operations() - before
	m.start()
	want := m.data()
	m.stop()
	for operation := 1; operation < operations; operation += 11 {
		m.replaceDisk(damaged)
		m.disk.CrashAt(operation)
		_, _ = persist.Check(m.disk, server.Commands(), true) // It fails where the disk does.
		m.crash(vfs.PowerLoss)
		m.check(true)
		if m.start(); !maps.Equal(m.data(), want) {
			t.Fatalf("a crash at operation %d has changed the outcome", operation)
		}
		m.stop()
	}
}

func TestMissingSnapshotStopsStartUp(t *testing.T) {
	m := newMachine(t)
	m.start()
	m.expect("SET k v", "OK")
	m.stop()
	must(t, m.disk.Remove("riffle.snapshot"))
	m.refuses("riffle.snapshot", "missing", "riffle check")
	if report := m.check(true); len(report.Originals) != 1 || report.LostBytes == 0 {
		t.Errorf("the report is %+v", report)
	}
	m.start()
	m.expect("DBSIZE", "(integer) 0")
}

func TestWhatFollowsASnapshotStopsStartUp(t *testing.T) {
	const name = "riffle.snapshot"
	m := newMachine(t)
	m.start()
	m.expect("SET k v", "OK")
	m.expect("SAVE", "OK")
	m.stop()
	joined := strings.Repeat(m.files()[name], 2)
	m.write(name, []byte(joined))
	m.refuses(name, "more follows", "riffle check")
	if report := m.check(true); report.Keys != 1 || m.files()[name+".original"] != joined {
		t.Errorf("the report is %+v", report)
	}
	m.start()
	m.expect("GET k", `"v"`)
}
