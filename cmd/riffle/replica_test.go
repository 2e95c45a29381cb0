//go:build unix

package main

import (
	"net"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

func TestReplicationOverTLS(t *testing.T) {
	c := newCertificates(t)
	_, trusted := c.serve()
	_, impostor := c.serve("--tls-cert-file", c.path("stranger.crt"), "--tls-key-file", c.path("stranger.key"))
	_, addr := c.serve("--tls-replication", "yes", "--tls-client-cert-file", c.path("client.crt"), "--tls-client-key-file", c.path("client.key"))
	replica := c.client(addr, c.config("client"))
	c.client(trusted, c.config("client")).Set(t.Context(), "k", "v", 0)
	follow := func(primary, outcome string) {
		host, port, _ := net.SplitHostPort(primary)
		replica.Do(t.Context(), "REPLICAOF", host, port)
		redistest.Eventually(t, outcome, func() bool { return strings.Contains(replica.Info(t.Context()).Val(), outcome) })
	}
	follow(impostor, "certificate signed by unknown authority")
	follow(trusted, "master_link_status:up")
	if got := replica.Get(t.Context(), "k"); got.Val() != "v" {
		t.Error(got)
	}
}
