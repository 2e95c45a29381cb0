package command

import (
	"context"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// Mover is how commands move slots. A move goes on if its caller gives up.
type Mover interface {
	MoveSlots(ctx context.Context, r slot.Range, toShard string) error
	MoveProgress() topology.MoveProgress
}

var clusterMoves = []Command{
	{
		Name: "MOVESLOTS", Syntax: "first last shard-id", Summary: "Hand slots of the leader's shard to another, and wait until they have moved.",
		Arity: 5, Flags: changesCluster, Serve: inCluster(serveMoveSlots),
	},
	{
		Name: "MOVESTATUS", Summary: "Say how many keys the shard has moved, of how many.",
		Arity: 2, Flags: Admin | Stale, Serve: inCluster(serveMoveStatus),
	},
}

func serveMoveSlots(s *Session, args resp.Args, w *resp.Writer) error {
	r, err := parseSlotRange(args[2], args[3])
	if err != nil {
		return err
	}
	to := string(args[4])
	return s.administer(w, func(ctx context.Context) error { return s.cluster.MoveSlots(ctx, r, to) })
}

func serveMoveStatus(s *Session, _ resp.Args, w *resp.Writer) error {
	text := func(name, value string) {
		w.BulkString(name)
		w.BulkString(value)
	}
	switch p := s.cluster.MoveProgress(); {
	case p.Moving:
		w.Map(6)
		text("state", "moving")
		writeIntField(w, "first", int64(p.Slots.First))
		writeIntField(w, "last", int64(p.Slots.Last))
		text("to", p.To)
		writeIntField(w, "keys-done", int64(p.Done))
		writeIntField(w, "keys-total", int64(p.Total))
	case p.Failure != "":
		w.Map(2)
		text("state", "failed")
		text("cause", p.Failure)
	default:
		w.Map(1)
		text("state", "idle")
	}
	return nil
}
