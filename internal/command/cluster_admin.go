package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// Membership is how commands change who is in a cluster. A change that is cut
// short either has no effect or is finished by the shard's leader.
type Membership interface {
	Describe() topology.Report
	NewShard(context.Context, topology.Founding) error
	AddMember(ctx context.Context, peerAddress string) error
	RemoveMember(ctx context.Context, id string) error
	Retire(context.Context) error
	Failover(context.Context) error
}

// changesCluster is for a command that waits for the shard, and so can hold no lock.
const changesCluster = Admin | NoScript | NoMulti | Stale

// clusterAdministration is what riffle cluster is made of.
var clusterAdministration = []Command{
	{
		Name: "REPORT", Summary: "Describe the member and its cluster, in JSON.",
		Arity: 2, Flags: Admin | Stale, Serve: inCluster(serveClusterReport),
	},
	{
		Name: "NEWSHARD", Syntax: "[NAME name] [SEED peer-address] [SLOTS first last]",
		Summary: "Make a blank node the first member of a shard, in the seed's cluster or a new one.",
		Arity:   -2, Flags: changesCluster, Serve: inCluster(serveNewShard),
	},
	{
		Name: "ADDMEMBER", Syntax: "peer-address", Summary: "Add a blank node to the leader's shard, and wait until it has caught up.",
		Arity: 3, Flags: changesCluster, Serve: inCluster(changeMember(Cluster.AddMember)),
	},
	{
		Name: "REMOVEMEMBER", Syntax: "node-id", Summary: "Take a member out of the leader's shard for good.",
		Arity: 3, Flags: changesCluster, Serve: inCluster(changeMember(Cluster.RemoveMember)),
	},
	{
		Name: "RETIRE", Summary: "Take the leader's shard, which must have no slots, out of the cluster.",
		Arity: 2, Flags: changesCluster, Serve: inCluster(serveRetire),
	},
	{
		Name: "FAILOVER", Syntax: "[FORCE|TAKEOVER]", Summary: "Make a follower the leader, losing nothing. TAKEOVER is refused.",
		Arity: -2, Flags: Admin | Stale, Serve: inCluster(serveClusterFailover),
	},
	{
		Name: "ADDSLOTS", Syntax: "slot [slot ...]", Summary: "Make a blank node a cluster of one. It must be given every slot.",
		Arity: -3, Flags: Admin | Stale, Serve: inCluster(addSlots(1)),
	},
	{
		Name: "ADDSLOTSRANGE", Syntax: "start end [start end ...]", Summary: "Do as CLUSTER ADDSLOTS does, with ranges.",
		Arity: -4, Flags: Admin | Stale, Serve: inCluster(addSlots(2)),
	},
}

var (
	errFailoverLeader = errors.New("ERR You should send CLUSTER FAILOVER to a replica")
	errTakeover       = errors.New("ERR TAKEOVER could lose acknowledged writes: only a majority of a shard can choose its leader")
	errNestedChange   = errors.New("ERR The cluster cannot be changed from a transaction or a script")
)

// administer leaves the event loop to run a change, which may take long. The
// context ends if the connection is killed.
func (s *Session) administer(w *resp.Writer, change func(context.Context) error) error {
	if s.nested {
		return errNestedChange
	}
	s.tx.Yield()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		for check := time.Tick(checkPeriod); !s.killed.Load(); {
			select {
			case <-check:
			case <-ctx.Done():
				return
			}
		}
		cancel()
	}()
	switch err := change(ctx); {
	case errors.Is(err, topology.ErrNotLeader):
		return fmt.Errorf("TRYAGAIN %w", err)
	case err != nil:
		return fmt.Errorf("ERR %w", err)
	}
	w.OK()
	return nil
}

func serveClusterReport(s *Session, _ resp.Args, w *resp.Writer) error {
	text, _ := json.Marshal(s.cluster.Describe()) // It holds nothing that could fail.
	w.Bulk(text)
	return nil
}

func serveNewShard(s *Session, args resp.Args, w *resp.Writer) error {
	var f topology.Founding
	for rest := args[2:]; len(rest) > 0; rest = rest[2:] {
		switch {
		case is(rest[0], "name") && len(rest) > 1:
			f.Name = string(rest[1])
		case is(rest[0], "seed") && len(rest) > 1:
			f.Seed = string(rest[1])
		case is(rest[0], "slots") && len(rest) > 2:
			r, err := parseSlotRange(rest[1], rest[2])
			if err != nil {
				return err
			}
			f.Slots, rest = []slot.Range{r}, rest[1:]
		default:
			return errSyntax
		}
	}
	return s.administer(w, func(ctx context.Context) error { return s.cluster.NewShard(ctx, f) })
}

func parseSlotRange(first, last []byte) (r slot.Range, err error) {
	var firstErr error
	r.First, firstErr = parseSlot(first, errSlotRange)
	r.Last, err = parseSlot(last, errSlotRange)
	if err = cmp.Or(firstErr, err); err == nil && r.First > r.Last {
		err = fmt.Errorf("ERR Start slot number %d is greater than end slot number %d", r.First, r.Last)
	}
	return r, err
}

// addSlots serves the usual way to make a cluster of one Redis. To accept fewer
// slots would let redis-cli --cluster create leave each node a cluster by itself.
func addSlots(argsPerRange int) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		if len(args)%argsPerRange != 0 {
			return errSyntax
		}
		var given slot.Set
		for bounds := range slices.Chunk(args[2:], argsPerRange) {
			r, err := parseSlotRange(bounds[0], bounds[argsPerRange-1])
			if err != nil {
				return err
			}
			given.Add(r)
		}
		if given.Len() < slot.Count {
			return errUse("create")
		}
		return s.administer(w, func(ctx context.Context) error {
			return s.cluster.NewShard(ctx, topology.Founding{Slots: []slot.Range{slot.All}})
		})
	}
}

func changeMember(change func(Cluster, context.Context, string) error) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		member := string(args[2])
		return s.administer(w, func(ctx context.Context) error { return change(s.cluster, ctx, member) })
	}
}

func serveRetire(s *Session, _ resp.Args, w *resp.Writer) error {
	return s.administer(w, s.cluster.Retire)
}

// serveClusterFailover takes FORCE to mean nothing more: without a leader, an election is under way already.
func serveClusterFailover(s *Session, args resp.Args, w *resp.Writer) error {
	switch {
	case len(args) == 3 && is(args[2], "takeover"):
		return errTakeover
	case len(args) > 3, len(args) == 3 && !is(args[2], "force"):
		return errSyntax
	case s.cluster.View().Leading:
		return errFailoverLeader
	}
	return s.administer(w, s.cluster.Failover)
}
