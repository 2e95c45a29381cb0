package command

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// In a cluster of one shard every member also passes for a Sentinel, which
// watches that shard under the cluster's name.
var sentinelCommand = Command{
	Name: "SENTINEL", Summary: "Find the leader of a cluster of one shard, as Sentinel's clients do.", Arity: -2,
	Subcommands: []Command{
		sentinelQuery("GET-MASTER-ADDR-BY-NAME", "name", "Return the leader's host and port.", sentinelAddress),
		sentinelQuery("MASTERS", "", "Describe the leader, in an array.", sentinelMasters),
		sentinelQuery("MASTER", "name", "Describe the leader.", sentinelMaster),
		sentinelQuery("REPLICAS", "name", "Describe the followers.", sentinelReplicas),
		sentinelQuery("SLAVES", "name", "Do as SENTINEL REPLICAS does.", sentinelReplicas),
		sentinelQuery("SENTINELS", "name", "Describe the other members, as Sentinels.", sentinelPeers),
		sentinelQuery("CKQUORUM", "name", "Check that a majority of the members can be reached.", sentinelQuorum),
		sentinelQuery("MYID", "", "Return the member's ID.", func(sh watchedShard, w *resp.Writer) error {
			w.BulkString(sh.Self.ID)
			return nil
		}),
		refusedCommand("SENTINEL", "FAILOVER name", Admin, errUse("failover")),
	},
}

var (
	errNoSuchMaster = errors.New("ERR No such master with that name")
	errDivided      = errors.New("ERR SENTINEL is answered only by the members of a cluster of one shard")
)

// A watchedShard is the only shard of a view.
type watchedShard struct {
	*topology.View
	leader    topology.Member
	followers []topology.Member
	// known is false if the client asked for another name.
	known bool
}

func sentinelQuery(name, syntax, summary string, describe func(watchedShard, *resp.Writer) error) Command {
	return Command{
		Name: name, Syntax: syntax, Summary: summary, Arity: 2 + min(len(syntax), 1), Flags: Admin | NoScript | Stale | Loading,
		needsLeader: name == "GET-MASTER-ADDR-BY-NAME",
		Serve: func(s *Session, args resp.Args, w *resp.Writer) error {
			if s.cluster == nil {
				return errNoCluster
			}
			v := s.cluster.View()
			if !v.Undivided() {
				return errDivided
			}
			nodes := v.PrimaryFirst(v.Home)
			sh := watchedShard{v, nodes[0], nodes[1:], len(args) == 2 || string(args[2]) == v.Name}
			if !sh.known && name != "GET-MASTER-ADDR-BY-NAME" {
				return errNoSuchMaster
			}
			return describe(sh, w)
		},
	}
}

func sentinelAddress(sh watchedShard, w *resp.Writer) error {
	if !sh.known {
		w.NullArray()
		return nil
	}
	w.Array(2)
	w.BulkString(sh.leader.Host)
	w.BulkInt(int64(sh.leader.Port))
	return nil
}

func sentinelMasters(sh watchedShard, w *resp.Writer) error {
	w.Array(1)
	return sentinelMaster(sh, w)
}

func sentinelMaster(sh watchedShard, w *resp.Writer) error {
	others := strconv.Itoa(len(sh.followers))
	writeInstance(w, sh.Name, sh.leader, either(sh.led(), "master", "s_down,o_down,master"),
		"role-reported", "master", "config-epoch", fmt.Sprint(sh.Sightings[sh.leader.ID].Term),
		"num-slaves", others, "num-other-sentinels", others, "quorum", strconv.Itoa(sh.quorum()))
	return nil
}

func sentinelReplicas(sh watchedShard, w *resp.Writer) error {
	w.Array(len(sh.followers))
	for _, m := range sh.followers {
		writeInstance(w, addressOf(m), m, sh.flags(m, "slave"),
			"role-reported", "slave", "master-link-status", either(sh.led() && sh.Reaches(m.ID), "ok", "err"),
			"master-host", sh.leader.Host, "master-port", strconv.Itoa(sh.leader.Port),
			"slave-repl-offset", fmt.Sprint(sh.Sightings[m.ID].Applied))
	}
	return nil
}

func sentinelPeers(sh watchedShard, w *resp.Writer) error {
	others := slices.DeleteFunc(slices.Clone(sh.Home.Members), func(m topology.Member) bool { return m.ID == sh.Self.ID })
	w.Array(len(others))
	for _, m := range others {
		writeInstance(w, m.ID, m, sh.flags(m, "sentinel"))
	}
	return nil
}

func sentinelQuorum(sh watchedShard, w *resp.Writer) error {
	usable := 0
	for _, m := range sh.Home.Members {
		if sh.Reaches(m.ID) {
			usable++
		}
	}
	if usable < sh.quorum() {
		return fmt.Errorf("NOQUORUM %d usable Sentinels. An election needs %d", usable, sh.quorum())
	}
	w.Status(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", usable))
	return nil
}

func (sh watchedShard) led() bool   { return sh.Primary(sh.Home) != nil }
func (sh watchedShard) quorum() int { return len(sh.Home.Members)/2 + 1 }

func (sh watchedShard) flags(m topology.Member, role string) string {
	return either(sh.Reaches(m.ID), role, "s_down,"+role+",disconnected")
}

func addressOf(m topology.Member) string { return m.Host + ":" + strconv.Itoa(m.Port) }

func writeInstance(w *resp.Writer, name string, m topology.Member, flags string, more ...string) {
	fields := append([]string{"name", name, "ip", m.Host, "port", strconv.Itoa(m.Port), "runid", m.ID, "flags", flags}, more...)
	w.Map(len(fields) / 2)
	for _, text := range fields {
		w.BulkString(text)
	}
}

// A herald publishes Sentinel's events to this member's subscribers.
type herald struct {
	publisher publisher
	// leader is the last that was announced, or seen first.
	leader topology.Member
}

func (h *herald) announce(hub *pubsub.Hub[*Session], old, next *topology.View) {
	if h.publisher.hub = hub; !next.Undivided() {
		return
	}
	if leader := next.Primary(next.Home); leader != nil && leader.ID != h.leader.ID {
		former := h.leader
		if h.leader = *leader; former.ID != "" {
			h.tell("+switch-master", "%s %s %d %s %d", next.Name, former.Host, former.Port, leader.Host, leader.Port)
			h.tellOf("+slave", next, former)
		}
	}
	if h.leader.ID == "" || old.Home == nil {
		return
	}
	for _, m := range next.Home.Members {
		switch {
		case !slices.ContainsFunc(old.Home.Members, func(had topology.Member) bool { return had.ID == m.ID }):
			h.tellOf("+slave", next, m)
			h.tell("+sentinel", "sentinel %s %s %d @ %s %s %d", m.ID, m.Host, m.Port, next.Name, h.leader.Host, h.leader.Port)
		case old.Reaches(m.ID) != next.Reaches(m.ID):
			h.tellOf(either(next.Reaches(m.ID), "-sdown", "+sdown"), next, m)
		}
	}
}

func (h *herald) tellOf(event string, v *topology.View, m topology.Member) {
	if m.ID == h.leader.ID {
		h.tell(event, "master %s %s %d", v.Name, m.Host, m.Port)
	} else {
		h.tell(event, "slave %s %s %d @ %s %s %d", addressOf(m), m.Host, m.Port, v.Name, h.leader.Host, h.leader.Port)
	}
}

func (h *herald) tell(event, format string, args ...any) {
	h.publisher.send(message{pubsub.Channel, []byte(event), fmt.Appendf(nil, format, args...)}, 0)
}
