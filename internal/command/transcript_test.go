package command_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
	"github.com/riffledb/riffle/internal/words"
)

// TestTranscripts plays each file in testdata to a new server, and then to real
// Redis. The -rewrite flag records Riffle's replies. The directives are:
//
//	run                 sends each line as a command, and shows the replies
//	    conn=name       on a connection of that name
//	    sorted          with the elements of each in order
//	    quiet           only if they are errors
//	start               starts afresh, with the input as server arguments
//	advance-clock 1.5s  moves the clock, which otherwise stands still
//	riffle-only         says that what follows is Riffle's own behaviour
//
// Redis leaves a transcript at the first advance-clock or riffle-only.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		t.Run("riffle", func(t *testing.T) { datadriven.RunTest(t, path, (&transcript{t: t}).play) })
		t.Run("redis", func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			datadriven.RunTestFromString(t, string(text), (&transcript{t: t, onRedis: true}).play)
		})
	})
}

// epoch is when every transcript starts: Unix time 2000000000.
var epoch = time.Unix(2e9, 0)

type transcript struct {
	t             *testing.T
	onRedis, left bool
	addr          string
	riffle        *servertest.Server
	conns         map[string]*redistest.Conn
}

func (tr *transcript) play(t *testing.T, d *datadriven.TestData) string {
	if tr.left = tr.left || tr.onRedis && (d.Cmd == "advance-clock" || d.Cmd == "riffle-only"); tr.left {
		return d.Expected
	}
	if d.Cmd == "start" {
		tr.start(splitWords(t, d.Input))
		return ""
	}
	if tr.addr == "" {
		tr.start(nil)
	}
	switch d.Cmd {
	case "run":
		return tr.run(t, d)
	case "advance-clock":
		by, err := time.ParseDuration(d.CmdArgs[0].Key)
		if err != nil {
			d.Fatalf(t, "%v", err)
		}
		tr.riffle.Advance(by)
	case "riffle-only":
	default:
		d.Fatalf(t, "unknown directive %q", d.Cmd)
	}
	return ""
}

func (tr *transcript) start(args []string) {
	tr.conns = map[string]*redistest.Conn{}
	if tr.onRedis {
		tr.addr = redistest.StartRedis(tr.t, args...)
		return
	}
	tr.riffle = servertest.Start(tr.t, args...)
	tr.riffle.SetClock(epoch)
	tr.addr = tr.riffle.Addr
}

func (tr *transcript) run(t *testing.T, d *datadriven.TestData) string {
	var name string
	d.MaybeScanArgs(t, "conn", &name)
	if tr.conns[name] == nil {
		tr.conns[name] = redistest.Dial(tr.t, tr.addr)
	}
	var out strings.Builder
	for line := range strings.Lines(d.Input) {
		reply := tr.conns[name].Do(splitWords(t, line)...)
		if d.HasArg("sorted") {
			sortReply(reply)
		}
		if !d.HasArg("quiet") || reply.IsError() {
			out.WriteString(strings.TrimSpace(reply.String()) + "\n")
		}
	}
	return out.String()
}

// sortReply orders each array of scalars in r, such as the page of a scan.
func sortReply(r redistest.Reply) {
	for _, item := range r.Items {
		sortReply(item)
	}
	if r.Kind != '%' && !slices.ContainsFunc(r.Items, func(item redistest.Reply) bool { return item.Kind != '$' }) {
		slices.SortFunc(r.Items, func(a, b redistest.Reply) int { return strings.Compare(a.Text, b.Text) })
	}
}

func splitWords(t *testing.T, line string) (args []string) {
	split, err := words.Split([]byte(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	for _, word := range split {
		args = append(args, string(word))
	}
	return args
}
