package console_test

import (
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

const (
	ping = `{"commands":[["PING"]]}`
	set  = `{"commands":[["SET","k","v"]]}`
)

func TestOtherSitesCannotDriveIt(t *testing.T) {
	r := newRig(t, "--http-hosts cache.example")
	for _, headers := range [][]string{
		{"Origin", "http://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Referer", "http://other.example/page"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
	} {
		for _, line := range []string{"POST /api/run", "POST /api/session", "DELETE /api/session", "GET /api/prompt", "GET /metrics", "GET /debug/pprof/heap"} {
			r.expect(403, "other sites", line, set, headers...)
		}
	}
	for _, host := range []string{"rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example:80"} {
		r.expect(421, "http-hosts", "POST /api/run", set, "Host", host, "Origin", "http://"+host)
		r.expect(421, "http-hosts", "GET /metrics", "", "Host", host)
		r.expect(200, "ok", "GET /healthz", "", "Host", host)
	}
	r.expect(415, "application/json", "POST /api/run", set, "Content-Type", "text/plain")
	if r.do("EXISTS", "k").Text != "0" {
		t.Error("a refused request ran")
	}
	for _, host := range []string{"localhost:80", "[::1]:80", "Cache.Example", "cache.example.:80"} {
		r.expect(200, "PONG", "POST /api/run", ping, "Host", host, "Origin", "http://"+host, "Sec-Fetch-Site", "same-origin")
	}
	page, _ := r.ask("GET /", "", "Sec-Fetch-Site", "cross-site") // A link from elsewhere may be followed.
	if policy := page.Header.Get("Content-Security-Policy"); page.StatusCode != http.StatusOK || !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the page came with %s and the policy %q", page.Status, policy)
	}
}

func TestProtectedModeJudgesTheVisitor(t *testing.T) {
	r := newRig(t, "")
	proxied := []string{"X-Forwarded-For", "127.0.0.1"}
	r.expect(403, "protected mode", "POST /api/run", ping, proxied...)
	r.expect(403, "protected mode", "GET /metrics", "", proxied...)
	r.expect(200, "addr=127.0.0.1:", "POST /api/run", `{"commands":[["CLIENT","INFO"]]}`)
	r.run("CONFIG SET requirepass secret")
	r.expect(401, "NOAUTH", "POST /api/run", ping, proxied...)
	r.expect(200, "PONG", "POST /api/run", ping, append(proxied, "Basic", ":secret")...)
}

func TestSessionsObeyACLs(t *testing.T) {
	r := newRig(t, "--user shop on >pw ~cart:* +@read")
	r.run("MSET cart:1 a secret:1 b", "CONFIG SET requirepass other")
	r.expect(401, "NOAUTH", "GET /api/session", "")
	r.expect(401, "WRONGPASS", "POST /api/session", `{"user":"shop","password":"no"}`)
	response, _ := r.ask("POST /api/session", `{"user":"shop","password":"pw"}`)
	if c := response.Cookies()[0]; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %s", c)
	}
	r.expect(200, `"user":"shop"`, "GET /api/session", "")
	r.expect(200, "NOPERM", "POST /api/run", `{"commands":[["GET","secret:1"]]}`)
	r.expect(200, `{"entries":[{"name":"cart:1","type":"string"}],"total":1,`, "POST /api/tree", `{"separator":":"}`)
	if log := r.do("ACL", "LOG").String(); !strings.Contains(log, "secret:1") || !strings.Contains(log, `"auth"`) {
		t.Errorf("ACL LOG has %s", log)
	}
}

func TestSessionEndsWithItsCredentials(t *testing.T) {
	for _, change := range []string{"ACL SETUSER ann resetpass >new", "ACL SETUSER ann off", "ACL DELUSER ann", "sign out"} {
		r := newRig(t, "--user ann on >pw ~* +@all")
		response, _ := r.ask("POST /api/session", `{"user":"ann","password":"pw"}`)
		cookie := response.Cookies()[0]
		if r.expect(200, "PONG", "POST /api/run", ping); change == "sign out" {
			r.expect(204, "", "DELETE /api/session", "")
		} else {
			r.run(change)
		}
		r.client.Jar = nil
		r.expect(401, "ended", "POST /api/run", ping, "Cookie", cookie.Name+"="+cookie.Value)
		r.run("ACL SETUSER ann on >pw +@all")
		r.expect(401, "ended", "POST /api/run", ping, "Cookie", cookie.Name+"="+cookie.Value)
	}
}

func TestRequestsAndRepliesAreBounded(t *testing.T) {
	r := newRig(t, "")
	r.expect(413, "longer than", "POST /api/run", `{"commands":[["`+strings.Repeat("x", 1<<20)+`"]]}`)
	r.expect(400, "up to 256", "POST /api/run", `{"commands":[`+strings.Repeat(`["PING"],`, 256)+`["PING"]]}`)
	r.expect(400, "empty", "POST /api/run", `{"commands":[[]]}`)
	r.expect(400, "U+00FF", "POST /api/run", `{"commands":[["GET","€"]]}`)
	r.expect(503, "out of range", "POST /api/run", `{"db":99}`)

	r.run("SETRANGE big 999999 x")
	var got []reply
	r.post("/api/run", map[string]any{"commands": [][]string{
		strings.Fields("MGET" + strings.Repeat(" big", 12)),
		{"EVAL", "local t = {} for i = 1, 40 do t = {t} end return t", "0"},
		{"EVAL", "local t = {} for i = 1, 20000 do t[i] = {i} end return t", "0"},
		{"ECHO", "ÿ\x00"},
	}}, &got)
	kept := 0
	for _, value := range got[0].Items {
		if kept += len(value.Text); len(value.Text)+value.Omitted != 1e6 {
			t.Errorf("of a million bytes, %d came and %d were omitted", len(value.Text), value.Omitted)
		}
	}
	if list := got[2]; kept > 2<<20+12*256 || len(list.Items) > 5000 || len(list.Items)+list.Omitted != 20000 || got[3].Text != "ÿ\x00" {
		t.Errorf("got %d bytes, %d items with %d omitted, and then %q", kept, len(list.Items), list.Omitted, got[3].Text)
	}
}

