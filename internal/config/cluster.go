package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/acl"
)

// Cluster is the settings of a member of a cluster.
type Cluster struct {
	ClusterEnabled         bool
	ClusterPort            int // See [Config.PeerPort].
	ClusterSecret          string
	ClusterTLS             bool
	ClusterElectionTimeout time.Duration

	// If set, these say where others reach this member. See [Config.Announced].
	ClusterAnnounceIP, ClusterAnnounceHostname  string
	ClusterAnnouncePort, ClusterAnnounceTLSPort int
	ClusterAnnounceBusPort                      int
	ClusterEndpointType                         string
}

// MinSecretLen is the length of the shortest cluster-secret. Whoever reaches the
// peer port can try guesses offline.
const MinSecretLen = 16

const peerPortOffset = 10000

var (
	clusterSecret = text.and(func(s string) bool { return s == "" || len(s) >= MinSecretLen },
		fmt.Sprintf("a secret needs at least %d characters; openssl rand -hex 32 makes a good one", MinSecretLen))

	clusterSettings = []*setting{
		declare("cluster-enabled", yesNo, "no", immutable).in(func(c *Config) any { return &c.ClusterEnabled }),
		declare("cluster-port", port, "0", immutable).in(func(c *Config) any { return &c.ClusterPort }),
		declare("cluster-secret", clusterSecret, "", immutable, secret, hidden).in(func(c *Config) any { return &c.ClusterSecret }),
		declare("tls-cluster", yesNo, "no", identity).in(func(c *Config) any { return &c.ClusterTLS }),
		declare("cluster-election-timeout", integer(100, 60000), "500", immutable, hidden).
			in(func(c *Config) any { return duration{&c.ClusterElectionTimeout, time.Millisecond} }),
		declare("cluster-announce-ip", hostOrIP, "", identity).in(func(c *Config) any { return &c.ClusterAnnounceIP }),
		declare("cluster-announce-hostname", hostname, "", identity).in(func(c *Config) any { return &c.ClusterAnnounceHostname }),
		declare("cluster-announce-port", port, "0", identity).in(func(c *Config) any { return &c.ClusterAnnouncePort }),
		declare("cluster-announce-tls-port", port, "0", identity).in(func(c *Config) any { return &c.ClusterAnnounceTLSPort }),
		declare("cluster-announce-bus-port", port, "0", identity).in(func(c *Config) any { return &c.ClusterAnnounceBusPort }),
		declare("cluster-preferred-endpoint-type", oneOf("ip hostname unknown-endpoint"), "ip", identity).
			in(func(c *Config) any { return &c.ClusterEndpointType }),
	}
)

const alwaysSynced = "a write is acknowledged once a majority of its shard has synced it"

// fixedInCluster are the settings that Raft leaves no choice about.
var fixedInCluster = []Setting{{"appendonly", "yes"}, {"appendfsync", "always"}, {"min-replicas-to-write", "0"}}

// reviewCluster puts right what a member cannot honour, and says so. A stock
// redis.conf has "appendonly no", so to refuse it would stop most from starting.
func (l *loader) reviewCluster() error {
	if !l.cfg.ClusterEnabled {
		return nil
	}
	for _, fixed := range fixedInCluster {
		s := byName[fixed.Name]
		if l.cfg.value(s) == fixed.Value {
			continue
		}
		if by := l.setBy[s]; len(by) > 0 {
			l.notify(by[len(by)-1], fmt.Sprintf("%s is fixed at %q in a cluster: %s", fixed.Name, fixed.Value, alwaysSynced))
		}
		l.cfg.set(s, fixed.Value)
	}
	for _, name := range []string{"auto-aof-rewrite-min-size", "auto-aof-rewrite-percentage"} {
		if s := byName[name]; l.cfg.value(s) != s.initial {
			l.notify(l.setBy[s][len(l.setBy[s])-1], name+" has no effect in a cluster: the Raft log is compacted as it grows")
		}
	}
	switch c := l.cfg; {
	case c.value(byName["replicaof"]) != "":
		return errors.New("replicaof is not allowed in cluster mode")
	case c.ClusterEndpointType == "unknown-endpoint":
		return errors.New("cluster-preferred-endpoint-type: a member always tells clients its host; use ip or hostname")
	case c.ClusterEndpointType == "hostname" && c.ClusterAnnounceHostname == "":
		return errors.New("cluster-preferred-endpoint-type hostname needs cluster-announce-hostname")
	}
	return l.cfg.checkPeerGuard()
}

