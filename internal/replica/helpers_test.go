package replica_test

import (
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// A node is a server of any kind, with a connection to it.
type node struct {
	*redistest.Conn
	t      *testing.T
	addr   string
	riffle *servertest.Server
}

type starter func(t *testing.T, args ...string) *node

func riffle(t *testing.T, args ...string) *node {
	s := servertest.Start(t, args...)
	return &node{redistest.Dial(t, s.Addr), t, s.Addr, s}
}

func redis(t *testing.T, args ...string) *node {
	addr := redistest.StartRedis(t, append([]string{"--repl-diskless-sync-delay", "0"}, args...)...)
	return &node{redistest.Dial(t, addr), t, addr, nil}
}

// inBothRoles runs a test with Riffle as the primary, as the replica, and as both.
func inBothRoles(t *testing.T, test func(t *testing.T, primary, replica starter)) {
	t.Parallel()
	for name, kinds := range map[string][2]starter{"serving": {riffle, redis}, "following": {redis, riffle}, "both": {riffle, riffle}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kinds[0], kinds[1])
		})
	}
}

func (n *node) dial() *node { return &node{redistest.Dial(n.t, n.addr), n.t, n.addr, n.riffle} }

func (n *node) hostAndPort() []string {
	host, port, _ := net.SplitHostPort(n.addr)
	return []string{host, port}
}

// expect sends commands, separated by semicolons, and checks the last reply.
func (n *node) expect(commands, want string) {
	n.t.Helper()
	var got redistest.Reply
	for command := range strings.SplitSeq(commands, ";") {
		got = n.Do(strings.Fields(command)...)
	}
	if !strings.Contains(got.String(), want) {
		n.t.Fatalf("%s: got %s, want %s", commands, got, want)
	}
}

func (n *node) await(field, want string) {
	n.t.Helper()
	if !redistest.Await(func() bool { return strings.Contains(n.Do("INFO").Text, "\n"+field+":"+want) }) {
		n.t.Fatalf("%s never became %s:\n%s", field, want, n.Do("INFO", "replication").Text)
	}
}

func (n *node) pointAt(primary *node) {
	n.t.Helper()
	if got := n.Do(slices.Concat([]string{"REPLICAOF"}, primary.hostAndPort())...); got.IsError() {
		n.t.Fatal(got)
	}
}

func (n *node) follow(primary *node) *node {
	n.t.Helper()
	n.pointAt(primary)
	n.await("master_link_status", "up")
	return n
}

// catchUp returns once n has all that the primary has done so far.
func (n *node) catchUp(primary *node) {
	n.t.Helper()
	offset := primary.InfoInt("master_repl_offset")
	redistest.Eventually(n.t, "the replica catches up", func() bool {
		return n.Info("master_link_status") == "up" && n.InfoInt("master_repl_offset") >= offset
	})
}

func (n *node) expectSyncs(full, partial int) {
	n.t.Helper()
	if f, p := n.InfoInt("sync_full"), n.InfoInt("sync_partial_ok"); f != full || p != partial {
		n.t.Fatalf("got %d full and %d partial syncs, want %d and %d", f, p, full, partial)
	}
}

const library = "#!lua name=lib\nredis.register_function{function_name='seven', callback=function() return 7 end, flags={'no-writes'}}"
