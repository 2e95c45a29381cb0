package replica

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/resp"
)

var linkStateNames = [...]string{
	down: "connect", connecting: "connecting", downloading: "sync", loading: "sync", connected: "connected", halted: "connect",
}

var stageNames = [...]string{awaitingInstant: "wait_bgsave", capturing: "wait_bgsave", receivingFile: "send_bulk", online: "online"}

// WriteRole implements [command.Replication].
func (h *Host) WriteRole(w *resp.Writer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.link; l != nil {
		w.Array(5)
		w.BulkString("slave")
		w.BulkString(l.primary.host)
		w.Int(l.primary.port)
		if w.BulkString(linkStateNames[l.state]); l.state == connected {
			w.Int64(h.end)
		} else {
			w.Int(-1)
		}
		return
	}
	w.Array(3)
	w.BulkString("master")
	w.Int64(h.end)
	listed := slices.DeleteFunc(slices.Clone(h.followers), func(f *follower) bool { return f.stage != online })
	w.Array(len(listed))
	for _, f := range listed {
		w.Array(3)
		w.BulkString(f.ip)
		w.BulkInt(int64(f.port))
		w.BulkInt(max(f.acked, 0))
	}
}

// Report implements [command.Replication].
func (h *Host) Report(field func(name string, value any)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	cfg := h.Engine.Config()
	if h.link == nil {
		field("role", "master")
	} else {
		field("role", "slave")
		h.link.report(field)
		field("slave_priority", cfg.ReplicaPriority)
		field("slave_read_only", flag(cfg.ReplicaReadOnly))
		field("replica_announced", flag(cfg.ReplicaAnnounced))
	}
	field("connected_slaves", len(h.followers))
	if cfg.MinReplicasToWrite > 0 && cfg.MinReplicasMaxLag > 0 {
		field("min_slaves_good_slaves", h.GoodReplicas())
	}
	for i, f := range h.followers {
		field("slave"+strconv.Itoa(i),
			fmt.Sprintf("ip=%s,port=%d,state=%s,offset=%d,lag=%d", f.ip, f.port, stageNames[f.stage], max(f.acked, 0), f.lag()/time.Second))
	}
	field("master_failover_state", h.failoverState())
	h.reportHistory(field)
	field("repl_backlog_size", cfg.ReplBacklogSize)
}

func (h *Host) failoverState() string {
	switch {
	case h.failover == nil:
		return "no-failover"
	case h.link == nil:
		return "waiting-for-sync"
	}
	return "failover-in-progress"
}

// The protocol numbers bytes from 1, so an offset plus one is that of the next byte.
func (h *history) reportHistory(field func(name string, value any)) {
	second, first := int64(-1), int64(0)
	if h.formerID != "" {
		second = h.forkedAt + 1
	}
	if h.kept {
		first = h.start + 1
	}
	field("master_replid", h.id)
	field("master_replid2", cmp.Or(h.formerID, strings.Repeat("0", idLength)))
	field("master_repl_offset", h.end)
	field("second_repl_offset", second)
	field("repl_backlog_active", flag(h.kept))
	field("repl_backlog_first_byte_offset", first)
	field("repl_backlog_histlen", h.end-h.start)
}

func (l *link) report(field func(name string, value any)) {
	status, silence := "down", int64(-1)
	if l.state == connected {
		status, silence = "up", secondsSince(time.UnixMilli(l.lastRead.Load()))
	}
	field("master_host", l.primary.host)
	field("master_port", l.primary.port)
	field("master_link_status", status)
	field("master_last_io_seconds_ago", silence)
	field("master_sync_in_progress", flag(l.state == downloading || l.state == loading))
	field("slave_read_repl_offset", l.end)
	field("slave_repl_offset", l.end)
	if l.state == downloading || l.state == loading {
		field("master_sync_read_bytes", l.bytesRead.Load())
	}
	if l.state != connected {
		field("master_link_down_since_seconds", secondsSince(l.lost))
		field("master_link_stopped", flag(l.state == halted))
	}
	if l.failure != nil {
		field("master_link_error", l.failure)
	}
}

// secondsSince returns -1 for what has never happened.
func secondsSince(t time.Time) int64 {
	if t.IsZero() {
		return -1
	}
	return int64(time.Since(t) / time.Second)
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
