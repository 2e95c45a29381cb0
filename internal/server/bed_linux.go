package server

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// A bed lets a loop wait for its poller as a goroutine waits for a socket. The
// end of a long system call would wake the Go runtime's monitor, which then naps
// fifty times: a millisecond of processor time for each request to a quiet server.
//
// It is an epoll instance that the runtime watches. The poller is in it only
// while requests are rare, since each then wakes one of the runtime's threads.
type bed struct {
	fd       int
	file     *os.File
	occupied bool
}

func newBed() (bed, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return bed{}, os.NewSyscallError("epoll_create1", err)
	}
	_ = unix.SetNonblock(fd, true) // Otherwise the runtime does not watch it, which sleep allows for.
	return bed{fd: fd, file: os.NewFile(uintptr(fd), "epoll")}, nil
}

// sleep waits for events until the deadline, or for ever if that is zero. It
// leaves the poller in bed, unless they came at once.
func (p *poller) sleep(deadline time.Time) (events []unix.EpollEvent) {
	b := &p.bed
	b.occupied = b.occupied || unix.EpollCtl(b.fd, unix.EPOLL_CTL_ADD, p.fd, &unix.EpollEvent{Events: unix.EPOLLIN}) == nil
	watched, err := b.file.SyscallConn()
	if err != nil || !b.occupied || b.file.SetReadDeadline(deadline) != nil {
		return p.block(trimAfter)
	}
	start := time.Now()
	_ = watched.Read(func(uintptr) bool { // It fails when the deadline passes.
		events = p.poll(0)
		return len(events) > 0
	})
	if time.Since(start) < linger {
		p.rise()
	}
	return events
}

// rise takes the poller out of bed.
func (p *poller) rise() {
	if b := &p.bed; b.occupied {
		b.occupied = unix.EpollCtl(b.fd, unix.EPOLL_CTL_DEL, p.fd, nil) != nil
		runtime.Gosched() // This thread was watching the network, and will now be busy: another must take over.
	}
}