func TestMetrics(t *testing.T) {
	r := newRig(t, "--user scraper on >pw +info --user shop on >pw +get")
	r.run("SET a 1 EX 100", "SET b 2", "GET a", "GET absent", "SELECT 3", "SET c 3")
	r.conn.Do("LPUSH", "c", "x")
	r.conn.Do("EVAL", `return redis.error_reply('\255 not UTF-8')`, "0")
	_, text := r.ask("GET /metrics", "")
	for _, line := range []string{
		`riffle_keys{db="0"} 2`, `riffle_keys{db="3"} 1`, `riffle_keys_expiring{db="0"} 1`, `riffle_keyspace_misses_total 1`,
		`riffle_commands_total{command="set"} 3`, `riffle_errors_total{code="WRONGTYPE"} 1`, `riffle_primary 1`, `riffle_save_ok 1`,
		`riffle_command_duration_seconds_count{command="eval"} 1`, `riffle_command_duration_seconds_bucket{command="eval",le="4.294967296"} 1`,
		`riffle_command_duration_seconds_bucket{command="eval",le="1.024e-06"} 0`, `# TYPE go_goroutines gauge`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint says %v, %v", problems, err)
	}

	r.run("CONFIG SET requirepass secret")
	if response, _ := r.ask("GET /metrics", ""); response.StatusCode != http.StatusUnauthorized || response.Header.Get("WWW-Authenticate") == "" {
		t.Errorf("without a password: %s %v", response.Status, response.Header)
	}
	r.expect(403, "NOPERM", "GET /metrics", "", "Basic", "shop:pw")
	r.expect(200, "riffle_memory_used_bytes", "GET /metrics", "", "Basic", "scraper:pw")
}

func TestProfilesAreForAdmins(t *testing.T) {
	r := newRig(t, "--requirepass secret --user shop on >pw ~* +@all -@admin")
	r.expect(401, "NOAUTH", "GET /debug/pprof/heap", "")
	r.expect(403, "admin users", "GET /debug/pprof/", "", "Basic", "shop:pw")
	admin := []string{"Basic", "default:secret"}
	r.expect(200, "goroutine profile", "GET /debug/pprof/goroutine?debug=1", "", admin...)
	r.expect(200, "\x1f\x8b", "GET /debug/pprof/profile?seconds=1", "", admin...)
	r.expect(400, "from 1 to 60", "GET /debug/pprof/trace?seconds=61", "", admin...)
	r.expect(404, "no such profile", "GET /debug/pprof/cmdline", "", admin...)
}

// A slowDisk opens files only once it is released.
type slowDisk struct {
	vfs.FS
	released chan struct{}
}

func (d slowDisk) Open(name string) (vfs.File, error) {
	<-d.released
	return d.FS.Open(name)
}

func TestHealthFollowsLoading(t *testing.T) {
	cfg, _, err := config.Load([]string{"--http", "0", "--dir", t.TempDir()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	disk, opened, started := slowDisk{vfs.NewMem(1), make(chan struct{})}, make(chan string), make(chan *server.Server)
	go func() {
		s, err := server.Start(server.Options{
			Config: cfg, FS: disk, Clock: time.Now, Log: slog.New(slog.DiscardHandler),
			Console: func(options server.ConsoleOptions) (server.Console, error) {
				c, err := console.Start(options)
				opened <- c.URL()
				return c, err
			},
		})
		if err != nil {
			t.Error(err)
		}
		started <- s
	}()
	r := &rig{t: t, url: <-opened, client: new(http.Client)}
	r.expect(503, "loading", "GET /healthz", "")
	r.expect(200, "\nriffle_loading 1\n", "GET /metrics", "")
	r.expect(503, "LOADING", "POST /api/tree", "{}")
	close(disk.released)
	s := <-started
	defer s.Close()
	r.expect(200, "ok", "GET /healthz", "")
}

func TestOldSessionsMakeRoomOnlyForTheSameUser(t *testing.T) {
	r := newRig(t, "--user ann on nopass +ping --user bob on nopass +ping")
	r.client.Jar = nil
	signIn := func(user string) []string {
		response, _ := r.ask("POST /api/session", `{"user":`+strconv.Quote(user)+`}`)
		return []string{"Cookie", response.Cookies()[0].Name + "=" + response.Cookies()[0].Value}
	}
	ann, bob := signIn("ann"), signIn("bob")
	for range 64 {
		signIn("bob")
	}
	r.expect(200, "PONG", "POST /api/run", ping, ann...)
	r.expect(401, "ended", "POST /api/run", ping, bob...)
}
