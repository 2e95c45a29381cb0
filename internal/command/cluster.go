package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// A Cluster is how commands see the cluster that the server is a member of.
type Cluster interface {
	Membership
	Mover
	// View never returns nil. Whether the member leads, and which slots it serves,
	// change only under the turn and every shard, so a check made under a
	// command's locks holds until it unlocks. [Engine.Reroute] follows each change.
	View() *topology.View
	// Send has an [Agent] of a leader, perhaps this member, run an errand, and appends
	// the answer to dst once that is safe to show. If the errand writes, more is
	// done to make any failure one of [ErrNotRun].
	Send(ctx context.Context, to *topology.Member, errand, dst []byte, writes bool) ([]byte, error)
	// Spread sends a client's message to the members that may have listeners for it, once
	// the log has reached mark. It never waits.
	Spread(from *Session, kind pubsub.Kind, channel, text []byte, mark uint64)
	// Links describes the connections that carry those messages.
	Links() []Link
	// Copies returns a count of the followers that have synced the log up to mark,
	// or will have when that has committed. Its calls must not overlap.
	Copies(mark uint64) func() int
}

// A Link is a connection to another member.
type Link struct {
	Member  string
	Created time.Time
	// These are the bytes that wait to be sent, and the room for them.
	Queued, Allocated int
}

var clusterCommands = []Command{
	{
		Name: "ASKING", Summary: "Do nothing: a slot changes hands at one instant, so no client is told to ASK.",
		Arity: 1, Flags: Fast, Categories: AtConnection, Serve: inCluster(serveAsking),
	},
	{
		Name: "READONLY", Summary: "Let a follower answer the connection's reads, perhaps with stale data.",
		Arity: 1, Flags: Loading | Stale | Fast, Categories: AtConnection, Serve: inCluster(serveReadOnly),
	},
	{
		Name: "READWRITE", Summary: "Undo READONLY.",
		Arity: 1, Flags: Loading | Stale | Fast, Categories: AtConnection, Serve: inCluster(serveReadWrite),
	},
	{Name: "CLUSTER", Summary: "Describe or change the cluster.", Arity: -2, Subcommands: slices.Concat(clusterQueries, clusterAdministration, clusterMoves, clusterChanges())},
	clusterScanCommand,
	sentinelCommand,
}

const aboutCluster = Loading | Stale

var clusterQueries = []Command{
	{Name: "SLOTS", Summary: "Map ranges of slots to members.", Arity: 2, Flags: aboutCluster, Serve: viewing(describeSlots)},
	{Name: "SHARDS", Summary: "Describe each shard's slots and members.", Arity: 2, Flags: aboutCluster, Serve: viewing(describeShards)},
	{Name: "NODES", Summary: "Describe each member in a line of text.", Arity: 2, Flags: aboutCluster, Serve: viewing(describeNodes)},
	{Name: "INFO", Summary: "Say whether every slot has a leader.", Arity: 2, Flags: aboutCluster, Serve: viewing(describeState)},
	{Name: "MYID", Summary: "Return the member's ID.", Arity: 2, Flags: aboutCluster, Serve: viewing(describeSelf)},
	{Name: "MYSHARDID", Summary: "Return the ID of the member's shard.", Arity: 2, Flags: aboutCluster, Serve: viewing(describeHome)},
	{Name: "LINKS", Summary: "Describe the connections that carry published messages.", Arity: 2, Flags: aboutCluster, Serve: inCluster(serveLinks)},
	{Name: "KEYSLOT", Syntax: "key-name", Summary: "Return the slot of a key.", Arity: 3, Flags: aboutCluster, Serve: inCluster(serveKeySlot)},
	{
		Name: "REPLICAS", Syntax: "node-id", Summary: "Describe the followers of a leader.",
		Arity: 3, Flags: Admin | aboutCluster, Serve: viewing(describeReplicas),
	},
	{
		Name: "SLAVES", Syntax: "node-id", Summary: "Do as CLUSTER REPLICAS does.",
		Arity: 3, Flags: Admin | aboutCluster, Serve: viewing(describeReplicas),
	},
	{
		Name: "COUNT-FAILURE-REPORTS", Syntax: "node-id", Summary: "Return 1 if this member cannot reach the other, and otherwise 0.",
		Arity: 3, Flags: Admin | aboutCluster, Serve: viewing(countFailureReports),
	},
	{
		Name: "COUNTKEYSINSLOT", Syntax: "slot", Summary: "Count the member's keys in a slot.",
		Arity: 3, Flags: Stale | Stepwise, Serve: inCluster(serveCountKeysInSlot),
	},
	{
		Name: "GETKEYSINSLOT", Syntax: "slot count", Summary: "Return some of the member's keys in a slot.",
		Arity: 4, Flags: Stale | Stepwise, Serve: inCluster(serveGetKeysInSlot),
	},
	{
		Name: "SLOT-STATS", Syntax: "SLOTSRANGE first last|ORDERBY KEY-COUNT [LIMIT count] [ASC|DESC]", Summary: "Count the keys in each of the member's slots.",
		Arity: -4, Flags: aboutCluster | Stepwise, Serve: inCluster(serveSlotStats),
	},
}

