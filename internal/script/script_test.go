package script_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func dial(t *testing.T, args ...string) *redistest.Conn {
	return redistest.Dial(t, servertest.Start(t, args...).Addr)
}

// expect fails the test unless the reply, rendered as text, starts with want.
func expect(t *testing.T, got redistest.Reply, want string) {
	t.Helper()
	if !strings.HasPrefix(got.String(), want) {
		t.Fatalf("got %.300s\nwant %s", got, want)
	}
}

func newClient(t *testing.T) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: servertest.Start(t).Addr})
	t.Cleanup(func() { client.Close() })
	return client
}

func TestStringsAndFieldsInOneCall(t *testing.T) {
	const source = `
		local values = {}
		for i = 1, 3 do values[i] = redis.call('GET', KEYS[i]) end
		for _, field in ipairs(ARGV) do values[#values + 1] = redis.call('HGET', KEYS[4], field) end
		return values`
	ctx, client := t.Context(), newClient(t)
	client.MSet(ctx, "a", "1", "b", "2", "c", "3")
	client.HSet(ctx, "h", "x", "4", "y", "5", "z", "6")
	keys, want := []string{"a", "b", "c", "h"}, []string{"1", "2", "3", "4", "5", "6"}
	check := func(cmd *redis.Cmd) {
		t.Helper()
		if got, err := cmd.StringSlice(); !slices.Equal(got, want) {
			t.Errorf("%s gave %q, %v", cmd.Name(), got, err)
		}
	}
	check(client.Eval(ctx, source, keys, "x", "y", "z"))
	client.ScriptFlush(ctx)
	check(client.EvalSha(ctx, client.ScriptLoad(ctx, source).Val(), keys, "x", "y", "z"))
	client.ScriptFlush(ctx)
	check(redis.NewScript(source).Run(ctx, client, keys, "x", "y", "z")) // Falls back on NOSCRIPT.
}

