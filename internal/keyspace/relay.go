package keyspace

import (
	"strconv"

	"github.com/riffledb/riffle/internal/resp"
)

// A Relay passes changes on to replicas that speak Redis's protocol. They run
// commands by their own clocks, so an effect cannot be sent as it is logged.
type Relay interface {
	// Render gives [Tx.Relay] the commands that have the effect e on a replica.
	// cause names the command that e came of. That has just settled, and Render
	// may read what it left.
	Render(tx *Tx, cause []byte, e *Effect)
	// Append copies the commands of one transaction, before its keys are unlocked.
	// They must not leave before the log has reached mark.
	Append(r *Relayed, mark uint64)
}

// Relayed is the commands that stand for a transaction.
type Relayed struct {
	// Text is Count commands in RESP. They start in database FirstDB, and SELECT
	// their way to LastDB.
	Text            []byte
	Count           int
	FirstDB, LastDB int
}

// StartRelay sends later changes to r as well as to the log. It needs the turn and every shard.
func (tx *Tx) StartRelay(r Relay) {
	tx.hold(AllShards)
	tx.ks.relay.Store(&r)
}

// StopRelay needs no lock, so the relay may yet be given a transaction that was under way.
func (ks *Keyspace) StopRelay() { ks.relay.Store(nil) }

// Relaying reports whether [Tx.Relay] is of any use.
func (tx *Tx) Relaying() bool { return tx.ks.relay.Load() != nil }

// Relay sends replicas a command for the selected database, as part of the transaction.
func (tx *Tx) Relay(args ...[]byte) {
	if tx.Relaying() && tx.dbNum < tx.Databases() { // Not Arrivals, which no client sees.
		tx.effects.relayed.add(tx.dbNum, args)
	}
}

func (r *Relayed) add(db int, args [][]byte) {
	if r.Count++; r.Count == 1 {
		r.FirstDB = db
	} else if db != r.LastDB {
		r.Text = AppendSelect(r.Text, db)
	}
	r.Text, r.LastDB = resp.AppendRequest(r.Text, args...), db
}

// AppendSelect appends the command that selects a database.
func AppendSelect(b []byte, db int) []byte {
	var digits [20]byte
	return resp.AppendRequest(b, []byte("SELECT"), strconv.AppendInt(digits[:0], int64(db), 10))
}

// rollBack goes back to an earlier copy of r.
func (r *Relayed) rollBack(to Relayed) {
	to.Text = r.Text[:len(to.Text)]
	*r = to
}

// render relays the effects that were encoded from the given offset on. What
// that reads leaves no trace.
func (tx *Tx) render(cause []byte, from int) {
	relay := tx.ks.relay.Load()
	if relay == nil {
		return
	}
	stats, spared, untouched, muted := tx.stats, tx.sparesExpired, tx.leavesUntouched, tx.observation.muted
	tx.sparesExpired, tx.leavesUntouched, tx.observation.muted = true, true, true
	for e, rest := &tx.effects.rendered, tx.effects.encoded[from:]; len(rest) > 0; {
		rest, _ = e.Decode(rest) // It has only just been encoded.
		(*relay).Render(tx, cause, e)
		tx.Settle()
	}
	tx.stats, tx.sparesExpired, tx.leavesUntouched, tx.observation.muted = stats, spared, untouched, muted
}

// relayAsLogged relays the effect that was encoded at the given offset.
func (tx *Tx) relayAsLogged(at int) {
	if e := &tx.effects.rendered; tx.Relaying() {
		_, _ = e.Decode(tx.effects.encoded[at:]) // It has only just been encoded.
		tx.Relay(e.Args...)
	}
}

func (tx *Tx) flushRelayed(mark uint64) {
	r := &tx.effects.relayed
	if relay := tx.ks.relay.Load(); relay != nil {
		(*relay).Append(r, mark)
	}
	if r.rollBack(Relayed{}); cap(r.Text) > keptEffects {
		r.Text = nil
	}
}
