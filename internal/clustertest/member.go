// Package clustertest runs the members of a cluster inside a test, on the
// loopback interface and with their files in memory.
package clustertest

import (
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/cluster"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

// A Member is a server with cluster-enabled set, which stops when its test ends.
type Member struct {
	// Node is that of the latest start.
	*cluster.Node
	// Addr is for clients and Peer for other members. Both outlast a restart.
	Addr, Peer string
	// Server is nil while the member is stopped.
	Server *server.Server

	t    testing.TB
	args []string
	disk *vfs.Mem
}

// StartMember runs a member that belongs to no shard yet, with the given
// command-line arguments.
func StartMember(t testing.TB, args ...string) *Member {
	t.Helper()
	m := &Member{Addr: freeAddress(t), Peer: freeAddress(t), t: t, args: args, disk: vfs.NewMem(1)}
	t.Cleanup(m.Stop)
	m.Start()
	return m
}

// freeAddress returns one that no other test is given while the member is stopped.
func freeAddress(t testing.TB) string {
	port, err := redistest.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return "127.0.0.1:" + port
}

// Start runs a member that has been stopped.
func (m *Member) Start() {
	m.t.Helper()
	clients, peers := m.listen(&m.Addr), m.listen(&m.Peer)
	_, port, _ := net.SplitHostPort(m.Addr)
	cfg, _, err := config.Load(append([]string{"--cluster-enabled", "yes", "--port", port, "--save", ""}, m.args...), nil)
	if err != nil {
		m.t.Fatal(err)
	}
	m.Server, err = server.Start(server.Options{
		Config: cfg, FS: m.disk, Listeners: []net.Listener{clients}, PeerListener: peers, Loops: 1, Clock: time.Now, Console: console.Start,
		Log: slog.New(slog.NewTextHandler(m.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})).With("member", m.Addr),
	})
	if err != nil {
		m.t.Fatal(err)
	}
	m.Node = m.Server.Node()
}

// listen tries for a while, since a port that was given up may be some connection's for a moment.
func (m *Member) listen(addr *string) (l net.Listener) {
	m.t.Helper()
	redistest.Eventually(m.t, "listening at "+*addr, func() bool {
		var err error
		l, err = net.Listen("tcp", *addr)
		return err == nil
	})
	*addr = l.Addr().String()
	return l
}

// Stop stops the member without handing over, as if it had died.
func (m *Member) Stop() {
	if m.Server == nil {
		return
	}
	if err := m.Server.Close(); err != nil {
		m.t.Error(err)
	}
	m.Server = nil
}

// Dial connects to the member until the test ends.
func (m *Member) Dial() *redistest.Conn { return redistest.Dial(m.t, m.Addr) }

// Leads reports whether the member is running, and leads its shard.
func (m *Member) Leads() bool { return m.Server != nil && m.View().Leading }
