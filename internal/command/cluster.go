package command

import (
	"errors"
	"strings"

	"github.com/riffledb/riffle/internal/resp"
)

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
	{Name: "CLUSTER", Summary: "Describe the cluster.", Arity: -2, Subcommands: clusterSubcommands()},
}

var (
	errNoCluster     = errors.New("ERR This instance has cluster support disabled")
	errClusterSelect = errors.New("ERR SELECT is not allowed in cluster mode")
	errClusterFollow = errors.New("ERR REPLICAOF not allowed in cluster mode.")
)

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

// adaptToCluster replaces the handlers of the commands that mean something else in a cluster.
func (t *Table) adaptToCluster() {
	handlers := map[string]serveFunc{
		"select":    serveClusterSelect,
		"move":      refusing(errors.New("ERR MOVE is not allowed in cluster mode")),
		"swapdb":    refusing(errors.New("ERR SWAPDB is not allowed in cluster mode")),
		"replicaof": refusing(errClusterFollow),
		"slaveof":   refusing(errClusterFollow),
		"failover":  refusing(errors.New("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.")),
	}
	for _, c := range t.declared {
		if serve := handlers[c.fullName]; serve != nil {
			c.Run, c.Serve = nil, serve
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

func clusterSubcommands() (subs []Command) {
	for flags, usages := range map[Flags]string{
		Stale:                    "COUNTKEYSINSLOT slot,GETKEYSINSLOT slot count",
		Loading | Stale:          "INFO,KEYSLOT key-name,LINKS,MYID,MYSHARDID,NODES,SHARDS,SLOTS,SLOT-STATS filter arg [arg ...]",
		Admin | Loading | Stale:  "COUNT-FAILURE-REPORTS node-id,REPLICAS node-id,SLAVES node-id",
		Admin | NoScript | Stale: "RESET [HARD|SOFT]",
		Admin | Stale: "ADDSLOTS slot [slot ...],ADDSLOTSRANGE start end [start end ...],BUMPEPOCH," +
			"DELSLOTS slot [slot ...],DELSLOTSRANGE start end [start end ...],FAILOVER [FORCE|TAKEOVER],FLUSHSLOTS," +
			"FORGET node-id,MEET ip port [bus-port],MIGRATION action arg [arg ...],REPLICATE node-id,SAVECONFIG," +
			"SET-CONFIG-EPOCH epoch,SETSLOT slot action [node-id],SYNCSLOTS action [arg ...]",
	} {
		for usage := range strings.SplitSeq(usages, ",") {
			subs = append(subs, refusedCommand("CLUSTER", usage, flags, errNoCluster))
		}
	}
	return subs
}
