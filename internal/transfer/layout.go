package transfer

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/slot"
)

// A layout says which servers hold the data: the one that was named, or the
// primaries of its cluster.
type layout struct {
	primaries []client.Options
	// owners has each slot's place among the primaries. It is nil without a cluster.
	owners *[slot.Count]int
}

func (l layout) clustered() bool { return l.owners != nil }

func (l layout) equal(other layout) bool {
	return slices.Equal(l.primaries, other.primaries) && l.clustered() == other.clustered() && (!l.clustered() || *l.owners == *other.owners)
}

func (l *layout) assign(s slot.Slot, primary client.Options) {
	if l.owners[s] = slices.Index(l.primaries, primary); l.owners[s] < 0 {
		l.owners[s], l.primaries = len(l.primaries), append(l.primaries, primary)
	}
}

// discover asks the server, on a connection to it.
func discover(c *client.Conn, server client.Options) (layout, error) {
	ranges, err := c.Do("CLUSTER", "SLOTS")
	switch code := client.Code(err); {
	case code == "NOPERM":
		info, err := readInfo(c, "cluster")
		if info["cluster_enabled"] == "1" {
			return layout{}, fmt.Errorf("%s is in a cluster, and this user may not run CLUSTER SLOTS", server.Addr())
		}
		return layout{primaries: []client.Options{server}}, err
	case code == "ERR":
		return layout{primaries: []client.Options{server}}, nil
	case err != nil:
		return layout{}, fmt.Errorf("%s: %w", server.Addr(), err)
	}
	l, covered := layout{owners: new([slot.Count]int)}, 0
	slices.SortFunc(ranges.Items, func(a, b client.Reply) int { return int(a.Item(0).Int() - b.Item(0).Int()) })
	for _, r := range ranges.Items {
		node, err := server.At(net.JoinHostPort(r.Item(2).Item(0).Text, r.Item(2).Item(1).Text))
		if err != nil {
			return l, err
		}
		for s := max(r.Item(0).Int(), 0); s <= min(r.Item(1).Int(), slot.Count-1); s++ {
			l.assign(slot.Slot(s), node)
			covered++
		}
	}
	if covered < slot.Count {
		return l, fmt.Errorf("the cluster has no primary for %s", counted(slot.Count-covered, "slot", "slots"))
	}
	return l, nil
}

// readInfo returns the fields in a section of INFO: none, if INFO is refused.
func readInfo(c *client.Conn, section string) (map[string]string, error) {
	reply, err := c.Do("INFO", section)
	if client.Code(err) != "" {
		return nil, nil
	}
	fields := map[string]string{}
	for line := range strings.Lines(reply.Text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	return fields, err
}

// isValkey leaves it to the next command to find that the connection has failed.
func isValkey(c *client.Conn) bool {
	if info, _ := readInfo(c, "server"); info != nil {
		return info["valkey_version"] != ""
	}
	hello, _ := c.Do("HELLO")
	return hello.Field("server").Text == "valkey"
}

// countKeys returns the size of each database, up to the last that has keys. It
// returns nil if the server does not say.
func countKeys(c *client.Conn) ([]int, error) {
	info, err := readInfo(c, "keyspace")
	if info == nil {
		return nil, err
	}
	sizes := []int{}
	for name, value := range info {
		var keys int
		db, badName := strconv.ParseUint(strings.TrimPrefix(name, "db"), 10, 20)
		if _, badValue := fmt.Sscanf(value, "keys=%d", &keys); badName == nil && badValue == nil {
			sizes = append(sizes, make([]int, max(int(db)+1-len(sizes), 0))...)
			sizes[db] = keys
		}
	}
	return sizes, err
}

// visit calls use with a connection, which is closed early if ctx ends.
func visit(ctx context.Context, server client.Options, use func(*client.Conn) error) error {
	c, err := server.Dial(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	return use(c)
}
