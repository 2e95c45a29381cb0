package replica

import (
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/resp"
)

var getAckCommand = resp.AppendRequest(nil, []byte("REPLCONF"), []byte("GETACK"), []byte("*"))

// GoodReplicas implements [command.Replication].
func (h *Host) GoodReplicas() int { return int(h.good.Load()) }

// Counter implements [command.Replication].
func (h *Host) Counter(synced bool) func() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	offset := h.written
	return func() int {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.count(func(f *follower) bool { return synced && f.synced >= max(offset, 1) || !synced && f.acked >= offset })
	}
}

// AfterAcks implements [command.Replication].
func (h *Host) AfterAcks(check func() (done bool)) {
	h.checking.Lock()
	defer h.checking.Unlock()
	if check() {
		return
	}
	h.waiters = append(h.waiters, check)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.askIfWritten()
}

// askIfWritten is like ask, unless nothing has been written since the last time.
func (h *Host) askIfWritten() {
	if h.asked < h.written {
		h.ask()
	}
}

// ask has the replicas acknowledge at once. It needs the mutex.
func (h *Host) ask() {
	if h.relaying && len(h.followers) > 0 {
		h.asked = h.end
		h.write(getAckCommand)
	}
}

func (f *follower) acknowledge(applied, synced int64) {
	f.mu.Lock()
	if f.stage >= receivingFile && f.stage != gone {
		f.acked, f.synced, f.heard = max(f.acked, applied), max(f.synced, synced), time.Now()
		if f.deaf {
			f.deaf = false
			f.session.Nudge()
		}
	}
	f.mu.Unlock()
	f.checkWaiters()
}

func (h *Host) checkWaiters() {
	h.checking.Lock()
	defer h.checking.Unlock()
	h.waiters = slices.DeleteFunc(h.waiters, func(check func() bool) bool { return check() })
}

// pollInterval is how often a shutdown or a failover looks whether replicas have caught up.
const pollInterval = 2 * time.Millisecond

// Drain pauses writes, and gives the replicas up to shutdown-timeout to get the last ones.
func (h *Host) Drain() {
	lagging := func() int {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.askIfWritten()
		return h.count(func(f *follower) bool { return h.relaying && f.acked < h.written })
	}
	h.mu.Lock()
	alone := !h.relaying || len(h.followers) == 0
	h.mu.Unlock()
	if alone || h.Engine.Hurried() {
		return
	}
	h.Engine.PauseWrites()
	for end := time.Now().Add(h.Engine.Config().ShutdownTimeout); ; {
		time.Sleep(pollInterval) // The first lets the writes that are under way end.
		if n := lagging(); n == 0 {
			return
		} else if time.Now().After(end) {
			h.log.Warn("stopping before all replicas have the last writes", "replicas", n)
			return
		}
	}
}
