package script_test

import "testing"

func TestKillUndoesAtomicWrites(t *testing.T) {
	const (
		spin    = "redis.call('SET', 'k', 1) while true do redis.call('INCR', 'k') end"
		library = "#!lua name=l\nredis.register_function{function_name='f', flags={'atomic'}, callback=function() " + spin + " end}"
		killed  = "Script killed by user"
	)
	for name, c := range map[string]struct {
		commands    [][]string
		kill, reply string
	}{
		"script":   {[][]string{eval("#!lua flags=atomic\n" + spin)}, "SCRIPT", "ERR " + killed},
		"function": {[][]string{{"FUNCTION", "LOAD", library}, {"FCALL", "f", "0"}}, "FUNCTION", "ERR " + killed},
		"late write": {
			[][]string{eval("#!lua flags=atomic\nlocal start = os.clock() while os.clock() - start < 0.003 do end " + spin)},
			"SCRIPT", "ERR " + killed,
		},
		"plain script in MULTI ATOMIC": {
			[][]string{{"MULTI", "ATOMIC"}, {"SET", "other", "1"}, eval(spin), {"EXEC"}},
			"SCRIPT", "EXECABORT Transaction undone because command 2, 'eval', failed: " + killed,
		},
	} {
		t.Run(name, func(t *testing.T) {
			runaway, other := startRunaway(t, 1, c.commands...)
			expect(t, other.Do(c.kill, "KILL"), "OK")
			expect(t, runaway.Receive(), "(error) "+c.reply)
			expect(t, other.Do("DBSIZE"), "(integer) 0")
		})
	}
}
