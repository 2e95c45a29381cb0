package config

import (
	"maps"
	"time"
)

// Replication is the settings of Redis's replication protocol.
type Replication struct {
	ReplicaOf                []string // The primary's host and port, or nothing.
	PrimaryUser, PrimaryAuth string

	ReplicaReadOnly, ReplicaServeStaleData bool
	// These are what Sentinel is told.
	ReplicaAnnounced                     bool
	ReplicaAnnounceIP                    string
	ReplicaAnnouncePort, ReplicaPriority int

	ReplBacklogSize int64
	ReplBacklogTTL  time.Duration // 0 is for ever.
	ReplPingPeriod  time.Duration
	ReplTimeout     time.Duration
	ShutdownTimeout time.Duration
}

const (
	alwaysStreamed = "a full sync is made from a snapshot on disk, and begins at once"
	alwaysChecked  = "a full sync is kept on disk, and checked, before it replaces the data"
)

var replicationSettings = []*setting{
	declare("replicaof slaveof", primaryAddress, "", immutable, list).in(func(c *Config) any { return &c.ReplicaOf }),
	declare("masterauth", text, "", secret).inValkey("primaryauth").in(func(c *Config) any { return &c.PrimaryAuth }),
	declare("masteruser", text, "", secret).inValkey("primaryuser").in(func(c *Config) any { return &c.PrimaryUser }),
	declare("replica-read-only slave-read-only", yesNo, "yes").in(func(c *Config) any { return &c.ReplicaReadOnly }),
	declare("replica-serve-stale-data slave-serve-stale-data", yesNo, "yes").
		in(func(c *Config) any { return &c.ReplicaServeStaleData }),
	declare("replica-announced", yesNo, "yes").in(func(c *Config) any { return &c.ReplicaAnnounced }),
	declare("replica-announce-ip slave-announce-ip", text, "").in(func(c *Config) any { return &c.ReplicaAnnounceIP }),
	declare("replica-announce-port slave-announce-port", port, "0").in(func(c *Config) any { return &c.ReplicaAnnouncePort }),
	declare("replica-priority slave-priority", natural32, "100").in(func(c *Config) any { return &c.ReplicaPriority }),
	declare("repl-backlog-size", sizeFrom(1), "1048576").in(func(c *Config) any { return &c.ReplBacklogSize }),
	declare("repl-backlog-ttl", natural64, "3600").in(func(c *Config) any { return duration{&c.ReplBacklogTTL, time.Second} }),
	declare("repl-ping-replica-period repl-ping-slave-period", positive32, "10").
		in(func(c *Config) any { return duration{&c.ReplPingPeriod, time.Second} }),
	declare("repl-timeout", positive32, "60").in(func(c *Config) any { return duration{&c.ReplTimeout, time.Second} }),
	declare("shutdown-timeout", natural32, "10").in(func(c *Config) any { return duration{&c.ShutdownTimeout, time.Second} }),

	declare("propagation-error-behavior", oneOf("ignore panic panic-on-replicas"), "ignore").
		ignoredAs("a command that fails on a replica stops its link"),
	declare("repl-disable-tcp-nodelay", yesNo, "no"),
	declare("repl-diskless-load", oneOf("disabled on-empty-db swapdb flushdb").or("flush-before-load", "flushdb"), "disabled").
		ignoredAs(alwaysChecked),
	declare("repl-diskless-sync", yesNo, "yes").ignoredAs(alwaysStreamed),
	declare("repl-diskless-sync-delay", natural32, "5").ignoredAs(alwaysStreamed),
	declare("repl-diskless-sync-max-replicas", natural32, "0").ignoredAs(alwaysStreamed),
	declare("repl-rdb-channel", yesNo, "yes", hidden),
	declare("replica-full-sync-buffer-limit", size, "0"),
	declare("replica-ignore-disk-write-errors", yesNo, "no").ignoredAs("a replica waits until its journal has room"),
	declare("replica-ignore-maxmemory slave-ignore-maxmemory", yesNo, "yes").ignoredAs("a replica never evicts"),
	declare("replica-lazy-flush slave-lazy-flush", yesNo, "no"),
}

// WithPrimary returns a copy of c in which replicaof has the given value.
func (c *Config) WithPrimary(value string) (*Config, error) {
	next := new(*c)
	next.values = maps.Clone(c.values)
	return next, next.parseAndSet(byName["replicaof"], value)
}
