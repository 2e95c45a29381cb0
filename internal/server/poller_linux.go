package server

import (
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A poller is a level-triggered epoll instance that other goroutines can wake.
type poller struct {
	fd, bell int
	bed      bed
	events   [256]unix.EpollEvent
}

func newPoller() (_ *poller, err error) {
	p := new(poller)
	if p.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if p.bell, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		unix.Close(p.fd)
		return nil, os.NewSyscallError("eventfd", err)
	}
	if p.bed, err = newBed(); err == nil {
		err = p.change(p.bell, 0, unix.EPOLLIN)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// change replaces the events that fd is watched for. With none it is not watched.
func (p *poller) change(fd int, from, to uint32) error {
	op := unix.EPOLL_CTL_MOD
	switch {
	case from == to:
		return nil
	case from == 0:
		op = unix.EPOLL_CTL_ADD
	case to == 0:
		op = unix.EPOLL_CTL_DEL
	}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.fd, op, fd, &unix.EpollEvent{Events: to, Fd: int32(fd)}))
}

// poll waits for events without telling the Go scheduler, whose handing over of
// the thread would cost more than a request does. timeout must be short.
func (p *poller) poll(timeout time.Duration) []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd),
		uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), uintptr(timeout.Milliseconds()), 0, 0)
	if errno != 0 {
		return p.failed(errno)
	}
	return p.events[:n]
}

// block is like poll, but lets the scheduler have the processor.
func (p *poller) block(timeout time.Duration) []unix.EpollEvent {
	n, err := unix.EpollWait(p.fd, p.events[:], int(timeout.Milliseconds()))
	if err != nil {
		return p.failed(err)
	}
	return p.events[:n]
}

func (p *poller) failed(err error) []unix.EpollEvent {
	if err != unix.EINTR { //nolint:errorlint // A system call's errno is never wrapped.
		panic(fmt.Sprintf("server: epoll_wait: %v", err))
	}
	return nil
}

// Ringing fails only if the bell is already ringing, and silencing if it is not.

func (p *poller) ring()    { p.useBell(unix.SYS_WRITE) }
func (p *poller) silence() { p.useBell(unix.SYS_READ) }

// useBell never waits. It does not tell the Go scheduler, for the reason that a [bed] has.
func (p *poller) useBell(call uintptr) {
	count := uint64(1)
	_, _, _ = unix.RawSyscall(call, uintptr(p.bell), uintptr(unsafe.Pointer(&count)), unsafe.Sizeof(count))
}

func (p *poller) close() {
	p.bed.file.Close()
	unix.Close(p.bell)
	unix.Close(p.fd)
}
