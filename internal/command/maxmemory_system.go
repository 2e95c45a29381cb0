package command

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

var errNoMemory = keyspace.ErrNoMemory

// unaffordable reports whether commands with these flags must be refused size more bytes.
func unaffordable(flags Flags, size int) bool { return !arena.Affords(size) && flags&DenyOOM != 0 }

// afford is for a handler that is about to write far more than its arguments
// hold. A replay stops only at what it could not survive.
func afford(tx *keyspace.Tx, size int) error {
	if arena.Affords(size) || tx.Replaying() && arena.Fits(size) {
		return nil
	}
	return errNoMemory
}

// guardCopies makes a command that builds one key from others, as COPY and
// ZUNIONSTORE do, first ask for the memory.
func (c *Command) guardCopies() {
	run := c.Run
	if run == nil || !c.Is(DenyOOM) || !slices.ContainsFunc(c.Keys, func(spec KeySpec) bool { return spec.Use&RO != 0 }) {
		return
	}
	c.Run = func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		if arena.Cramped() {
			if err := afford(tx, c.copySize(tx, args)); err != nil {
				return err
			}
		}
		return run(tx, args, w)
	}
}

// copySize allows for a result in a bulkier form than its sources.
func (c *Command) copySize(tx *keyspace.Tx, args resp.Args) (size int) {
	const samples, bulk = 64, 2
	for key, use := range c.KeysIn(args) {
		if r := tx.Peek(key); use&RO != 0 && r.Exists() {
			size += bulk * tx.Footprint(r, samples)
		}
	}
	return size
}
