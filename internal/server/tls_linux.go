package server

import (
	"crypto/tls"
	"errors"
	"io"

	"golang.org/x/sys/unix"
)

// A secureSocket lets an event loop drive crypto/tls, which expects to block.
// Once the handshake is over it never has to: a read that fails with a
// temporary error may be tried again, and writes can be kept until there is room.
type secureSocket struct {
	socket *socket
	tls    *tls.Conn
	// allowance is how much more may be read from the socket in this turn.
	allowance int
	// backlog is ciphertext that the socket has not taken. Once it has, so many
	// bytes of replies as sealed says have been sent.
	backlog []byte
	sealed  int
}

var errBacklog = errors.New("the client asks for new TLS keys but does not read them")

// receive decrypts all that it reads, since the poller cannot see what crypto/tls
// holds back. It returns what [socket.read] does.
func (s *secureSocket) receive(c *conn) (total int, errno unix.Errno) {
	for s.allowance = maxRead; ; {
		n, err := s.tls.Read(c.room())
		c.received(n)
		total += n
		switch {
		case err == nil:
		case errors.Is(err, unix.EAGAIN):
			return orNothing(total), 0
		case errors.Is(err, io.EOF):
			return 0, 0
		default:
			return -1, unix.EPROTO
		}
	}
}

// send is like [socket.write]. The next call's replies must start with those it left.
func (s *secureSocket) send(replies []byte) (n int, errno unix.Errno) {
	if len(s.backlog) > 0 {
		if n, errno = s.socket.write(s.backlog); n < len(s.backlog) {
			s.backlog = s.backlog[max(n, 0):]
			return -1, errno
		}
		s.backlog = nil
	}
	if s.sealed == 0 {
		var err error
		if s.sealed, err = s.tls.Write(replies[:min(len(replies), burst)]); err != nil {
			return -1, unix.EPIPE
		}
	}
	if len(s.backlog) > 0 {
		return -1, 0
	}
	n, s.sealed = s.sealed, 0
	return n, 0
}

func orNothing(n int) int {
	if n == 0 {
		return -1
	}
	return n
}

// Read gives crypto/tls ciphertext.
func (s *secureSocket) Read(b []byte) (int, error) {
	if s.allowance <= 0 {
		return 0, unix.EAGAIN
	}
	n, errno := s.socket.read(b)
	if s.allowance -= n; n < len(b) {
		s.allowance = 0 // The socket is empty; asking again would cost a system call.
	}
	switch {
	case errno != 0:
		return 0, errno
	case n < 0:
		return 0, unix.EAGAIN
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// Write takes ciphertext from crypto/tls.
func (s *secureSocket) Write(b []byte) (int, error) {
	rest := b
	if len(s.backlog) == 0 {
		n, errno := s.socket.write(b)
		if errno != 0 {
			return 0, errno
		}
		rest = b[max(n, 0):]
	}
	if s.backlog = append(s.backlog, rest...); len(s.backlog) > 2*burst {
		return 0, errBacklog
	}
	return len(b), nil
}
