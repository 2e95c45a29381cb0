package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
)

// asRiffle, in the environment, makes the test binary run main instead.
const asRiffle = "RIFFLE_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asRiffle) != "" {
		main()
	} else {
		m.Run()
	}
}

// A child is riffle running as a process of its own, until its test ends.
type child struct {
	*exec.Cmd
	t      *testing.T
	exited chan struct{}

	mu      sync.Mutex
	printed bytes.Buffer
}

func spawn(t *testing.T, dir string, args ...string) *child {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	c := &child{Cmd: exec.Command(self, args...), t: t, exited: make(chan struct{})}
	c.Dir, c.Env, c.Stdout, c.Stderr = dir, append(os.Environ(), asRiffle+"=1"), c, c
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = c.Wait() // The outcome is in ProcessState.
		close(c.exited)
	}()
	t.Cleanup(c.kill)
	return c
}

// serveIn starts a server on a free port, and returns it with its address.
func serveIn(t *testing.T, dir string, args ...string) (*child, string) {
	t.Helper()
	port, err := redistest.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	c := spawn(t, dir, append(args, "--port", port)...)
	c.await("Ready to accept connections")
	return c, "127.0.0.1:" + port
}

func (c *child) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.printed.Write(p)
}

func (c *child) output() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.printed.String()
}

// await waits for the child to print text.
func (c *child) await(text string) {
	c.t.Helper()
	if !redistest.Await(func() bool { return strings.Contains(c.output(), text) }) {
		c.t.Fatalf("riffle never printed %q, only:\n%s", text, c.output())
	}
}

// expectExit waits for the child to end with code, having printed each of texts.
func (c *child) expectExit(code int, texts ...string) {
	c.t.Helper()
	select {
	case <-c.exited:
	case <-time.After(time.Minute):
		c.t.Fatalf("riffle is still running, and printed:\n%s", c.output())
	}
	if got := c.ProcessState.ExitCode(); got != code {
		c.t.Errorf("riffle exited with %d, not %d, and printed:\n%s", got, code, c.output())
	}
	for _, text := range texts {
		if !strings.Contains(c.output(), text) {
			c.t.Errorf("riffle did not print %q, only:\n%s", text, c.output())
		}
	}
}

func (c *child) kill() {
	_ = c.Process.Kill() // It may have ended already.
	<-c.exited
}

func expectReply(t *testing.T, c *redistest.Conn, want string, args ...string) {
	t.Helper()
	if got := c.Do(args...).String(); got != want {
		t.Errorf("%v: got %s, want %s", args, got, want)
	}
}
