//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/topology"
)

var portsGiven atomic.Int32

// freePorts returns the first of n free ports in a row, from among the thousands
// that start at base. It never gives a port twice.
func freePorts(base, n int) int {
	const span = 4000
	portsGiven.CompareAndSwap(0, rand.Int32N(span))
search:
	for {
		first := base + (int(portsGiven.Add(int32(n)))-n)%span
		for port := first; port < first+n; port++ {
			l, err := net.Listen("tcp", loopback(port))
			if err != nil {
				continue search
			}
			l.Close()
		}
		return first
	}
}

// These ranges lie either side of the ports that Linux gives to outgoing
// connections, one of which could take a port while its member is down.
const lowPorts, highPorts = 24000, 61000

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// A node is a process with cluster-enabled set.
type node struct {
	*child
	t                  *testing.T
	dir, address, peer string
	args               []string
}

func startNodes(t *testing.T, n int, args ...string) (nodes []*node) {
	for range n {
		port := freePorts(lowPorts, 2)
		n := &node{t: t, dir: t.TempDir(), address: loopback(port), peer: loopback(port + 1)}
		n.args = append(strings.Fields(fmt.Sprintf("--cluster-enabled yes --io-threads 1 --bind 127.0.0.1 --port %d --cluster-port %d", port, port+1)), args...)
		n.start()
		nodes = append(nodes, n)
	}
	return nodes
}

func (n *node) start() {
	n.child = spawn(n.t, n.dir, n.args...)
	n.await("Ready to accept connections")
}

func (c *child) signal(signal os.Signal) {
	if err := c.Process.Signal(signal); err != nil {
		c.t.Fatal(err)
	}
}

// report is empty if the node does not answer.
func (n *node) report() (r topology.Report) {
	c := redis.NewClient(&redis.Options{Addr: n.address, MaxRetries: -1})
	defer c.Close()
	if text, err := c.Do(n.t.Context(), "CLUSTER", "REPORT").Text(); err == nil {
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			n.t.Error(err)
		}
	}
	return r
}

func addressesOf(nodes []*node) (addresses []string) {
	for _, n := range nodes {
		addresses = append(addresses, n.address)
	}
	return addresses
}

// runTool runs riffle cluster, and returns what it printed.
func runTool(t *testing.T, code int, args ...string) string {
	t.Helper()
	c := spawn(t, t.TempDir(), append([]string{"cluster"}, args...)...)
	if c.expectExit(code); t.Failed() {
		t.FailNow()
	}
	return c.output()
}

func expectText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

func TestDevCluster(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), freePorts(highPorts, 3)
	args := []string{"cluster", "dev", "--shards", "1", "--members", "3", "--port", strconv.Itoa(port), "--dir", "data"}
	start := func() (*child, *redis.ClusterClient) {
		dev := spawn(t, dir, args...)
		dev.await("Ready.")
		c := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{loopback(port)}})
		t.Cleanup(func() { c.Close() })
		return dev, c
	}
	allGone := func() bool {
		for i := range 3 {
			if conn, err := net.Dial("tcp", loopback(port+i)); err == nil {
				conn.Close()
				return false
			}
		}
		return true
	}

	dev, c := start()
	pid, _ := strconv.Atoi(regexp.MustCompile(loopback(port+2) + `, process (\d+)`).FindStringSubmatch(dev.output())[1])
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	dev.await("To start it again")
	redistest.Eventually(t, "a write to the survivors", func() bool { return c.Set(t.Context(), "k", "v", 0).Err() == nil })
	expectText(t, runTool(t, 0, "status", loopback(port)), "unreachable")
	dev.signal(syscall.SIGTERM)
	if dev.expectExit(0); !allGone() {
		t.Error("a member outlived the command")
	}

	spawn(t, dir, append(args, "--members", "1")...).expectExit(1, "needs --shards 1 --members 3")

	dev, c = start()
	if got, err := c.Get(t.Context(), "k").Result(); got != "v" {
		t.Errorf("got %q, %v", got, err)
	}
	if runtime.GOOS == "linux" {
		dev.signal(syscall.SIGKILL)
	} else {
		dev.signal(syscall.SIGINT)
	}
	redistest.Eventually(t, "the members to end", allGone)
}

func TestASecondShardNeedsConsent(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 2, "--requirepass", "pw", "--cluster-secret", "0123456789abcdef")
	first, second := nodes[0].address, nodes[1].address
	expectText(t, runTool(t, 1, "create", first), "NOAUTH")
	runTool(t, 0, "create", first, "-a", "pw")
	expectText(t, runTool(t, 1, "add", second, "-u", "redis://pw@"+first), "--yes")
	expectText(t, runTool(t, 0, "status", first, "-a", "pw"), "1 shard,")
	expectText(t, runTool(t, 0, "add", second, "-u", "redis://pw@"+first, "--yes"), "2 shards,")
	runTool(t, 2, "remove")

	nodes[1].kill()
	moved := spawn(t, nodes[1].dir, append(nodes[1].args, "--cluster-announce-port", "1")...)
	moved.expectExit(1, "the cluster knows the member", "as "+second)
}

func TestAClusterWithMutualTLS(t *testing.T) {
	t.Parallel()
	certs := newCertificates(t)
	start := func(name, authClients string) string {
		port := freePorts(lowPorts, 2)
		spawn(t, t.TempDir(), "--cluster-enabled", "yes", "--io-threads", "1", "--bind", "127.0.0.1", "--tls-cluster", "yes",
			"--tls-auth-clients", authClients,
			"--port", "0", "--tls-port", strconv.Itoa(port), "--cluster-port", strconv.Itoa(port+1), "--tls-ca-cert-file", certs.path("ca.crt"),
			"--tls-cert-file", certs.path(name+".crt"), "--tls-key-file", certs.path(name+".key")).await("Ready to accept connections")
		return loopback(port)
	}
	first, second, stranger := start("server", "yes"), start("renewed", "no"), start("stranger", "yes")
	signIn := []string{"--insecure", "--cert", certs.path("client.crt"), "--key", certs.path("client.key")}
	expectText(t, runTool(t, 0, append([]string{"create", "--members", "1", first, second}, signIn...)...), "2 shards")
	expectText(t, runTool(t, 1, append([]string{"add", "--replace", second, stranger}, signIn...)...), "tls-cluster: x509: certificate signed by unknown authority")
}
