package acl_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// A client checks the replies on a connection.
type client struct {
	*redistest.Conn
	t *testing.T
}

// connect sends commands that must succeed.
func connect(t *testing.T, addr string, commands ...string) client {
	t.Helper()
	c := client{redistest.Dial(t, addr), t}
	for _, command := range commands {
		if reply := c.Do(strings.Fields(command)...); reply.IsError() {
			t.Fatalf("%s: %s", command, reply)
		}
	}
	return c
}

// expect fails unless the reply, on one line and without lengths, contains want.
func (c client) expect(command, want string) {
	c.t.Helper()
	if got := flatten(c.Do(strings.Fields(command)...)); !strings.Contains(got, want) {
		c.t.Errorf("%s: got %s, want %s", command, got, want)
	}
}

func (c client) await(command, want string) {
	c.t.Helper()
	if !redistest.Await(func() bool { return strings.Contains(flatten(c.Do(strings.Fields(command)...)), want) }) {
		c.t.Fatalf("%s never gave %s", command, want)
	}
}

func flatten(r redistest.Reply) string {
	switch {
	case r.IsNil():
		return "nil"
	case len(r.Items) == 0:
		return r.Text
	}
	var items []string
	for _, item := range r.Items {
		items = append(items, flatten(item))
	}
	return "[" + strings.Join(items, " ") + "]"
}

func TestDenialsInEveryContext(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		admin := connect(t, addr, "ACL SETUSER ann on >pw ~a* &a +@all -incr")
		ann := connect(t, addr, "AUTH ann pw")
		ann.expect("INCR a", "NOPERM User ann has no permissions to run the 'incr' command")
		ann.expect("INCR a", "NOPERM")
		admin.expect("ACL LOG 1", "count 2 reason command context toplevel object incr username ann")
		ann.expect("PUBLISH b 1", "NOPERM No permissions to access a channel")
		ann.expect("SORT a BY b*", "ERR BY option of SORT denied")
		ann.expect("SORT_RO a GET #", "ERR GET option of SORT denied")
		ann.expect("EVAL return(redis.call('get','b')) 0", "ERR ACL failure in script: No permissions to access a key")
		admin.expect("ACL LOG 1", "reason key context lua object b")
		ann.expect("EVAL return{redis.acl_check_cmd('get','a'),redis.acl_check_cmd('get','b')} 0", "[1 nil]")
		ann.expect("AUTH ann wrong", "WRONGPASS")
		admin.expect("ACL LOG 1", "reason auth context toplevel object AUTH username ann")

		ann.expect("MULTI", "OK")
		ann.expect("GET b", "NOPERM")
		ann.expect("EXEC", "EXECABORT")
		ann.expect("MULTI", "OK")
		ann.expect("SET a 1", "QUEUED")
		admin.expect("ACL SETUSER ann -set", "OK")
		ann.expect("EXEC", "no longer allowed for the following reason: no permission to execute the command")
		admin.expect("ACL LOG 1", "reason command context multi object set")
		admin.expect("INFO", "acl_access_denied_auth:1\r\nacl_access_denied_cmd:3\r\nacl_access_denied_key:2\r\nacl_access_denied_channel:1")
		ann.expect("RESET", "RESET")
		ann.expect("ACL WHOAMI", "default")
	})
}

func TestChangesReachOpenConnections(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		admin := connect(t, addr, "ACL SETUSER ann on nopass ~* &a &b* +@all")
		blocked, kept := connect(t, addr, "AUTH ann x"), connect(t, addr, "AUTH ann x", "SUBSCRIBE a")
		lost := connect(t, addr, "AUTH ann x", "PSUBSCRIBE b*")
		blocked.Send("BLPOP", "q", "0")
		admin.await("INFO clients", "blocked_clients:1")
		admin.expect("ACL SETUSER ann resetkeys resetchannels &?", "OK")
		admin.expect("RPUSH q 1", "1")
		if reply := blocked.Receive(); !strings.HasPrefix(reply.Text, "NOPERM") || !lost.Closed() {
			t.Errorf("BLPOP got %s, or the subscriber stayed", reply)
		}
		admin.expect("LLEN q", "1")
		kept.expect("PING", "pong")
		admin.expect("CLIENT LIST TYPE pubsub", "user=ann")
		admin.expect("CLIENT KILL USER ann TYPE normal", "1")
		admin.expect("ACL DELUSER ann", "1")
		if !blocked.Closed() || !kept.Closed() {
			t.Error("a client of a deleted user stayed")
		}
		admin.expect("ACL SETUSER default off", "OK")
		connect(t, addr).expect("PING", "NOAUTH")
	})
}

