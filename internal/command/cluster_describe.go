package command

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

var errNotPrimary = errors.New("ERR The specified node is not a master")

// A listing is a shard in Redis's terms: a primary, its replicas and its slots.
type listing struct {
	*topology.Shard
	// nodes starts with the primary.
	nodes []topology.Member
	slots []slot.Range
}

// listShards describes the shards. A member that has none is listed as one of its own.
func listShards(v *topology.View) (shards []listing) {
	slots := v.SlotsByShard()
	for i := range v.Shards {
		if shard := &v.Shards[i]; !shard.Retired && len(shard.Members) > 0 {
			shards = append(shards, listing{shard, v.PrimaryFirst(shard), slots[i]})
		}
	}
	if _, ok := findNode(shards, v.Self.ID); !ok {
		shards = append(shards, listing{Shard: &topology.Shard{ID: v.Self.ID}, nodes: []topology.Member{v.Self}})
	}
	return shards
}

// findNode returns the shard of a member.
func findNode(shards []listing, id string) (listing, bool) {
	for _, shard := range shards {
		for _, node := range shard.nodes {
			if node.ID == id {
				return shard, true
			}
		}
	}
	return listing{}, false
}

func findNamedNode(v *topology.View, id []byte) (listing, error) {
	shard, ok := findNode(listShards(v), string(id))
	if !ok {
		return shard, fmt.Errorf("ERR Unknown node %s", quotableWhole(id))
	}
	return shard, nil
}

func (l listing) epoch() (latest uint64) {
	for _, claim := range l.Claims {
		latest = max(latest, claim.Epoch)
	}
	return latest
}

func (l listing) slotCount() (n int) {
	for _, r := range l.slots {
		n += r.Len()
	}
	return n
}

func describeSlots(v *topology.View, _ resp.Args, w *resp.Writer) error {
	type entry struct {
		last  slot.Slot
		nodes []topology.Member
	}
	entries := map[slot.Slot]entry{}
	for _, shard := range listShards(v) {
		nodes := shard.nodes[:1:1]
		for _, node := range shard.nodes[1:] {
			if v.Reaches(node.ID) {
				nodes = append(nodes, node)
			}
		}
		for _, r := range shard.slots {
			entries[r.First] = entry{r.Last, nodes}
		}
	}
	w.Array(len(entries))
	for _, first := range slices.Sorted(maps.Keys(entries)) {
		e := entries[first]
		w.Array(2 + len(e.nodes))
		w.Int(int(first))
		w.Int(int(e.last))
		for _, node := range e.nodes {
			w.Array(4)
			w.BulkString(node.Host)
			w.Int(node.Port)
			w.BulkString(node.ID)
			w.Map(0)
		}
	}
	return nil
}

func describeShards(v *topology.View, _ resp.Args, w *resp.Writer) error {
	shards := listShards(v)
	w.Array(len(shards))
	for _, shard := range shards {
		w.Map(2)
		w.BulkString("slots")
		w.Array(2 * len(shard.slots))
		for _, r := range shard.slots {
			w.Int(int(r.First))
			w.Int(int(r.Last))
		}
		w.BulkString("nodes")
		w.Array(len(shard.nodes))
		for i, node := range shard.nodes {
			w.Map(7)
			writeTextField(w, "id", node.ID)
			writeIntField(w, "port", int64(node.Port))
			writeTextField(w, "ip", node.Host)
			writeTextField(w, "endpoint", node.Host)
			writeTextField(w, "role", either(i == 0, "master", "replica"))
			writeIntField(w, "replication-offset", int64(v.Sightings[node.ID].Applied))
			writeTextField(w, "health", either(v.Reaches(node.ID), "online", "fail"))
		}
	}
	return nil
}

func describeNodes(v *topology.View, _ resp.Args, w *resp.Writer) error {
	var text strings.Builder
	for _, shard := range listShards(v) {
		for i := range shard.nodes {
			text.WriteString(shard.line(v, i) + "\n")
		}
	}
	w.Verbatim(text.String())
	return nil
}

// line describes one of the shard's nodes as CLUSTER NODES does.
func (l listing) line(v *topology.View, i int) string {
	node := l.nodes[i]
	_, peerPort, _ := net.SplitHostPort(node.Peer) // It was checked when the member joined.
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s:%d@%s %s%s%s %s 0 0 %d %s", node.ID, node.Host, node.Port, peerPort,
		either(node.ID == v.Self.ID, "myself,", ""), either(i == 0, "master", "slave"), either(v.Reaches(node.ID), "", ",fail"),
		either(i == 0, "-", l.nodes[0].ID), l.epoch(), either(v.Reaches(node.ID), "connected", "disconnected"))
	if i > 0 {
		return text.String()
	}
	for _, r := range l.slots {
		if fmt.Fprintf(&text, " %d", r.First); r.Last > r.First {
			fmt.Fprintf(&text, "-%d", r.Last)
		}
	}
	return text.String()
}

func describeReplicas(v *topology.View, args resp.Args, w *resp.Writer) error {
	shard, err := findNamedNode(v, args[2])
	if err != nil {
		return err
	}
	if shard.nodes[0].ID != string(args[2]) {
		return errNotPrimary
	}
	w.Array(len(shard.nodes) - 1)
	for i := 1; i < len(shard.nodes); i++ {
		w.BulkString(shard.line(v, i))
	}
	return nil
}

// countFailureReports counts this member's own, since members pass on none.
func countFailureReports(v *topology.View, args resp.Args, w *resp.Writer) error {
	_, err := findNamedNode(v, args[2])
	w.Flag(!v.Reaches(string(args[2])))
	return err
}

func describeState(v *topology.View, _ resp.Args, w *resp.Writer) error {
	var assigned, led, nodes, size int
	var epoch uint64
	shards := listShards(v)
	for _, shard := range shards {
		if assigned += shard.slotCount(); v.Primary(shard.Shard) != nil {
			led += shard.slotCount()
		}
		nodes, size, epoch = nodes+len(shard.nodes), size+min(len(shard.slots), 1), max(epoch, shard.epoch())
	}
	home, _ := findNode(shards, v.Self.ID)
	var r report
	r.field("cluster_state", either(led == slot.Count, "ok", "fail"))
	r.field("cluster_slots_assigned", assigned)
	r.field("cluster_slots_ok", led)
	r.field("cluster_slots_pfail", 0) // A shard has a leader or it has not.
	r.field("cluster_slots_fail", assigned-led)
	r.field("cluster_known_nodes", nodes)
	r.field("cluster_size", size)
	r.field("cluster_current_epoch", epoch)
	r.field("cluster_my_epoch", home.epoch())
	w.Verbatim(r.String())
	return nil
}

func describeSelf(v *topology.View, _ resp.Args, w *resp.Writer) error {
	w.BulkString(v.Self.ID)
	return nil
}

func describeHome(v *topology.View, _ resp.Args, w *resp.Writer) error {
	home, _ := findNode(listShards(v), v.Self.ID)
	w.BulkString(home.ID)
	return nil
}

func serveLinks(s *Session, _ resp.Args, w *resp.Writer) error {
	links := s.cluster.Links()
	w.Array(len(links))
	for _, link := range links {
		w.Map(6)
		writeTextField(w, "direction", "to")
		writeTextField(w, "node", link.Member)
		writeIntField(w, "create-time", link.Created.UnixMilli())
		writeTextField(w, "events", either(link.Queued > 0, "rw", "r"))
		writeIntField(w, "send-buffer-allocated", int64(link.Allocated))
		writeIntField(w, "send-buffer-used", int64(link.Queued))
	}
	return nil
}
