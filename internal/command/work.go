package command

import "github.com/riffledb/riffle/internal/keyspace"

// Each of these is about a millisecond of work. A command that is about to do
// more hands its event loop on, so that other clients are served meanwhile.
const (
	longWork = 5000   // Elements that are added, removed or looked up.
	longRead = 30_000 // Elements that are read in their order.
)

func expectWork(tx *keyspace.Tx, elements int) {
	if elements > longWork {
		tx.Yield()
	}
}

func expectReads(tx *keyspace.Tx, elements int) {
	if elements > longRead {
		tx.Yield()
	}
}
