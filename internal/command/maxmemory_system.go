package command

import (
	"errors"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
)

var (
	errNoMemory = resp.ErrNoMemory
	// ErrReplyMemory replaces a reply whose writer has starved.
	ErrReplyMemory = errors.New("OOM the command has run, but the system has no memory for its reply")
)

// fewArgs is how many arguments need no asking.
const fewArgs = 2048

// assuredPast returns the length of replies up to which none may be lost, if no
// command starts past limit. It leaves room for an error, and for what no handler writes.
func assuredPast(limit int) int {
	const room = 64 << 10
	return min(limit, math.MaxInt-room) + room
}

// unaffordable reports whether commands with these flags must be refused size more bytes.
func (s *Session) unaffordable(flags Flags, size int) bool {
	const logCopies = 3 // In the transaction, in the journal and for replicas.
	return (!arena.Affords(size) || !process.Affords(logCopies*size) && s.tx.Logging()) && flags&DenyOOM != 0
}

// affordsArgs reports whether there is memory for all that a command opens, watches,
// awaits or subscribes to. The parser has asked for what any argument costs.
func affordsArgs(r *request) bool {
	const perName = 512
	c, names := r.command, r.endKey-r.firstKey
	if c.Is(PubSub) {
		names = len(r.args)
	}
	return c.Categories&(AtString|AtKeyspace) != 0 || process.Affords(names*perName)
}

// keepsReply must precede removing what a command has just put in its reply.
func keepsReply(tx *keyspace.Tx, w *resp.Writer) error {
	if w.Starved && !tx.Replaying() {
		return errNoMemory
	}
	return nil
}

// AffordBuffers ends the session unless there is memory for its connection's
// buffers to take size more bytes, and for its MULTI block to go on growing.
func (s *Session) AffordBuffers(size int, w *resp.Writer) {
	const queuedCost = 192 // A larger queue, and EXEC's lookahead.
	if !process.Affords(size+s.multi.size+queuedCost*len(s.multi.queue)) && !s.closing {
		s.abandon(w, errNoMemory)
	}
}

// affordScratch is for a handler that is about to take size bytes of the Go heap.
func affordScratch(size int) error {
	if !process.Affords(size) {
		return errNoMemory
	}
	return nil
}

// affordElements is for a handler that is about to gather, sort or log so many elements.
func affordElements(n int) error {
	const perElement = 48 // A few words, in slices that grow by doubling.
	return affordScratch(n * perElement)
}

// afford is for a handler that is about to write far more than its arguments
// hold. A replay stops only at what it could not survive.
func afford(tx *keyspace.Tx, size int) error {
	if arena.Affords(size) || tx.Replaying() && arena.Fits(size) {
		return nil
	}
	return errNoMemory
}

// guardCopies makes a command that builds one value from others, as COPY and
// ZUNION do, first ask for the memory.
func (c *Command) guardCopies() {
	run := c.Run
	if run == nil || !c.Is(DenyOOM|Builds) || !slices.ContainsFunc(c.Keys, func(spec KeySpec) bool { return spec.Use&RO != 0 }) {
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
