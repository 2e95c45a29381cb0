package server

import (
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A socket is a non-blocking descriptor that the Go runtime does not manage.
type socket struct {
	fd int
	// mu keeps hangup from reaching a descriptor that has been closed and reused.
	mu     sync.Mutex
	closed bool
}

// socketOf returns a second descriptor for nc.
func socketOf(nc net.Conn) (*socket, error) {
	raw, err := nc.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil, err
	}
	s := new(socket)
	if closed := raw.Control(func(fd uintptr) { s.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); closed != nil {
		return nil, closed
	}
	return s, os.NewSyscallError("fcntl", err)
}

// A direction is receiving or sending, as a system call and as an operation of a ring.
type direction struct {
	call      uintptr
	operation uint8
	flags     uint32
}

// recvfrom and sendto skip the file layer that read and write go through.
var (
	inward  = direction{unix.SYS_RECVFROM, ringReceive, 0}
	outward = direction{unix.SYS_SENDTO, ringSend, unix.MSG_NOSIGNAL}
)

// An outcome is the number of bytes that could be moved at once, or -1 if that
// was nothing. It has an errno only if the connection is broken.
type outcome struct {
	n     int
	errno unix.Errno
}

func outcomeOf(n int, errno unix.Errno) outcome {
	switch errno {
	case 0:
		return outcome{n, 0}
	case unix.EAGAIN, unix.EINTR:
		return outcome{-1, 0}
	}
	return outcome{-1, errno}
}

func (s *socket) move(d direction, b []byte) outcome {
	n, _, errno := unix.RawSyscall6(d.call, uintptr(s.fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), uintptr(d.flags), 0, 0)
	return outcomeOf(int(n), errno)
}

// hangup makes reads and writes fail, which wakes the loop to close the socket.
func (s *socket) hangup() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		_ = unix.Shutdown(s.fd, unix.SHUT_RDWR) // It fails only if the peer has hung up first.
	}
}

func (s *socket) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	unix.Close(s.fd)
}
