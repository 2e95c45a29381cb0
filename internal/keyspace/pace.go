package keyspace

import "github.com/riffledb/riffle/internal/process"

// Long work is done in steps, each of which holds its shards only briefly.

// inline reports whether the transaction has locks that it must keep, as a
// MULTI block or a script has. Otherwise long work is done in steps.
func (tx *Tx) inline() bool { return tx.held != 0 || tx.roaming }

// step runs work with the given shards held. It may fail as Lock does.
func (tx *Tx) step(shards Shards, work func()) error {
	if tx.inline() {
		tx.hold(shards)
		work()
		return nil
	}
	if err := tx.lockCurrent(shards); err != nil {
		return err
	}
	work()
	tx.Unlock()
	return nil
}

// WithKey runs work with the shard of key held, for a command that has not
// declared the key. It may fail as Lock does.
func (tx *Tx) WithKey(key []byte, work func()) error {
	return tx.step(1<<tx.position(key).shard(), work)
}

// A pacer runs the steps of a long command, and makes way for others between them.
type pacer struct {
	tx   *Tx
	pace process.Pace
}

func (tx *Tx) newPacer() pacer { return pacer{tx, process.NewPace()} }

func (p *pacer) step(shards Shards, work func()) error {
	if p.pace.Due() {
		if p.tx.yield(); !p.tx.inline() {
			p.pace.Rest()
		}
	}
	return p.tx.step(shards, work)
}

// makeWay lets others have the shards for a moment. It fails as Lock does, or with [ErrSlotsLeft].
func (tx *Tx) makeWay() error {
	held, drops := tx.held, tx.ks.drops
	tx.Unlock()
	process.StandAside()
	err := tx.lockCurrent(held)
	if tx.readClock(); err == nil && tx.ks.drops != drops {
		return ErrSlotsLeft
	}
	return err
}
