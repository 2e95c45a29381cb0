package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

// equip copies the loaded scripts and functions to a shard that has no slots yet.
// Clients load them only on shards that have some. It passes over the sources in
// sent, and adds to those, so that a second call is quick.
func (n *Node) equip(ctx context.Context, shard string, sent map[string]bool) error {
	v := n.View()
	target := v.Shard(shard)
	if len(target.Claims) > 0 {
		return nil
	}
	leader := v.Primary(target)
	if leader == nil {
		return fmt.Errorf("shard %s has no leader", shard)
	}
	var loads []resp.Args
	n.engine.Exclusively(func(*keyspace.Tx) { loads = n.Preamble() })
	for _, args := range loads {
		source := string(args[len(args)-1])
		if string(args[1]) != "LOAD" || sent[source] {
			continue
		}
		if string(args[0]) == "FUNCTION" {
			args = slices.Insert(args, 2, []byte("REPLACE"))
		}
		attempt, cancel := context.WithTimeout(ctx, linkPatience)
		answer, err := n.Send(attempt, leader, command.Errand(args), nil, false)
		if cancel(); err == nil {
			err = command.ErrorReply(&resp.Writer{Buf: answer}, 0)
		}
		if err != nil {
			return fmt.Errorf("copying scripts to shard %s: %w", shard, err)
		}
		sent[source] = true
	}
	return nil
}
