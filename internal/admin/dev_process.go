package admin

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/riffledb/riffle/internal/config"
)

const (
	configName = "riffle.conf"
	logName    = "riffle.log"
	// stopPatience is how long members get to stop before they are killed, which loses nothing.
	stopPatience = 5 * time.Second
)

// A family is the processes of a [Dev] cluster.
type family struct {
	children []*child
	ended    chan *child
}

type child struct {
	*exec.Cmd
	port int
	log  string
	done chan struct{}
}

func newFamily(size int) *family { return &family{ended: make(chan *child, size)} }

func (f *family) start(d Dev, port int) error {
	c := &child{port: port, log: d.file(port, logName), done: make(chan struct{})}
	log, err := os.OpenFile(c.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	defer log.Close()
	// The directory is no setting in the file, so that the cluster's can be moved.
	c.Cmd = exec.Command(d.Program, append([]string{d.file(port, configName), "--dir", d.file(port, "")}, d.Settings...)...)
	c.Stdout, c.Stderr, c.SysProcAttr = log, log, dependent()
	started := make(chan error)
	go func() {
		// Linux ends a dependent child with the thread that started it.
		runtime.LockOSThread()
		err := c.Start()
		if started <- err; err == nil {
			_ = c.Wait() // The outcome is in ProcessState.
			close(c.done)
			f.ended <- c
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	f.children = append(f.children, c)
	return nil
}

// stop returns when every child has ended. Signals fail only for one that already has.
func (f *family) stop() {
	for _, c := range f.children {
		_ = c.Process.Signal(syscall.SIGTERM)
	}
	defer time.AfterFunc(stopPatience, func() {
		for _, c := range f.children {
			_ = c.Process.Kill()
		}
	}).Stop()
	for _, c := range f.children {
		<-c.done
	}
}

func (c *child) address() string { return devAddress(c.port) }

// fate says why the child ended: if it failed, in the last line of its log.
func (c *child) fate() string {
	text, err := os.ReadFile(c.log)
	if err != nil || c.ProcessState.ExitCode() != 1 {
		return c.ProcessState.String()
	}
	lines := strings.TrimSpace(string(text))
	return strings.TrimPrefix(lines[strings.LastIndexByte(lines, '\n')+1:], "riffle: ")
}

var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

// commandLine returns what starts the child from a shell, with no secret in it.
func (c *child) commandLine() string {
	words := make([]string, len(c.Args))
	for i, word := range c.Args {
		switch {
		case i > 0 && config.IsSecret(strings.TrimPrefix(c.Args[i-1], "--")):
			word = "..."
		case !plainWord.MatchString(word):
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}
