package cluster

import (
	"context"
	"time"

	"github.com/riffledb/riffle/internal/command"
)

// Loading implements [command.Storage].
func (n *Node) Loading() bool { return !n.opened.Load() || n.restoring.Load() }

// Reserve implements [command.Storage]. A follower redirects writes instead.
func (n *Node) Reserve(size int) error {
	if r := n.reign.Load(); r != nil && !r.Ended() {
		return r.Reserve(size)
	}
	return nil
}

// Sync implements [command.Storage].
func (n *Node) Sync() error {
	if !n.View().Leading {
		return nil // A follower has only what has committed.
	}
	return n.Settle(n.closing)
}

// Report implements [command.Storage]. The Raft log goes by the name of Redis's AOF.
func (n *Node) Report(field func(name string, value any)) {
	n.Store.Report(func(name string, value any) {
		if name == "loading" && n.Loading() {
			value = 1
		}
		field(name, value)
	})
	if n.opened.Load() {
		status := n.group.Status()
		field("aof_current_size", status.SnapshotSize+status.LogSize)
		field("aof_base_size", status.SnapshotSize)
	}
}

// PrepareShutdown implements [command.Storage].
func (n *Node) PrepareShutdown(choice command.SaveChoice) error {
	if err := n.Store.PrepareShutdown(choice); err != nil {
		return err
	}
	return n.PrepareStop()
}

// handoverPatience is about as long as the election that a handover saves.
const handoverPatience = time.Second

// PrepareStop has a leader hand over to its most advanced follower. It never
// fails, since stopping loses nothing.
func (n *Node) PrepareStop() error {
	if n.Loading() || !n.View().Leading {
		return nil
	}
	ctx, cancel := context.WithTimeout(n.closing, handoverPatience)
	defer cancel()
	if err := n.group.Abdicate(ctx); err != nil {
		n.log.Warn("cannot hand over before stopping", "cause", err)
	}
	return nil
}

// Copies implements [command.Cluster].
func (n *Node) Copies(mark uint64) func() int {
	self := raftID(n.View().Self.ID)
	var index uint64 // Of an entry that is no earlier than mark.
	return func() (followers int) {
		committed := n.Committed() >= mark
		status := n.group.Status()
		if index == 0 && committed {
			index = status.Committed
		}
		voters := 0
		for _, m := range status.Members {
			if !m.Learner {
				voters++
			}
			if m.ID != self && index > 0 && m.Match >= index {
				followers++
			}
		}
		return max(followers, voters/2)
	}
}
