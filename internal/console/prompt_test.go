package console_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/riffledb/riffle/internal/redistest"
)

type prompt struct {
	t      testing.TB
	ctx    context.Context
	socket *websocket.Conn
}

func (r *rig) prompt() prompt {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	r.t.Cleanup(cancel)
	socket, _, err := websocket.Dial(ctx, r.url+"/api/prompt", &websocket.DialOptions{HTTPClient: r.client})
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = socket.CloseNow() })
	return prompt{r.t, ctx, socket}
}

func (p prompt) send(line string) {
	if err := p.socket.Write(p.ctx, websocket.MessageText, []byte(line)); err != nil {
		p.t.Fatal(err)
	}
}

func (p prompt) receive() (r reply) {
	p.t.Helper()
	if err := wsjson.Read(p.ctx, p.socket, &r); err != nil {
		p.t.Fatal(err)
	}
	return r
}

func (p prompt) expect(line, want string) {
	p.t.Helper()
	p.send(line)
	if got := p.receive(); !strings.Contains(got.Kind+got.Text, want) {
		p.t.Errorf("%s gave %+v, want %s", line, got, want)
	}
}

func TestPromptKeepsItsConnection(t *testing.T) {
	r := newRig(t, "")
	p := r.prompt()
	p.expect("SELECT 2", "+OK")
	p.expect("MULTI", "+OK")
	p.expect(`SET "a b" "\xff"`, "+QUEUED")
	p.expect(`GET "a b`, "-Nothing was sent: unbalanced quotes")
	p.expect("EXEC", "*")
	if r.run("SELECT 2"); r.do("GET", "a b").Text != "\xff" {
		t.Error("the value was not set in database 2")
	}
}

func TestALineThatIsTooLongCostsOnlyItself(t *testing.T) {
	p := newRig(t, "").prompt()
	p.expect("MULTI", "+OK")
	longest := "SET k " + strings.Repeat("v", 1<<20-len("SET k "))
	for _, excess := range []int{1, 3 << 20} {
		p.send(longest + strings.Repeat("v", excess))
		if got := p.receive(); got.Text != "Nothing was sent: the line is longer than 1048576 bytes" {
			t.Errorf("%d bytes too many gave %+v", excess, got)
		}
	}
	p.expect(longest, "+QUEUED")
	p.expect("EXEC", "*")
	p.expect("STRLEN k", ":1048570")
}

func TestHangingUpCancelsABlockedCommand(t *testing.T) {
	r := newRig(t, "")
	p := r.prompt()
	p.send("BLPOP jobs 0")
	redistest.Eventually(t, "blocking", func() bool { return r.conn.InfoInt("blocked_clients") == 1 })
	_ = p.socket.CloseNow()
	redistest.Eventually(t, "the end of the client", func() bool { return r.conn.InfoInt("connected_clients") == 1 })

	r.prompt().send("BLPOP jobs 0")
	redistest.Eventually(t, "blocking", func() bool { return r.conn.InfoInt("blocked_clients") == 1 })
	r.server.Restart() // Nor does it hold up the server.
}

func TestPromptThinsAFlood(t *testing.T) {
	r := newRig(t, "")
	p := r.prompt()
	p.expect("SUBSCRIBE news", ">")
	r.do("EVAL", "for i = 1, 20000 do redis.call('PUBLISH', 'news', i) end", "0")
	p.send("ECHO end")
	counts := map[string]int{}
	for counts["$"] == 0 {
		counts[p.receive().Kind]++
	}
	if counts["i"] == 0 || counts[">"] > 200*(counts["i"]+1) {
		t.Errorf("by kind, there came %v", counts)
	}
}

func TestPromptEndsWithItsSession(t *testing.T) {
	r := newRig(t, "--user ann on >pw ~* +@all")
	r.signIn("ann", "pw")
	p := r.prompt()
	p.expect("ACL WHOAMI", "$ann")
	r.run("ACL SETUSER ann resetpass >new")
	p.send("SET k v")
	if _, _, err := p.socket.Read(p.ctx); websocket.CloseStatus(err) != 4401 || r.do("EXISTS", "k").Text != "0" {
		t.Errorf("after a change of password, a command gave %v", err)
	}
}