// Redis 8.8 checks a queued command again, but not its keys.
func TestExecChecksKeysAgain(t *testing.T) {
	addr := servertest.Start(t).Addr
	admin := connect(t, addr, "ACL SETUSER ann on nopass ~a ~b +@all")
	plain := connect(t, addr, "AUTH ann x", "MULTI", "SET b 1")
	atomic := connect(t, addr, "AUTH ann x", "MULTI ATOMIC", "SET a 1", "SET b 1")
	admin.expect("ACL SETUSER ann resetkeys ~a", "OK")
	plain.expect("EXEC", "no permission to touch the specified keys")
	atomic.expect("EXEC", "EXECABORT")
	admin.expect("MGET a b", "[nil nil]")
}

func TestKeySearchesKeepToThePatterns(t *testing.T) {
	server := servertest.Start(t)
	connect(t, server.Addr, "MSET a1 1 a2 1 b1 1 c1 1 d1 1", "ACL SETUSER ann on nopass ~a* %R~b* +@all (%W~c* +delmatch) (~d* +get)")
	ann := connect(t, server.Addr, "AUTH ann x")
	if got := flatten(ann.Do("KEYPAGE", "", "LIMIT", "9")); got != "[nil 3 [a1 a2 b1]]" {
		t.Errorf("KEYPAGE gave %s", got)
	}
	ann.expect("KEYPAGE a LIMIT 9", "[nil 2 [a1 a2]]")
	ann.expect("KEYPAGE d LIMIT 9", "[nil 0 ]")
	ann.expect("DELMATCH *1", "2")
	server.Restart()
	connect(t, server.Addr).await("MGET a1 a2 b1 c1 d1", "[nil 1 1 nil 1]")
}

func writeFile(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFileIsLoadedAndSaved(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "users.acl"), "\ufeff# Ours.\r\n\r\n  user\tann on  >pw ~a +@read \r\nuser bob on nopass")
	server := servertest.Start(t, "--aclfile", path, "--requirepass", "root")
	admin, bob := connect(t, server.Addr, "AUTH root", "SET a 1", "ACL SAVE"), connect(t, server.Addr, "AUTH bob x")
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("saved as %v, %v", info, err)
	}
	admin.expect("ACL LOAD", "OK")

	ann := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "ann", Password: "pw"})
	defer ann.Close()
	if got, err := ann.Get(t.Context(), "a").Result(); got != "1" {
		t.Errorf("GET gave %q, %v", got, err)
	}
	if err := ann.Set(t.Context(), "a", 2, 0).Err(); !redis.HasErrorPrefix(err, "NOPERM") {
		t.Errorf("SET gave %v", err)
	}

	writeFile(t, path, "user cy\nuser di +nope\n")
	admin.expect("ACL LOAD", "users.acl:2: rule 1")
	admin.expect("ACL USERS", "[ann bob default]")
	writeFile(t, path, "user cy\n")
	admin.expect("ACL LOAD", "OK")
	admin.expect("ACL USERS", "[cy default]")
	if !bob.Closed() {
		t.Error("a client of a deleted user stayed")
	}
	connect(t, server.Addr).expect("PING", "NOAUTH")
}

func TestConfigRewriteKeepsUsers(t *testing.T) {
	const same = "user ann on >pw +@all # Unchanged.\n"
	path := writeFile(t, filepath.Join(t.TempDir(), "redis.conf"), same+"user bob on\nuser cy on\n")
	admin := connect(t, servertest.StartWithFile(t, path).Addr, "ACL DELUSER bob", "ACL SETUSER cy >pw ~it's (+get ~b)", "ACL SETUSER di",
		"CONFIG SET requirepass root", "CONFIG REWRITE")
	if text, err := os.ReadFile(path); err != nil || !strings.HasPrefix(string(text), same) {
		t.Fatalf("%v in:\n%s", err, text)
	}
	connect(t, servertest.StartWithFile(t, path).Addr, "AUTH root").expect("ACL LIST", flatten(admin.Do("ACL", "LIST")))
}
