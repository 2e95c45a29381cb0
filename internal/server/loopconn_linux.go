package server

// A loopConn is a connection that an event loop drives.
type loopConn struct {
	conn
	*socket
	secure   *secureSocket // Nil for plain text.
	watched  uint32        // The events that the poller reports for it.
	lastRead int           // How much it sent last time, as a guess at the next.
	lowWater int           // How much must arrive before the poller reports it, or 0.
	// flowing means that the socket took all that one turn sends, and more waits.
	// To add replies meanwhile would only grow the buffer.
	flowing bool
	// queued means that it is in ready, again or parked, and away that another
	// goroutine has it.
	queued, away     bool
	parked           bool
	readable, broken bool
	dropped          bool
}

// noteReceived follows a read, whose bytes have been added to the input.
func (c *loopConn) noteReceived(o outcome) {
	if c.readable, c.broken, c.lastRead = false, o.errno != 0, max(o.n, 0); o.n == 0 || c.broken {
		c.endInput()
	}
}

func (c *loopConn) close() {
	if c.secure != nil {
		_ = c.secure.tls.CloseWrite() // A courtesy, which the client may no longer be there for.
	}
	c.socket.close()
}
