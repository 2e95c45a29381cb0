package admin

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// Status shows the cluster. It fails if any slot is not served.
func (a *Admin) Status(ctx context.Context) error {
	p, err := a.look(ctx)
	if err != nil {
		return err
	}
	a.show(ctx, p)
	if p.served() < slot.Count {
		return errors.New("not every slot is served")
	}
	return nil
}

func (p *picture) served() (n int) {
	for _, shard := range p.shards() {
		if p.leader(shard) != nil {
			n += p.slotsOf(shard).Len()
		}
	}
	return n
}

func (a *Admin) show(ctx context.Context, p *picture) {
	shards := p.shards()
	a.say("Cluster %q: %s, %s, %d of %d slots served", p.Name,
		count(len(shards), "shard"), count(len(membersOf(p.Shards)), "member"), p.served(), slot.Count)
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, shard := range shards {
		slots := p.slotsOf(shard)
		fmt.Fprintf(table, "\nShard %s: %s%s%s\n", short(shard.ID), count(slots.Len(), "slot"), listRanges(slots), a.countKeys(ctx, p.leader(shard)))
		for _, m := range shard.Members {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", m.Address(), short(m.ID), p.role(shard, m))
		}
	}
	table.Flush()
	a.say("%s", strings.TrimSuffix(text.String(), "\n"))
	for _, m := range p.underWay() {
		a.say("\nMoving %v", m)
	}
	if warnings := p.warnings(); warnings != nil {
		a.say("\n%s", strings.Join(warnings, "\n"))
	}
}

func (a *Admin) countKeys(ctx context.Context, leader *topology.Report) string {
	if leader != nil {
		if reply, err := a.ask(ctx, leader.Self.Address(), "DBSIZE"); err == nil {
			return ", " + count(int(reply.Int()), "key")
		}
	}
	return ""
}

// noticeableLag is more entries than are on their way at any moment under load.
const noticeableLag = 1000

func (p *picture) role(shard *topology.Shard, m topology.Member) string {
	switch leader := p.leader(shard); {
	case p.absent[m.ID] != nil:
		return "unreachable: " + strings.TrimPrefix(p.absent[m.ID].Error(), m.Address()+": ")
	case leader == nil:
		return "waiting for a leader"
	case leader.Self.ID == m.ID:
		return "leader"
	case leader.Committed > leader.Matched[m.Peer]+noticeableLag:
		return fmt.Sprintf("follower, %d entries behind", leader.Committed-leader.Matched[m.Peer])
	}
	return "follower"
}

func (p *picture) warnings() (lines []string) {
	warn := func(format string, args ...any) { lines = append(lines, "Warning: "+fmt.Sprintf(format, args...)) }
	if unowned := p.slotsOf(nil); unowned.Len() > 0 {
		warn("no shard has %s%s; run the interrupted command again", count(unowned.Len(), "slot"), listRanges(unowned))
	}
	for _, shard := range p.shards() {
		id := short(shard.ID)
		switch leader := p.leader(shard); {
		case leader == nil:
			warn("shard %s has no leader; it needs %d of its members", id, len(shard.Members)/2+1)
		case !leader.Steady:
			warn("a member is joining or leaving shard %s", id)
		case CheckSize(len(shard.Members)) != nil:
			warn("shard %s has %d members; run the interrupted command again", id, len(shard.Members))
		}
		if len(shard.Claims) == 0 {
			warn("shard %s has no slots; riffle cluster rebalance gives it its share", id)
		}
		if host := crowded(shard); host != "" {
			warn("shard %s would stop with the host %s, which has most of its members", id, host)
		}
	}
	if err := p.disagreement(); err != nil {
		warn("%v", err)
	}
	return lines
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func listRanges(set *slot.Set) string {
	const mostShown = 8
	var ranges []string
	for r := range set.Ranges() {
		if len(ranges) == mostShown {
			ranges = append(ranges, "...")
			break
		}
		ranges = append(ranges, fmt.Sprintf("%d-%d", r.First, r.Last))
	}
	if ranges == nil {
		return ""
	}
	return " (" + strings.Join(ranges, " ") + ")"
}