// clusterChanges are the subcommands by which Redis's cluster is changed by hand.
func clusterChanges() (subs []Command) {
	for _, change := range []struct{ usage, verb string }{
		{"SET-CONFIG-EPOCH epoch", "create"}, {"SAVECONFIG", "create"},
		{"MEET ip port [bus-port]", "add"}, {"REPLICATE node-id", "add"},
		{"FORGET node-id", "remove"}, {"RESET [HARD|SOFT]", "remove"}, {"FLUSHSLOTS", "remove"},
		{"DELSLOTS slot [slot ...]", "rebalance"}, {"DELSLOTSRANGE start end [start end ...]", "rebalance"},
		{"SETSLOT slot action [node-id]", "rebalance"}, {"MIGRATION action arg [arg ...]", "rebalance"},
		{"SYNCSLOTS action [arg ...]", "rebalance"}, {"BUMPEPOCH", "rebalance"},
	} {
		c := refusedCommand("CLUSTER", change.usage, Admin|Stale, errUse(change.verb))
		if c.Serve = inCluster(c.Serve); c.Name == "RESET" {
			c.Flags |= NoScript
		}
		subs = append(subs, c)
	}
	return subs
}

var (
	errNoCluster     = errors.New("ERR This instance has cluster support disabled")
	errClusterSelect = errors.New("ERR SELECT is not allowed in cluster mode")
	errClusterFollow = errors.New("ERR REPLICAOF not allowed in cluster mode.")
)

func errUse(verb string) error {
	return fmt.Errorf("ERR Riffle's cluster is not changed this way; use `riffle cluster %s`", verb)
}

// inCluster returns a handler that fails on a single server.
func inCluster(serve serveFunc) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		if s.cluster == nil {
			return errNoCluster
		}
		s.routing.aware = true
		return serve(s, args, w)
	}
}

func viewing(describe func(*topology.View, resp.Args, *resp.Writer) error) serveFunc {
	return inCluster(func(s *Session, args resp.Args, w *resp.Writer) error { return describe(s.cluster.View(), args, w) })
}

// adaptToCluster changes the commands that mean something else in a cluster.
func (t *Table) adaptToCluster() {
	replaced := map[string]serveFunc{
		"select": serveClusterSelect, "role": serveClusterRole, "wait": serveClusterWait, "waitaof": serveClusterWaitAOF,
		"keypage":   serveClusterKeyPage,
		"replicaof": refusing(errClusterFollow), "slaveof": refusing(errClusterFollow),
		"move":     refusing(errors.New("ERR MOVE is not allowed in cluster mode")),
		"swapdb":   refusing(errors.New("ERR SWAPDB is not allowed in cluster mode")),
		"failover": refusing(errors.New("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.")),
	}
	scattered := map[string]serveFunc{
		"mget": scatterList, "mhget": scatterMHGet, "keypage": scatterKeyPage, "delmatch": scatterDelMatch,
		"exists": scatterSum, "touch": scatterSum, "del": scatterSum, "unlink": scatterSum,
	}
	for _, c := range t.declared {
		if serve := replaced[c.fullName]; serve != nil {
			c.Run, c.Serve = nil, serve
		}
		if serve := scattered[c.fullName]; serve != nil {
			twin := *c
			twin.Run, twin.Serve, twin.Flags = nil, serve, c.Flags&^(Fast|Brief)
			c.scattered = &twin
		}
	}
}

func refusing(cause error) serveFunc {
	return func(*Session, resp.Args, *resp.Writer) error { return cause }
}

func serveClusterSelect(s *Session, args resp.Args, w *resp.Writer) error {
	if db, err := parseInt(args[1]); err == nil && db != 0 {
		return errClusterSelect
	}
	return serveSelect(s, args, w)
}

func serveAsking(_ *Session, _ resp.Args, w *resp.Writer) error {
	w.OK()
	return nil
}

func serveReadOnly(s *Session, _ resp.Args, w *resp.Writer) error {
	s.modes |= readsStale
	w.OK()
	return nil
}

func serveReadWrite(s *Session, _ resp.Args, w *resp.Writer) error {
	s.modes &^= readsStale
	w.OK()
	return nil
}