// clusterRefusal returns why a running member cannot go from c to next by changing s.
func (c *Config) clusterRefusal(next *Config, s *setting) error {
	if !c.ClusterEnabled || next.value(s) == c.value(s) {
		return nil
	}
	if slices.ContainsFunc(fixedInCluster, func(fixed Setting) bool { return fixed.Name == s.name() }) {
		return fmt.Errorf("it is fixed at %q in a cluster: %s", c.value(s), alwaysSynced)
	}
	if s.is(identity) || s.name() == "port" || s.name() == "tls-port" {
		return errors.New("the other members know this one by it; restart it with the new value")
	}
	return next.checkPeerGuard()
}

// AuthenticatesPeers reports whether other members must prove that they are.
func (c *Config) AuthenticatesPeers() bool { return c.ClusterSecret != "" || c.ClusterTLS }

// checkPeerGuard refuses a peer port that would be a way round what guards the client port.
func (c *Config) checkPeerGuard() error {
	var guard string
	switch {
	case c.AuthenticatesPeers():
		return nil
	case c.RequirePass != "":
		guard = "requirepass"
	case c.ACLFile != "":
		guard = "aclfile"
	case slices.ContainsFunc(c.Users, restrictsDefaultUser):
		guard = "the rules of the default user"
	case c.Port == 0 && c.TLS.Port != 0 && c.TLS.AuthClients == "yes":
		guard = "tls-auth-clients"
	default:
		return nil
	}
	return fmt.Errorf("the peer port would be a way round %s: set cluster-secret, or tls-cluster", guard)
}

func restrictsDefaultUser(user acl.Definition) bool {
	open := []string{"on", "nopass", "~*", "+@all"}
	has := func(rule string) bool { return slices.Contains(user.Rules, rule) }
	takesAway := func(rule string) bool { return rule == "off" || strings.IndexAny(rule, "->#") == 0 }
	return user.Name == acl.DefaultName &&
		(slices.ContainsFunc(user.Rules, takesAway) || slices.ContainsFunc(open, func(rule string) bool { return !has(rule) }))
}

// clientPort returns the port that a member's clients are sent to, and what it is announced as.
func (c *Config) clientPort() (listening, announced int) {
	if c.Port == 0 || c.ClusterTLS && c.TLS.Port != 0 {
		return c.TLS.Port, cmp.Or(c.ClusterAnnounceTLSPort, c.ClusterAnnouncePort, c.TLS.Port)
	}
	return c.Port, cmp.Or(c.ClusterAnnouncePort, c.Port)
}

// PeerPort returns the port on which a member listens for the others.
func (c *Config) PeerPort() (int, error) {
	switch clients, _ := c.clientPort(); {
	case clients == 0:
		return 0, errors.New("cluster-enabled needs port or tls-port")
	case c.ClusterPort != 0:
		return c.ClusterPort, nil
	case clients+peerPortOffset > math.MaxUint16:
		return 0, fmt.Errorf("set cluster-port: its default, the client port plus %d, is beyond %d", peerPortOffset, math.MaxUint16)
	default:
		return clients + peerPortOffset, nil
	}
}

// Announced returns where clients and other members are told to find a member
// whose peer port listens at the given host and port.
func (c *Config) Announced(listenHost string, listenPort int) (host string, clientPort, peerPort int) {
	host = cmp.Or(c.ClusterAnnounceIP, c.ClusterAnnounceHostname, listenHost)
	if c.ClusterEndpointType == "hostname" {
		host = c.ClusterAnnounceHostname
	}
	_, clientPort = c.clientPort()
	return host, clientPort, cmp.Or(c.ClusterAnnounceBusPort, listenPort)
}
