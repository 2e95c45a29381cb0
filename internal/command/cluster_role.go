package command

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// In Redis's terms a shard's leader is a master, its followers are replicas,
// and an index of the Raft log is a replication offset.

var (
	errFollowerWait = errors.New("ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 " +
		"if a replica is configured to be writable (which is not the default) writes to replicas are just local and are not propagated.")
	errFollowerWaitAOF = errors.New("ERR WAITAOF cannot be used with replica instances. " +
		"Please also note that writes to replicas are just local and are not propagated.")
)

// follows reports whether the member is in a shard that it does not lead.
func follows(v *topology.View) bool { return v.Home != nil && len(v.Home.Members) > 0 && !v.Leading }

// followersOf returns the followers that a leader is in touch with.
func followersOf(v *topology.View) []topology.Member {
	if v.Home == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.Home.Members), func(m topology.Member) bool { return m.ID == v.Self.ID || !v.Reaches(m.ID) })
}

func serveClusterRole(s *Session, _ resp.Args, w *resp.Writer) error {
	v := s.cluster.View()
	offset := int64(v.Sightings[v.Self.ID].Applied)
	if follows(v) {
		leader := v.PrimaryFirst(v.Home)[0]
		w.Array(5)
		w.BulkString("slave")
		w.BulkString(leader.Host)
		w.Int(leader.Port)
		w.BulkString(either(v.Primary(v.Home) != nil, "connected", "connect"))
		w.Int64(offset)
		return nil
	}
	followers := followersOf(v)
	w.Array(3)
	w.BulkString("master")
	w.Int64(offset)
	w.Array(len(followers))
	for _, m := range followers {
		w.Array(3)
		w.BulkString(m.Host)
		w.BulkInt(int64(m.Port))
		w.BulkInt(int64(v.Sightings[m.ID].Applied))
	}
	return nil
}

func reportShard(v *topology.View, r *report) {
	offset := v.Sightings[v.Self.ID].Applied
	if r.field("role", either(follows(v), "slave", "master")); follows(v) {
		leader := v.PrimaryFirst(v.Home)[0]
		r.field("master_host", leader.Host)
		r.field("master_port", leader.Port)
		r.field("master_link_status", either(v.Primary(v.Home) != nil, "up", "down"))
		r.field("slave_repl_offset", offset)
		r.field("slave_read_only", 1)
		r.field("connected_slaves", 0)
	} else {
		followers := followersOf(v)
		r.field("connected_slaves", len(followers))
		for i, m := range followers {
			r.field(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%d,state=online,offset=%d", m.Host, m.Port, v.Sightings[m.ID].Applied))
		}
	}
	r.field("master_failover_state", "no-failover")
	r.field("master_repl_offset", offset)
}

// mode is the kind of server that clients are told this is.
func (s *Session) mode() string { return either(s.cluster != nil, "cluster", "standalone") }

func reportCluster(s *Session, r *report) {
	r.field("cluster_enabled", either(s.cluster != nil, "1", "0"))
}

func serveClusterWait(s *Session, args resp.Args, w *resp.Writer) error {
	if follows(s.cluster.View()) {
		return errFollowerWait
	}
	wanted, err := parseInt(args[1])
	if err != nil {
		return err
	}
	return s.awaitFollowers(int(wanted), args[2], w, (*resp.Writer).Int)
}

// serveClusterWaitAOF is WAIT, since a member counts only what it has synced.
func serveClusterWaitAOF(s *Session, args resp.Args, w *resp.Writer) error {
	if _, err := parseIntIn(args[1], 0, 1, nil); err != nil {
		return err
	}
	wanted, err := parseIntIn(args[2], 0, math.MaxInt, errNotPositive)
	if err != nil {
		return err
	}
	if follows(s.cluster.View()) {
		return errFollowerWaitAOF
	}
	return s.awaitFollowers(wanted, args[3], w, func(w *resp.Writer, followers int) {
		w.Array(2)
		w.Int(1)
		w.Int(followers)
	})
}

func (s *Session) awaitFollowers(wanted int, timeoutArg []byte, w *resp.Writer, reply func(*resp.Writer, int)) error {
	timeout, err := parseTimeoutMillis(s.tx, timeoutArg)
	if err != nil {
		return err
	}
	s.awaitSeen()
	cluster := s.cluster
	copies := cluster.Copies(s.awaited)
	n := copies()
	if reply(w, n); n >= wanted {
		return nil
	}
	return &wait{
		timeout: timeout, timedOut: func(w *resp.Writer) { reply(w, copies()) },
		until: func() bool { return copies() >= wanted || !cluster.View().Leading },
	}
}

// poll ends b, as if its time had run out, once done holds. It needs b.mu.
func (b *blockage) poll(done func() bool, delay time.Duration) {
	const longest = 50 * time.Millisecond
	b.nudge = time.AfterFunc(delay, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch {
		case b.ended.Load():
		case done():
			w := resp.Writer{RESP3: b.resp3}
			b.timedOut(&w)
			b.end(w.Buf, 0)
		default:
			b.poll(done, min(delay+delay/4, longest))
		}
	})
}
