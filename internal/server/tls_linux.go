package server

import (
	"cmp"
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
// holds back.
func (s *secureSocket) receive(c *conn) outcome {
	total := 0
	for s.allowance = maxRead; ; {
		n, err := s.tls.Read(c.room())
		c.received(n)
		total += n
		switch {
		case err == nil:
		case errors.Is(err, unix.EAGAIN):
			return outcome{cmp.Or(total, -1), 0}
		case errors.Is(err, io.EOF):
			return outcome{}
		default:
			return outcome{-1, unix.EPROTO}
		}
	}
}

// send sends what it can. The next call's replies must start with those it left.
func (s *secureSocket) send(replies []byte) outcome {
	if len(s.backlog) > 0 {
		if o := s.socket.move(outward, s.backlog); o.n < len(s.backlog) {
			s.backlog = s.backlog[max(o.n, 0):]
			return outcome{-1, o.errno}
		}
		s.backlog = nil
	}
	if s.sealed == 0 {
		var err error
		if s.sealed, err = s.tls.Write(replies[:min(len(replies), burst)]); err != nil {
			return outcome{-1, unix.EPIPE}
		}
	}
	if len(s.backlog) > 0 {
		return outcome{-1, 0}
	}
	sent := outcome{n: s.sealed}
	s.sealed = 0
	return sent
}

// Read gives crypto/tls ciphertext.
func (s *secureSocket) Read(b []byte) (int, error) {
	if s.allowance <= 0 {
		return 0, unix.EAGAIN
	}
	o := s.socket.move(inward, b)
	if s.allowance -= o.n; o.n < len(b) {
		s.allowance = 0 // The socket is empty; asking again would cost a system call.
	}
	switch {
	case o.errno != 0:
		return 0, o.errno
	case o.n < 0:
		return 0, unix.EAGAIN
	case o.n == 0:
		return 0, io.EOF
	}
	return o.n, nil
}

// Write takes ciphertext from crypto/tls.
func (s *secureSocket) Write(b []byte) (int, error) {
	rest := b
	if len(s.backlog) == 0 {
		o := s.socket.move(outward, b)
		if o.errno != 0 {
			return 0, o.errno
		}
		rest = b[max(o.n, 0):]
	}
	if s.backlog = append(s.backlog, rest...); len(s.backlog) > 2*burst {
		return 0, errBacklog
	}
	return len(b), nil
}
