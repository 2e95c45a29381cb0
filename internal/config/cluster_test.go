package config

import (
	"slices"
	"strings"
	"testing"
)

const aSecret = "cluster-secret 0123456789abcdef\n"

func TestARedisClusterNodesFileStarts(t *testing.T) {
	cfg, notices, err := loadText(`port 7000
		cluster-enabled yes
		cluster-config-file nodes-7000.conf
		cluster-node-timeout 5000
		appendonly no
		appendfsync everysec
		user default on nopass sanitize-payload ~* &* +@all`)
	must(t, err)
	want := []string{
		"standard input:3: cluster-config-file has no effect: the map of the cluster is kept in the Raft log",
		"standard input:4: cluster-node-timeout has no effect: cluster-election-timeout says how soon a leader is replaced",
		"standard input:5: appendonly is fixed at \"yes\" in a cluster: " + alwaysSynced,
		"standard input:6: appendfsync is fixed at \"always\" in a cluster: " + alwaysSynced,
	}
	if !slices.Equal(notices, want) {
		t.Errorf("got notices %q", notices)
	}
	if port, err := cfg.PeerPort(); !cfg.AppendOnly || cfg.AppendFsync != "always" || port != 17000 || err != nil {
		t.Errorf("got appendonly %v, appendfsync %s, and peer port %d, %v", cfg.AppendOnly, cfg.AppendFsync, port, err)
	}
}

func TestThePeerPortIsNoWayRoundAPassword(t *testing.T) {
	for _, guard := range []string{
		"requirepass x", "aclfile users.acl", "user default off", "user default on >x ~* +@all",
		"user default on nopass ~* +@all -flushall", "port 0\ntls-port 7000",
	} {
		if _, _, err := loadText("cluster-enabled yes\n" + guard); err == nil || !strings.Contains(err.Error(), "set cluster-secret") {
			t.Errorf("%q: got %v", guard, err)
		}
		_, _, err := loadText("cluster-enabled yes\n" + aSecret + guard)
		must(t, err)
	}
	if !IsSecret("cluster-secret") {
		t.Error("cluster-secret would be shown")
	}
}

func TestWhatARunningMemberCannotChange(t *testing.T) {
	cfg, _, err := loadText("cluster-enabled yes")
	must(t, err)
	for _, change := range []Setting{
		{"appendonly", "no"}, {"appendfsync", "no"}, {"min-slaves-to-write", "1"},
		{"port", "7000"}, {"cluster-announce-ip", "::1"}, {"tls-cluster", "yes"}, {"requirepass", "x"},
	} {
		if _, _, err := cfg.With(change); err == nil {
			t.Errorf("%v was accepted", change)
		}
	}
	_, _, err = cfg.With(Setting{"appendonly", "yes"}, Setting{"maxmemory", "1gb"})
	must(t, err)
}

func TestAHighPortNeedsClusterPort(t *testing.T) {
	cfg, _, err := loadText("cluster-enabled yes\nport 55536")
	must(t, err)
	if _, err := cfg.PeerPort(); err == nil || !strings.Contains(err.Error(), "set cluster-port") {
		t.Errorf("got %v", err)
	}
}
