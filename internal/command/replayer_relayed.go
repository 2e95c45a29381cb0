package command

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/table"
)

// Timeless is the time of an effect that a primary has sent as a plain command.
// Nothing has expired by then, since the primary says when something does.
const Timeless object.Deadline = -1

// Accepts says why a primary's command cannot be applied, if that is known beforehand.
func (r *Replayer) Accepts(db int, args resp.Args) error {
	switch c, ok := r.table.Resolve(args); {
	case c == nil:
		return fmt.Errorf("Riffle has no command %.100q", args[0])
	case !ok || !c.reachesReplicas() || c.fullName == "migrate":
		return fmt.Errorf("%s with %d arguments has no place among a primary's writes", c.fullName, len(args)-1)
	}
	return r.checkDB(db)
}

func (c *Command) reachesReplicas() bool {
	return c.Is(Write|Propagates) || c.fullName == "script|load" || c.fullName == "script|flush"
}

func (r *Replayer) checkDB(db int) error {
	if !r.session.tx.HasDatabase(db) {
		return fmt.Errorf("there is data in database %d: set databases to %d or more", db, db+1)
	}
	return nil
}

// ApplyAll runs effects that have been decoded.
func (r *Replayer) ApplyAll(effects []keyspace.Effect) error {
	for window := range slices.Chunk(effects, table.BatchSize) {
		if err := r.applyAll(window); err != nil {
			return err
		}
	}
	return nil
}

// timeOf returns the time at which to run a Timeless request. Streams note when
// things happen, so theirs is the present, unless the key has expired by then.
func (r *Replayer) timeOf(q *request) object.Deadline {
	const longAgo = 1
	c, tx := q.command, r.session.tx
	if c.Categories&AtStream == 0 || len(c.Keys) == 0 {
		return longAgo
	}
	tx.SetNow(longAgo)
	now := object.Deadline(r.session.engine.options.Clock().UnixMilli())
	for k, end := c.Keys[0].span(q.args); k < end; k += c.Keys[0].Step {
		if key := tx.Peek(q.args[k]); key.Exists() && key.Deadline() != object.Never {
			now = min(now, key.Deadline())
		}
	}
	return now
}
