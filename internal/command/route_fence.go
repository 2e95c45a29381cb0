package command

import (
	"errors"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/topology"
)

// While slots are fenced, nobody here knows whether their keys are still this
// shard's. Requests that could meet them are held, usually for two commits.

var errFenced = errors.New("TRYAGAIN Slots are changing hands")

// meetsFence reports whether c could meet fenced keys without naming them.
func (c *Command) meetsFence(v *topology.View) bool {
	return v.Fence() != nil && len(c.Keys)+len(c.ShardChannels) == 0 && c.Is(ReadOnly|Write) && c.Categories&AtKeyspace != 0
}

// hasFenced reports whether any of keys, whose shards are held, is fenced.
func (s *Session) hasFenced(keys [][]byte) bool {
	if s.cluster == nil {
		return false
	}
	v := s.cluster.View()
	return v.Fence() != nil && slices.ContainsFunc(keys, func(key []byte) bool { return v.Fenced(s.tx.SlotOf(key)) })
}

// outwaitFence is for a command that works in steps, and has begun. It reports whether the fence has gone.
func (s *Session) outwaitFence() bool {
	s.tx.Yield()
	defer s.tx.Elapse()
	for start := time.Now(); s.cluster.View().Fence() != nil; time.Sleep(time.Millisecond) {
		if s.killed.Load() || time.Since(start) > holdLimit {
			return false
		}
	}
	return true
}
