package console_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// A rig is a server, a client of its own port, and a visitor to its console.
type rig struct {
	t      testing.TB
	server *servertest.Server
	conn   *redistest.Conn
	url    string
	client *http.Client
}

func newRig(t testing.TB, args string) *rig {
	server := servertest.StartWithLoops(t, 0, strings.Fields("--http 0 --appendonly no "+args)...)
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Jar: jar, Transport: &http.Transport{}}
	t.Cleanup(client.CloseIdleConnections)
	return &rig{t, server, redistest.Dial(t, server.Addr), server.Running().ConsoleURL(), client}
}

func (r *rig) do(args ...string) redistest.Reply {
	r.t.Helper()
	reply := r.conn.Do(args...)
	if reply.IsError() {
		r.t.Fatalf("%.80q: %s", args, reply)
	}
	return reply
}

func (r *rig) run(lines ...string) {
	r.t.Helper()
	for _, line := range lines {
		r.do(strings.Fields(line)...)
	}
}

// ask makes a request such as "GET /metrics". Headers are names and values in turn.
func (r *rig) ask(line, body string, headers ...string) (*http.Response, string) {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, r.url+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for ; len(headers) > 0; headers = headers[2:] {
		switch name, value := headers[0], headers[1]; name {
		case "Host":
			request.Host = value
		case "Basic":
			user, password, _ := strings.Cut(value, ":")
			request.SetBasicAuth(user, password)
		default:
			request.Header.Set(name, value)
		}
	}
	response, err := r.client.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return response, string(text)
}

// expect checks the status, and that the answer contains want.
func (r *rig) expect(status int, want, line, body string, headers ...string) {
	r.t.Helper()
	if response, text := r.ask(line, body, headers...); response.StatusCode != status || !strings.Contains(text, want) {
		r.t.Errorf("%s %.80s %q gave %d %.300q, want %d with %q", line, body, headers, response.StatusCode, text, status, want)
	}
}

func (r *rig) post(path string, question, answer any) {
	r.t.Helper()
	body, _ := json.Marshal(question)
	_, text := r.ask("POST "+path, string(body))
	if err := json.Unmarshal([]byte(text), answer); err != nil {
		r.t.Fatalf("%s gave %.300q: %v", path, text, err)
	}
}

func (r *rig) signIn(user, password string) {
	r.t.Helper()
	r.expect(http.StatusNoContent, "", "POST /api/session", `{"user":"`+user+`","password":"`+password+`"}`)
}

// A reply is the JSON form of one.
type reply struct {
	Kind, Text string
	Items      []reply
	Omitted    int
}
