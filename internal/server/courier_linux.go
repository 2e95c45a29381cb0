package server

// A courier reads from or writes to many connections at once: through a ring if
// it has one, and otherwise with a system call for each.
type courier struct {
	ring      *ring
	transfers []transfer
}

type transfer struct {
	*loopConn
	buffer []byte
	outcome
}

// worthRinging is the fewest transfers that are quicker through a ring.
const worthRinging = 4

func (cr *courier) add(c *loopConn, buffer []byte) {
	cr.transfers = append(cr.transfers, transfer{loopConn: c, buffer: buffer})
}

// move makes the transfers that were added, and then tells done of each.
func (cr *courier) move(d direction, done func(*loopConn, outcome)) {
	for rest, n := cr.transfers, 0; len(rest) > 0; rest = rest[n:] {
		if n = 0; cr.ring != nil && len(rest) >= worthRinging {
			n = cr.ring.move(d, rest)
		}
		if n == 0 {
			rest[0].outcome, n = rest[0].move(d, rest[0].buffer), 1
		}
	}
	for _, t := range cr.transfers {
		done(t.loopConn, t.outcome)
	}
	clear(cr.transfers)
	cr.transfers = cr.transfers[:0]
}

func (cr *courier) close() {
	if cr.ring != nil {
		cr.ring.close()
	}
}
