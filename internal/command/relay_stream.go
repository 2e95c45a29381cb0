package command

import (
	"slices"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

// What a consumer is given depends on the clock, so replicas are told each
// delivery. The commands that do so are relayed by their handlers.

// relayDeliveries sends the state of entries that have just been delivered alike.
func relayDeliveries(tx *keyspace.Tx, g stream.Group, ids ...stream.ID) {
	if !tx.Relaying() || len(ids) == 0 {
		return
	}
	p := g.Pending(ids[0])
	args := append(make(resp.Args, 0, len(ids)+11), []byte("XCLAIM"), g.Stream().Key(), g.Name(), p.Owner().Name(), []byte("0"))
	for _, id := range ids {
		args = append(args, id.Append(nil))
	}
	var time, count [20]byte
	tx.Relay(append(args, []byte("TIME"), spellInt(&time, p.Delivery().Time),
		[]byte("RETRYCOUNT"), spellInt(&count, p.Delivery().Count), []byte("FORCE"), []byte("JUSTID"))...)
}

func relayAcknowledgement(tx *keyspace.Tx, g stream.Group, id stream.ID) {
	if tx.Relaying() {
		tx.Relay([]byte("XACK"), g.Stream().Key(), g.Name(), id.Append(nil))
	}
}

func relayProgress(tx *keyspace.Tx, g stream.Group) {
	if p := g.Progress(); tx.Relaying() {
		var read [20]byte
		tx.Relay([]byte("XGROUP"), []byte("SETID"), g.Stream().Key(), g.Name(), p.Last.Append(nil), []byte("ENTRIESREAD"), spellInt(&read, p.Read))
	}
}

func relayConsumer(tx *keyspace.Tx, g stream.Group, name []byte) {
	tx.Relay([]byte("XGROUP"), []byte("CREATECONSUMER"), g.Stream().Key(), g.Name(), name)
}

// relayXAdd is given an addition with its ID, or else a duplicate that was only counted.
func relayXAdd(tx *keyspace.Tx, args resp.Args) {
	if _, err := parseID(args[2]); err == nil {
		tx.Relay(args...)
	}
}

// relayXTrim is given an exact trim. Before 8.2, Redis knows no name for the usual policy.
func relayXTrim(tx *keyspace.Tx, args resp.Args) {
	if is(args[2], "keepref") {
		args = slices.Concat(args[:2], args[3:])
	}
	tx.Relay(args...)
}

// isUsualWindow reports whether an effect only says that a new stream has the
// window which it would have anyway. Before 8.6, Redis knows of none.
func isUsualWindow(cause []byte, args resp.Args) bool {
	const usual = "100"
	return len(args) == 6 && is(args[0], "xcfgset") && !is(cause, "xcfgset") && string(args[3]) == usual && string(args[5]) == usual
}
