package server

import "golang.org/x/sys/unix"

// A loopConn is a connection that an event loop drives.
type loopConn struct {
	conn
	*socket
	secure  *secureSocket // Nil for plain text.
	watched uint32        // The events that the poller reports for it.
	// queued means that it is in ready, again or parked, and away that another
	// goroutine has it.
	queued, away     bool
	parked           bool
	readable, broken bool
	dropped          bool
}

// receive adds to the input, and returns what [socket.read] does.
func (c *loopConn) receive() (int, unix.Errno) {
	if c.secure != nil {
		return c.secure.receive(&c.conn)
	}
	n, errno := c.read(c.room())
	if n > 0 {
		c.received(n)
	}
	return n, errno
}

func (c *loopConn) send(replies []byte) (int, unix.Errno) {
	if c.secure != nil {
		return c.secure.send(replies)
	}
	return c.write(replies)
}

func (c *loopConn) close() {
	if c.secure != nil {
		_ = c.secure.tls.CloseWrite() // A courtesy, which the client may no longer be there for.
	}
	c.socket.close()
}
