package redistest

import (
	"net"
	"strings"
	"testing"
)

// StartRedisCluster runs a cluster of two primaries, of which the first has the
// lower half of the slots, and returns their addresses once it serves.
func StartRedisCluster(t testing.TB, args ...string) (addrs [2]string) {
	t.Helper()
	var nodes [2]*Conn
	for i, slots := range [][2]string{{"0", "8191"}, {"8192", "16383"}} {
		bus, err := FreePort()
		if err != nil {
			t.Fatal(err)
		}
		addrs[i] = StartRedis(t, append([]string{"--cluster-enabled", "yes", "--cluster-port", bus}, args...)...)
		nodes[i] = Dial(t, addrs[i])
		nodes[i].Do("CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1])
		if host, port, _ := net.SplitHostPort(addrs[i]); i > 0 {
			nodes[0].Do("CLUSTER", "MEET", host, port, bus)
		}
	}
	for _, node := range nodes {
		Eventually(t, "a working cluster", func() bool { return strings.Contains(node.Do("CLUSTER", "INFO").Text, "cluster_state:ok") })
	}
	return addrs
}
