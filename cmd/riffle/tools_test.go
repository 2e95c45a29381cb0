//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func TestToolsShareFlagsAndExitCodes(t *testing.T) {
	dir, addr := t.TempDir(), servertest.Start(t, "--requirepass", "secret").Addr
	host, port, _ := strings.Cut(addr, ":")
	url := "redis://:secret@" + addr
	for _, name := range []string{"cli", "export", "import", "check"} {
		spawn(t, dir, name, "--help").expectExit(0, "Usage: riffle "+name)
		spawn(t, dir, name, "--nonsense").expectExit(2, "unknown flag --nonsense", "Usage: riffle "+name)
	}
	spawn(t, dir, "help").expectExit(0, "Commands:")
	spawn(t, dir, "help", "export").expectExit(0, "Usage: riffle export")
	spawn(t, dir, "exprot", "data.rdb").expectExit(2, `"exprot" is neither a command nor`)
	spawn(t, dir, "cli", "--\x1b[2J").expectExit(2, `--\x1b[2J`)
	spawn(t, dir, "cli", "-h", host, "-p", port, "-a", "secret", "-n", "1", "RPUSH", "k", "-p", "--help", "-1").expectExit(0, "3")
	spawn(t, dir, "cli", "-p", port, "PING").expectExit(1, "NOAUTH", "RIFFLE_PASSWORD")
	spawn(t, dir, "cli", "-p", port, "-a", "wrong", "PING").expectExit(1, "cannot sign in", "WRONGPASS")
	spawn(t, dir, "cli", "-s", filepath.Join(dir, "none.sock"), "PING").expectExit(1, "cannot connect to")
	spawn(t, dir, "export", "-u", "http://"+addr, "-").expectExit(2, "must start with redis://")
	spawn(t, dir, "export", "-u", url, "data.csv").expectExit(2, "--format")
	spawn(t, dir, "export", "-u", url, "-").expectExit(0, `{"key":"k","type":"list","db":1,"value":["-p","--help","-1"]}`)
	spawn(t, dir, "export", "-u", url, "data.rdb").expectExit(0, "Exported 1 key")
	spawn(t, dir, "check", "data.rdb").expectExit(1, "name the server's directory")
	t.Setenv("RIFFLE_PASSWORD", "secret")
	spawn(t, dir, "import", "-p", port, "-n", "2", "data.rdb").expectExit(0, "Imported 1 key")
	spawn(t, dir, "import", "-p", port, "missing.rdb").expectExit(1, "missing.rdb", "nothing was imported")
}

// A terminal is a child on a pseudo-terminal.
type terminal struct {
	*child
	keyboard io.Writer
}

func spawnOnTerminal(t *testing.T, args ...string) terminal {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	c := &child{Cmd: exec.Command(self, args...), t: t, exited: make(chan struct{})}
	c.Env = append(os.Environ(), asRiffle+"=1", "TERM=xterm", "INPUTRC="+os.DevNull, "PAGER=sed s/^/paged:/")
	tty, err := pty.StartWithSize(c.Cmd, &pty.Winsize{Rows: 24, Cols: 100})
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		_, _ = io.Copy(c, tty) // It ends in an error when the child does.
		_ = c.Wait()           // The outcome is in ProcessState.
		tty.Close()
		close(c.exited)
	}()
	t.Cleanup(c.kill)
	return terminal{c, tty}
}

// press types keys, and waits for each of texts to be shown, in order.
func (term terminal) press(keys string, texts ...string) {
	term.t.Helper()
	seen := len(term.output())
	if _, err := io.WriteString(term.keyboard, keys); err != nil {
		term.t.Fatal(err)
	}
	for _, text := range texts {
		if !redistest.Await(func() bool { return strings.Contains(term.output()[seen:], text) }) {
			term.t.Fatalf("after %q there is no %q, only %q", keys, text, term.output()[seen:])
		}
		seen += strings.Index(term.output()[seen:], text) + len(text)
	}
}

func TestThePromptOnATerminal(t *testing.T) {
	addr, history := servertest.Start(t).Addr, filepath.Join(t.TempDir(), "history")
	t.Setenv("RIFFLE_HISTORY", history)
	c, prompt := redistest.Dial(t, addr), addr+"> "
	c.Do("HSET", "h", "é", "\x1b]0;title\a")
	term := spawnOnTerminal(t, "cli", "-u", "redis://"+addr)
	term.await(prompt)

	term.press("hgeta\t", "hgetall", "key")
	term.press(" h\r", `1) "é"`, `2) "\x1b]0;title\a"`, prompt)
	term.press("\x1b[A", "hgetall")
	term.press("\r", `1) "é"`, prompt)
	term.press("hstrlen h é\r", "(integer) 10", prompt)
	term.press("auth hunter2\r", "(error) ERR", prompt)
	term.press("command list\r", "paged:", prompt)

	term.press("blpop queue 0\r")
	redistest.Eventually(t, "a blocked client", func() bool { return c.Info("blocked_clients") == "1" })
	term.press("\x03", "interrupted", prompt)
	redistest.Eventually(t, "no blocked client", func() bool { return c.Info("blocked_clients") == "0" })

	term.press("subscribe news\r", "Ctrl-C")
	c.Do("PUBLISH", "news", "extra")
	term.await(`3) "extra"`)
	term.press("\x03", prompt)
	term.press("monitor\r", "Ctrl-C")
	c.Do("GET", "watched")
	term.await(`"watched"`)
	term.press("\x03", prompt)

	term.press("select 2\r", addr+"[2]> ")
	term.press("\x04")
	term.expectExit(0)
	if saved := readFile(t, history); !strings.Contains(saved, "monitor\n") || strings.Contains(saved, "hunter2") {
		t.Errorf("the history is %q", saved)
	}
}
