//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An activity prepares something for a server to do, such as one slow command.
// What it returns has that done, and comes back when it is over.
type activity func(o *options) func(s *server) error

// sending is the activity of one command. Its reply may be anything but an error.
func sending(args ...string) activity {
	return func(*options) func(*server) error {
		return func(s *server) error {
			_, err := s.do(args...)
			return err
		}
	}
}

// worstWait is a workload that times another client's GETs while an activity
// runs. Its figure is the longest, in the unit waitTime.
type worstWait struct {
	during activity
	// reload is for an activity that uses the data up, so that each round needs it anew.
	reload bool
}

func (w worstWait) prepare(o *options) probe {
	act, used := w.during(o), map[*server]bool{}
	return func(s *server) (sample, error) {
		if w.reload && used[s] {
			if err := s.reload(); err != nil {
				return sample{}, err
			}
		}
		used[s] = true
		if _, err := s.settledCPUTime(); err != nil {
			return sample{}, err
		}
		b, err := newBystander(s.port)
		if err != nil {
			return sample{}, err
		}
		defer b.pool.close()
		if err := watch(func() error { return act(s) }, 200*time.Microsecond, b.ask); err != nil {
			return sample{}, err
		}
		return sample{figure: slices.Max(b.waits).Seconds()}, nil
	}
}

// watch calls look at intervals, and at least once, while act runs.
func watch(act func() error, interval time.Duration, look func() error) error {
	// On one core Go would let a busy act keep look waiting for 10 ms.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	over := make(chan error, 1)
	go func() { over <- act() }()
	pause := unix.NsecToTimespec(interval.Nanoseconds())
	for {
		if err := look(); err != nil || len(over) > 0 {
			return cmp.Or(<-over, err)
		}
		_ = unix.Nanosleep(&pause, nil) // Waking early is harmless.
	}
}

// peakDuring returns the greatest size, in bytes, that is seen while act runs or just after.
func peakDuring(act func() error, size func() (int, error)) (peak int, err error) {
	look := func() error {
		n, err := size()
		peak = max(peak, n)
		return err
	}
	err = errors.Join(watch(act, 20*time.Millisecond, look), look())
	return peak, err
}

// A bystander is a client that keeps asking for missing keys. It takes a reply's
// time of arrival from the kernel, so its own wait for a core does not count.
type bystander struct {
	pool  *pool
	waits []time.Duration
}

func newBystander(port int) (*bystander, error) {
	p, err := dialPool(port, 1, nil)
	if err != nil {
		return nil, err
	}
	fd, timeout := p.conns[0].fd, unix.NsecToTimeval(patience.Nanoseconds())
	err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	if err == nil {
		_, err = p.do(1, "PING") // To have been accepted.
	}
	if err = cmp.Or(err, unix.SetNonblock(fd, false), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout)); err != nil {
		p.close()
		return nil, err
	}
	return &bystander{pool: p}, nil
}

func (b *bystander) ask() error {
	const null = "$-1\r\n"
	fd := b.pool.conns[0].fd
	request := new(request).add("GET", numbered("bystander:", len(b.waits), 9))
	reply, control := make([]byte, 256), make([]byte, 64)
	sent := time.Now()
	if _, err := unix.Write(fd, request.data); err != nil {
		return err
	}
	n, controlSize, err := 0, 0, error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		n, controlSize, _, _, err = unix.Recvmsg(fd, reply, control, 0)
	}
	if err != nil {
		return fmt.Errorf("awaiting the bystander's reply: %w", err)
	}
	if string(reply[:n]) != null {
		return fmt.Errorf("the bystander got %q", reply[:n])
	}
	b.waits = append(b.waits, arrival(control[:controlSize]).Sub(sent))
	return nil
}

// arrival returns the time in a control message, or the present if there is none.
func arrival(control []byte) time.Time {
	messages, _ := unix.ParseSocketControlMessage(control)
	if len(messages) == 0 || len(messages[0].Data) != int(unsafe.Sizeof(unix.Timespec{})) {
		return time.Now()
	}
	return time.Unix((*unix.Timespec)(unsafe.Pointer(&messages[0].Data[0])).Unix())
}