// Scripts move money between accounts that they do not declare, in every order
// of shards, while others read and write the same accounts.
func TestScriptsAreAtomicAcrossCores(t *testing.T) {
	const (
		accounts, rounds = 12, 400
		transfer         = `
			redis.call('DECRBY', 'account' .. ARGV[1], 7)
			for i = 1, ARGV[3] do end
			return redis.call('INCRBY', 'account' .. ARGV[2], 7)`
	)
	ctx, client := t.Context(), newClient(t)
	var keys []string
	for i := range accounts {
		keys = append(keys, fmt.Sprint("account", i))
	}
	audit := func(balances *redis.SliceCmd) error {
		total := 0
		for _, balance := range balances.Val() {
			n, _ := strconv.Atoi(fmt.Sprint(balance))
			total += n
		}
		if total != 0 {
			return fmt.Errorf("saw half a transfer: %v", balances.Val())
		}
		return balances.Err()
	}
	inMulti := func(queue func(redis.Pipeliner)) error {
		_, err := client.TxPipelined(ctx, func(p redis.Pipeliner) error { queue(p); return nil })
		return err
	}
	var clients sync.WaitGroup
	for _, act := range []func(from, to int) error{
		func(from, to int) error { return client.Eval(ctx, transfer, nil, from, to, 0).Err() },
		func(from, to int) error { return client.Eval(ctx, transfer, nil, to, from, from*to*500).Err() },
		func(int, int) error { return audit(client.MGet(ctx, keys...)) },
		func(from, to int) error {
			return inMulti(func(p redis.Pipeliner) { p.Decr(ctx, keys[from]); p.Incr(ctx, keys[to]) })
		},
		func(from, to int) error {
			return inMulti(func(p redis.Pipeliner) {
				p.Decr(ctx, keys[to])
				p.Eval(ctx, transfer, nil, from, to, 0)
				p.Incr(ctx, keys[from])
			})
		},
	} {
		clients.Go(func() {
			for i := range rounds {
				if err := act(i%accounts, i/accounts%accounts); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()
	if err := audit(client.MGet(ctx, keys...)); err != nil {
		t.Error(err)
	}
}

func TestTimeStandsStill(t *testing.T) {
	c := dial(t)
	expect(t, c.Do("EVAL", `
		redis.call('SET', 'k', 'v', 'PX', 1)
		local before, start = redis.call('TIME'), os.clock()
		while os.clock() - start < 0.01 do end
		return {redis.call('PTTL', 'k'), redis.call('TIME')[2] - before[2]}`, "0"), "[(integer) 1, (integer) 0]")
	// What follows in the same pipeline sees the time that the script took.
	c.SendRaw(redistest.Encode("SET", "k", "v", "PX", "2") +
		redistest.Encode("EVAL", "local start = os.clock() while os.clock() - start < 0.01 do end", "0") +
		redistest.Encode("EXISTS", "k"))
	c.Receive()
	c.Receive()
	expect(t, c.Receive(), "(integer) 0")
}

func TestScriptsSeeTheClock(t *testing.T) {
	server := servertest.Start(t)
	c := redistest.Dial(t, server.Addr)
	server.SetClock(time.UnixMicro(1_700_000_000_123_456))
	expect(t, c.Do("EVAL", "return redis.call('TIME')", "0"), `["1700000000", "123456"]`)
}

func TestNothingLeaksIntoTheNextCall(t *testing.T) {
	c := dial(t)
	c.Do("SET", "k", "here")
	expect(t, c.Do("EVAL", "server.setresp(3) server.call('SELECT', 1) error('stop')", "0"), "(error) ERR user_script:1: stop")
	expect(t, c.Do("EVAL", "return {redis.call('GET', 'k'), type(redis.call('GET', 'none'))}", "0"), `["here", "boolean"]`)
}

func TestOutOfMemory(t *testing.T) {
	c := dial(t, "--maxmemory", "1")
	c.Do("EVAL", "#!lua flags=allow-oom\nreturn redis.call('SET', 'k', string.rep('x', 1e6))", "0")
	for source, want := range map[string]string{
		"return redis.call('SET', 'a', 1)":                          "(error) OOM",
		"return redis.call('STRLEN', 'k')":                          "(integer) 1000000",
		"redis.call('DEL', 'a') return redis.call('SET', 'a', 1)":   "OK",
		"#!lua\nreturn 1":                                           "(error) OOM",
		"#!lua flags=no-writes\nreturn 1":                           "(integer) 1",
		"#!lua flags=allow-oom\nreturn redis.call('SET', 'a', 'b')": "OK",
	} {
		expect(t, c.Do("EVAL", source, "0"), want)
	}
}

func TestEvalCacheIsBounded(t *testing.T) {
	c := dial(t)
	digest := func(source string) string { return c.Do("EVAL", "return redis.sha1hex(ARGV[1])", "0", source).Text }
	for _, source := range []string{"return 'unused'", "return 'used'", "return 'loaded'"} {
		c.Do("EVAL", source, "0")
	}
	unused, used, loaded := digest("return 'unused'"), digest("return 'used'"), c.Do("SCRIPT", "LOAD", "return 'loaded'").Text
	for i := range 600 {
		c.Do("EVAL", fmt.Sprint("return ", i), "0")
		expect(t, c.Do("EVALSHA", used, "0"), `"used"`)
	}
	expect(t, c.Do("SCRIPT", "SHOW", unused), "(error) NOSCRIPT")

	for i := range 7 {
		c.Do("EVAL", fmt.Sprint("return ", i, "--", strings.Repeat("x", 10<<20)), "0")
	}
	expect(t, c.Do("SCRIPT", "SHOW", used), "(error) NOSCRIPT")
	expect(t, c.Do("SCRIPT", "SHOW", loaded), `"return 'loaded'"`)
}

func TestLimitsAreErrors(t *testing.T) {
	c := dial(t)
	for source, want := range map[string]string{
		"local t = {} t[1] = t return t":                                "(error) ERR reached lua stack limit",
		"local t = {} t.map = t return t":                               "(error) ERR reached lua stack limit",
		"local t = {} t[1], t[2] = t, t return t":                       "(error) ERR reached lua stack limit",
		"local t = {} for i = 1, 60 do t = {t, t} end return t":         "(error) ERR the script's reply is larger than the limit",
		"local function f() return 1 + f() end return f()":              "(error) ERR user_script:1: stack overflow",
		"return string.rep('x', 2^30)":                                  "(error) ERR not enough memory",
		"return " + strings.Repeat("(", 300) + strings.Repeat(")", 300): "(error) ERR Error compiling script",
		strings.Repeat(" ", 16<<20+1):                                   "(error) ERR script is longer than the limit",
		"error({err = 'A one\\r\\n+line'})":                             "(error) A one  +line script:",
	} {
		expect(t, c.Do("EVAL", source, "0"), want)
	}
	expect(t, c.Do("FUNCTION", "LOAD", "#!lua name=l\nwhile true do end"), "(error) ERR Error registering functions: ERR FUNCTION LOAD timeout")
	expect(t, c.Do("SCRIPT", "DEBUG", "YES"), "(error) ERR Riffle has no Lua debugger")
	expect(t, c.Do("SCRIPT", "DEBUG", "NO"), "OK")
}

// Redis 8.8 crashes on this library.
func TestBuiltInFunctionAsCallback(t *testing.T) {
	c := dial(t)
	c.Do("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', redis.log)")
	expect(t, c.Do("FCALL", "f", "0"), "(error) ERR First argument must be a number")
}

func TestRestoreIsAllOrNone(t *testing.T) {
	c := dial(t)
	load := func(library, function string) {
		source := fmt.Sprintf("#!lua name=%s\nredis.register_function('%s', function() return '%[1]s' end)", library, function)
		expect(t, c.Do("FUNCTION", "LOAD", source), strconv.Quote(library))
	}
	load("a", "f")
	load("b", "g")
	payload := c.Do("FUNCTION", "DUMP").Text
	c.Do("FUNCTION", "FLUSH")
	load("a", "h")
	load("c", "g")
	expect(t, c.Do("FUNCTION", "RESTORE", payload), "(error) ERR Library a already exists")
	expect(t, c.Do("FUNCTION", "RESTORE", payload, "REPLACE"), "(error) ERR Function g already exists")
	expect(t, c.Do("FCALL", "h", "0"), `"a"`)
	expect(t, c.Do("FCALL", "f", "0"), "(error) ERR Function not found")
	expect(t, c.Do("FUNCTION", "RESTORE", payload, "FLUSH"), "OK")
	expect(t, c.Do("FCALL", "g", "0"), `"b"`)
	expect(t, c.Do("FCALL", "h", "0"), "(error) ERR Function not found")
}
