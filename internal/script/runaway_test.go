package script_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// startRunaway sends a command that never ends, and returns its connection and
// another one, once the server answers BUSY.
func startRunaway(t *testing.T, loops int, commands ...[]string) (runaway, other *redistest.Conn) {
	addr := servertest.StartWithLoops(t, loops, "--busy-reply-threshold", "10").Addr
	runaway, other = redistest.Dial(t, addr), redistest.Dial(t, addr)
	for _, setup := range commands[:len(commands)-1] {
		runaway.Do(setup...)
	}
	runaway.Send(commands[len(commands)-1]...)
	redistest.Eventually(t, "the server to be busy", func() bool { return other.Do("PING").IsError() })
	return runaway, other
}

func eval(source string) []string { return []string{"EVAL", source, "0"} }

func TestKillOnOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for name, source := range map[string]string{
		"loop":      "redis.call('GET', 'k') while true do end",
		"pcall":     "while true do pcall(function() while true do end end) end",
		"coroutine": "coroutine.wrap(function() while true do end end)()",
		"commands":  "while true do redis.pcall('KEYS', '*') end",
		"pattern":   "return string.find(string.rep('a', 300), string.rep('a*', 20) .. 'b')",
	} {
		for driver, loops := range map[string]int{"loop": 1, "goroutines": 0} {
			t.Run(name+"/"+driver, func(t *testing.T) {
				runaway, other := startRunaway(t, loops, eval(source))
				for _, refused := range [][]string{{"GET", "k"}, {"GET", "other"}, eval("return 1"), {"FUNCTION", "KILL"}, {"FUNCTION", "STATS"}} {
					expect(t, other.Do(refused...), "(error) BUSY Redis is busy running a script. You can only call SCRIPT KILL")
				}
				expect(t, other.Do("SCRIPT", "KILL"), "OK")
				reply := runaway.Receive()
				expect(t, reply, "(error) ERR Script killed by user with SCRIPT KILL... script: ")
				if !strings.HasSuffix(reply.Text, ", on @user_script:1.") {
					t.Errorf("no position in %s", reply)
				}
				expect(t, other.Do("SCRIPT", "KILL"), "(error) NOTBUSY")
				expect(t, other.Do(eval("return 1")...), "(integer) 1")
			})
		}
	}
}

// The test ends only if closing the server stops the script.
func TestScriptThatWroteIsUnkillable(t *testing.T) {
	for name, source := range map[string]string{
		"wrote first": "redis.call('SET', 'k', 1) while true do end",
		"wrote later": "local start = os.clock() while os.clock() - start < 0.003 do end redis.call('SET', 'k', 1) while true do end",
	} {
		t.Run(name, func(t *testing.T) {
			// On a loaded machine the kill may come before the write, which must then never happen.
			redistest.Eventually(t, "a kill that comes after the write", func() bool {
				runaway, other := startRunaway(t, 1, eval(source))
				if reply := other.Do("SCRIPT", "KILL"); reply.IsError() {
					expect(t, reply, "(error) UNKILLABLE")
					return true
				}
				expect(t, runaway.Receive(), "(error) ERR Script killed")
				expect(t, other.Do("DBSIZE"), "(integer) 0")
				return false
			})
		})
	}
}

// However a kill and a first write race, the script does one or the other.
func TestKilledScriptHasNotWritten(t *testing.T) {
	addr := servertest.Start(t).Addr
	runner, killer := redistest.Dial(t, addr), redistest.Dial(t, addr)
	for round := range 40 {
		runner.Send(eval("local start = os.clock() while os.clock() - start < 0.003 do end return redis.pcall('SET', 'k', 1)")...)
		time.Sleep(time.Duration(round) * 100 * time.Microsecond)
		killed := !killer.Do("SCRIPT", "KILL").IsError()
		failed, wrote := runner.Receive().IsError(), runner.Do("DEL", "k").Text == "1"
		if killed != failed || killed == wrote {
			t.Fatalf("killed %v, failed %v, wrote %v", killed, failed, wrote)
		}
	}
}

func TestKillInsideMulti(t *testing.T) {
	runaway, other := startRunaway(t, 1, []string{"MULTI"}, eval("while true do end"), []string{"INCR", "k"}, []string{"EXEC"})
	expect(t, other.Do("SCRIPT", "KILL"), "OK")
	replies := runaway.Receive().Items
	expect(t, replies[0], "(error) ERR Script killed")
	expect(t, replies[1], "(integer) 1")
}

func TestKillFunction(t *testing.T) {
	runaway, other := startRunaway(t, 1,
		[]string{"FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('spin', function() while true do end end)"},
		[]string{"FCALL", "spin", "0", "arg"})
	expect(t, other.Do("FUNCTION", "STATS"), `["running_script", ["name", "spin", "command", ["FCALL", "spin", "0", "arg"], "duration_ms", (integer) `)
	expect(t, other.Do("SCRIPT", "KILL"), "(error) BUSY Redis is busy running a script. You can only call FUNCTION KILL")
	expect(t, other.Do("FUNCTION", "KILL"), "OK")
	expect(t, runaway.Receive(), "(error) ERR Script killed by user with SCRIPT KILL... script: spin, on @user_function:2.")
}
