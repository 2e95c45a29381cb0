//go:build linux

package main

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
)

// A server is a running program that holds one data set.
type server struct {
	process
	port   int
	resp3  bool
	pool   *pool // The connections last used, if they are in good order.
	loader tape

	// tls is how pools reach tlsPort, or nil if they use the plain one.
	tls     *tls.Config
	tlsPort int

	// launch starts the process, or starts it again, and waits until it serves.
	launch func() error
	kill   func()
	dir    string
	// fellows are the other servers of a formation.
	fellows []*server

	whenEmpty footprint
}

// startServer runs a program in a directory of its own and loads it.
func startServer(o *options, c cores, prog program, settings []string, loader tape) (*server, error) {
	port, err := redistest.FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "riffle-bench-")
	if err != nil {
		return nil, err
	}
	args := []string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--appendonly", "no"}
	var output bytes.Buffer
	s := &server{resp3: o.resp3, loader: loader, dir: dir, kill: func() {}}
	s.port, _ = strconv.Atoi(port)
	if o.tls {
		secured, err := s.secure()
		if err != nil {
			s.stop()
			return nil, err
		}
		args = append(args, secured...)
	}
	s.launch = func() error {
		cmd := exec.Command(prog.path, append(args, settings...)...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
		return s.run(c, cmd)
	}
	err = s.launch()
	if err == nil {
		s.whenEmpty, err = s.footprint()
	}
	if err == nil {
		err = s.load()
	}
	if err != nil {
		s.stop()
		if errors.Is(err, errExited) && len(settings) > 0 {
			err = errUnsupported
		}
		return nil, fmt.Errorf("%w; the server's output ends %q", err, output.Bytes()[max(0, output.Len()-300):])
	}
	return s, nil
}

func (s *server) run(c cores, cmd *exec.Cmd) error {
	if err := c.start(cmd); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The output says more than the exit status.
		close(exited)
	}()
	s.process = process(cmd.Process.Pid)
	s.kill = func() {
		s.hangUp()
		_ = cmd.Process.Kill() // It may have exited already.
		<-exited
	}
	return s.awaitReady(exited)
}

func (s *server) stop() {
	s.kill()
	os.RemoveAll(s.dir)
	for _, fellow := range s.fellows {
		fellow.stop()
	}
}

// settledCPUTime counts the server's fellows too.
func (s *server) settledCPUTime() (time.Duration, error) {
	total, err := s.process.settledCPUTime()
	for _, fellow := range s.fellows {
		spent, failure := fellow.settledCPUTime()
		total, err = total+spent, errors.Join(err, failure)
	}
	return total, err
}

var errExited = errors.New("exited at start-up")

func (s *server) awaitReady(exited <-chan struct{}) error {
	for start := time.Now(); ; {
		select {
		case <-exited:
			return errExited
		case <-time.After(5 * time.Millisecond):
		}
		info, err := s.do("INFO", "server", "persistence")
		// The data on this port will be overwritten, so be sure whose it is.
		if err == nil && !bytes.Contains(info, fmt.Appendf(nil, "process_id:%d\r\n", s.process)) {
			return fmt.Errorf("INFO on port %d does not name process %d", s.port, s.process)
		}
		if err == nil && bytes.Contains(info, []byte("\nloading:1")) {
			continue
		}
		if err == nil || time.Since(start) > patience {
			return err
		}
		s.hangUp()
	}
}

func (s *server) load() error {
	return s.playOnce(1, s.loader) // With more connections, the items would not arrive in one order.
}

func (s *server) playOnce(connections int, t tape) error {
	p, err := s.connect(connections)
	if err != nil {
		return err
	}
	return new(traffic).play(p, t.once())
}

func (s *server) reload() error {
	if _, err := s.do("FLUSHALL", "SYNC"); err != nil {
		return err
	}
	return s.load()
}

// connect returns a pool of n connections that the server has accepted.
func (s *server) connect(n int) (_ *pool, err error) {
	if s.pool != nil && len(s.pool.conns) == n {
		return s.pool, nil
	}
	s.hangUp()
	if s.pool, err = dialPool(cmp.Or(s.tlsPort, s.port), n, s.tls); err != nil {
		return nil, err
	}
	greeting := []string{"PING"}
	if s.resp3 {
		greeting = []string{"HELLO", "3"}
	}
	_, err = s.pool.do(n, greeting...)
	return s.pool, err
}

func (s *server) do(args ...string) (reply []byte, err error) {
	if s.pool == nil {
		if _, err := s.connect(1); err != nil {
			return nil, err
		}
	}
	return s.pool.do(1, args...)
}

// infoNumber returns a field of INFO.
func (s *server) infoNumber(name string) (int, error) {
	info, err := s.do("INFO")
	_, rest, _ := bytes.Cut(info, []byte("\n"+name+":"))
	text, _, _ := bytes.Cut(rest, []byte("\r"))
	n, parseErr := strconv.Atoi(string(text))
	return n, errors.Join(err, parseErr)
}

func (s *server) hangUp() {
	if s.pool != nil {
		s.pool.close()
		s.pool = nil
	}
}
