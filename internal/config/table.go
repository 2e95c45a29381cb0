package config

import (
	"math"
	"slices"
	"time"
)

const (
	maxInt32 = math.MaxInt32
	maxInt64 = math.MaxInt64

	maxDatabases = 1024
)

var (
	evictionPolicy = oneOf("volatile-lru volatile-lfu volatile-random volatile-ttl volatile-lrm " +
		"allkeys-lru allkeys-lfu allkeys-random allkeys-lrm noeviction")
	oomMode = oneOf("no yes relative absolute").or("relative", "yes")
)

// settings declares every setting of Redis 8.8 and Valkey 9.1, and Riffle's own.
// A row that is neither honoured nor refused has no effect; to honour it, give
// it a field with [setting.in].
var settings = slices.Concat(generalSettings, replicationSettings, tlsSettings, httpSettings, clusterSettings)

var generalSettings = []*setting{
	// Honoured.
	declare("port", port, "6379").in(func(c *Config) any { return &c.Port }),
	declare("bind", addresses, "127.0.0.1 -::1", list).in(func(c *Config) any { return &c.Bind }),
	declare("unixsocket", text, "", immutable).in(func(c *Config) any { return &c.UnixSocket }),
	declare("unixsocketperm", permissions, "0", immutable).in(func(c *Config) any { return &c.UnixSocketPerm }),
	declare("tcp-keepalive", natural32, "300").
		in(func(c *Config) any { return duration{&c.TCPKeepalive, time.Second} }),
	declare("timeout", natural32, "0").in(func(c *Config) any { return duration{&c.Timeout, time.Second} }),
	declare("protected-mode", yesNo, "yes").in(func(c *Config) any { return &c.ProtectedMode }),
	declare("requirepass", text, "", secret).in(func(c *Config) any { return &c.RequirePass }),
	declare("aclfile", text, "", immutable).in(func(c *Config) any { return &c.ACLFile }),
	declare("acl-pubsub-default", oneOf("allchannels resetchannels"), "resetchannels").
		in(func(c *Config) any { return &c.ACLPubSubDefault }),
	declare("acllog-max-len", natural64, "128").in(func(c *Config) any { return &c.ACLLogMaxLen }),
	declare("maxclients", integer(1, math.MaxUint32), "10000").in(func(c *Config) any { return &c.MaxClients }),
	declare("databases", integer(1, maxDatabases), "16", immutable).in(func(c *Config) any { return &c.Databases }),
	declare("io-threads", integer(0, 256), "0", immutable).in(func(c *Config) any { return &c.IOThreads }),
	declare("dir", directory, "", protected).mergedBy(resolve).in(func(c *Config) any { return &c.Dir }),
	declare("pidfile", text, "", immutable).in(func(c *Config) any { return &c.PidFile }),
	declare("supervised", oneOf("upstart systemd auto no"), "no", immutable).in(func(c *Config) any { return &c.Supervised }),
	declare("logfile", text, "", immutable).in(func(c *Config) any { return &c.LogFile }),
	declare("loglevel", oneOf("debug verbose notice warning nothing"), "notice").
		in(func(c *Config) any { return &c.LogLevel }),
	declare("proto-max-bulk-len", sizeFrom(1<<20), "536870912").in(func(c *Config) any { return &c.ProtoMaxBulkLen }),
	declare("client-query-buffer-limit", sizeFrom(1<<20), "1073741824").
		in(func(c *Config) any { return &c.ClientQueryBufferLimit }),
	declare("client-output-buffer-limit", bufferLimits, "normal 0 0 0 slave 268435456 67108864 60 pubsub 33554432 8388608 60", list).
		mergedBy(joinLists).in(func(c *Config) any { return &c.OutputLimits }),
	declare("maxmemory", size, "0").in(func(c *Config) any { return &c.MaxMemory }),
	declare("maxmemory-policy", evictionPolicy, "noeviction").in(func(c *Config) any { return &c.MaxMemoryPolicy }),
	declare("maxmemory-samples", integer(1, 64), "5").in(func(c *Config) any { return &c.MaxMemorySamples }),
	declare("maxmemory-clients", sizeOrPercent, "0").in(func(c *Config) any { return &c.MaxMemoryClients }),
	declare("lfu-log-factor", natural32, "10").in(func(c *Config) any { return &c.LFULogFactor }),
	declare("lfu-decay-time", natural32, "1").in(func(c *Config) any { return &c.LFUDecayTime }),
	declare("busy-reply-threshold lua-time-limit", natural64, "5000").
		in(func(c *Config) any { return duration{&c.BusyReplyThreshold, time.Millisecond} }),
	declare("hash-max-listpack-entries hash-max-ziplist-entries", natural64, "512").
		in(func(c *Config) any { return &c.HashMaxListpackEntries }),
	declare("hash-max-listpack-value hash-max-ziplist-value", size, "64").
		in(func(c *Config) any { return &c.HashMaxListpackValue }),
	declare("set-max-intset-entries", natural64, "512").in(func(c *Config) any { return &c.SetMaxIntsetEntries }),
	declare("set-max-listpack-entries", natural64, "128").in(func(c *Config) any { return &c.SetMaxListpackEntries }),
	declare("set-max-listpack-value", natural64, "64").in(func(c *Config) any { return &c.SetMaxListpackValue }),
	declare("zset-max-listpack-entries zset-max-ziplist-entries", natural64, "128").
		in(func(c *Config) any { return &c.ZsetMaxListpackEntries }),
	declare("zset-max-listpack-value zset-max-ziplist-value", size, "64").
		in(func(c *Config) any { return &c.ZsetMaxListpackValue }),
	declare("hll-sparse-max-bytes", size, "3000").in(func(c *Config) any { return &c.HLLSparseMaxBytes }),
	declare("list-max-listpack-size list-max-ziplist-size", signed32, "-2").
		in(func(c *Config) any { return &c.ListMaxListpackSize }),
	declare("stream-idmp-duration", integer(1, 86400), "100").in(func(c *Config) any { return &c.StreamIdmpDuration }),
	declare("stream-idmp-maxsize", integer(1, 10000), "100").in(func(c *Config) any { return &c.StreamIdmpMaxsize }),
	declare("stream-node-max-bytes", size, "4096").in(func(c *Config) any { return &c.StreamNodeMaxBytes }),
	declare("stream-node-max-entries", natural64, "100").in(func(c *Config) any { return &c.StreamNodeMaxEntries }),
	declare("notify-keyspace-events", eventClasses, "").shownAs(shownEventClasses).
		in(func(c *Config) any { return &c.NotifyKeyspaceEvents }),
	declare("tracking-table-max-keys", natural64, "1000000").in(func(c *Config) any { return &c.TrackingTableMaxKeys }),
	declare("scan-exact-count", yesNo, "no").in(func(c *Config) any { return &c.ScanExactCount }),
	declare("appendonly", yesNo, "yes").in(func(c *Config) any { return &c.AppendOnly }),
	declare("appendfsync", oneOf("everysec always no"), "everysec").
		in(func(c *Config) any { return &c.AppendFsync }),
	declare("auto-aof-rewrite-min-size", size, "67108864").in(func(c *Config) any { return &c.AutoAOFRewriteMinSize }),
	declare("auto-aof-rewrite-percentage", natural32, "100").
		in(func(c *Config) any { return &c.AutoAOFRewritePercentage }),
	declare("save", savePoints, "3600 1 300 100 60 10000", list, accumulates).
		in(func(c *Config) any { return &c.save }),
	declare("stop-writes-on-bgsave-error", yesNo, "yes").in(func(c *Config) any { return &c.StopWritesOnBgsaveError }),
	declare("min-replicas-max-lag min-slaves-max-lag", natural32, "10").
		in(func(c *Config) any { return duration{&c.MinReplicasMaxLag, time.Second} }),
	declare("min-replicas-to-write min-slaves-to-write", natural32, "0").
		in(func(c *Config) any { return &c.MinReplicasToWrite }),
	declare("aof-load-truncated", yesNo, "yes").in(func(c *Config) any { return &c.AOFLoadTruncated }),
	declare("rdbcompression", yesNo, "yes").in(func(c *Config) any { return &c.RDBCompression }),
	declare("rdb-dialect", oneOf("redis valkey"), "redis").in(func(c *Config) any { return &c.RDBDialect }),
	declare("dbfilename", baseName("dbfilename", "filename"), "dump.rdb", protected).
		in(func(c *Config) any { return &c.DBFilename }),
	declare("appenddirname", baseName("appenddirname", "dirname"), "appendonlydir", immutable).
		in(func(c *Config) any { return &c.AppendDirname }),
	declare("appendfilename", baseName("appendfilename", "filename"), "appendonly.aof", immutable).
		in(func(c *Config) any { return &c.AppendFilename }),
	declare("on-changed-rdb", oneOf("stop import ignore"), "stop").
		in(func(c *Config) any { return &c.OnChangedRDB }),
	declare("enable-debug-command", oneOf("no yes local"), "no", immutable).
		in(func(c *Config) any { return &c.EnableDebugCommand }),
	declare("enable-protected-configs", oneOf("no yes local"), "no", immutable).
		in(func(c *Config) any { return &c.EnableProtectedConfigs }),
	declare("latency-monitor-threshold", natural64, "0").
		in(func(c *Config) any { return duration{&c.LatencyMonitorThreshold, time.Millisecond} }),
	declare("latency-tracking", yesNo, "yes").
		in(func(c *Config) any { return &c.LatencyTracking }),
	declare("latency-tracking-info-percentiles", percentiles, "50 99 99.9", list).
		in(func(c *Config) any { return &c.LatencyPercentiles }),
	declare("slowlog-entry-max-argc", integer(2, maxInt32), "32").
		in(func(c *Config) any { return &c.SlowlogMaxArgs }),
	declare("slowlog-entry-max-string-len", positive64, "128").
		in(func(c *Config) any { return &c.SlowlogMaxArgLen }),
	declare("slowlog-log-slower-than", threshold, "10000").inValkey("commandlog-execution-slower-than").
		in(func(c *Config) any { return duration{&c.SlowlogThreshold, time.Microsecond} }),
	declare("slowlog-max-len", natural64, "128").inValkey("commandlog-slow-execution-max-len").
		in(func(c *Config) any { return &c.SlowlogMaxLen }),

	// Refused, unless left at the default.
	declare("unixsocketgroup", text, "", immutable, hidden).
		refusedAs("Riffle cannot change the socket's group; run it in that group"),
	declare("rdma-port", port, "0", hidden).refusedAs("Riffle has no RDMA"),

	// Access control.
	declare("enable-module-command", oneOf("no yes local"), "no", immutable),
	declare("lua-enable-deprecated-api", yesNo, "no", immutable, hidden).inValkey("lua-enable-insecure-api"),

	// Cluster.
	declare("cluster-allow-pubsubshard-when-down", yesNo, "yes"),
	declare("cluster-allow-reads-when-down", yesNo, "no").ignoredAs("READONLY is how a client asks for reads that may be stale"),
	declare("cluster-allow-replica-migration", yesNo, "yes"),
	declare("cluster-announce-human-nodename", nodeName, ""),
	declare("cluster-compatibility-sample-ratio", integer(0, 100), "0"),
	declare("cluster-config-file", text, "nodes.conf", immutable).ignoredAs("the map of the cluster is kept in the Raft log"),
	declare("cluster-link-sendbuf-limit", size, "0"),
	declare("cluster-migration-barrier", natural32, "1"),
	declare("cluster-node-timeout", natural64, "15000").ignoredAs("cluster-election-timeout says how soon a leader is replaced"),
	declare("cluster-ping-interval", natural64, "0", hidden),
	declare("cluster-replica-no-failover cluster-slave-no-failover", yesNo, "no").ignoredAs("any member may be elected"),
	declare("cluster-replica-validity-factor cluster-slave-validity-factor", natural32, "10"),
	declare("cluster-require-full-coverage", yesNo, "yes").ignoredAs("a shard serves whatever happens to the others"),
	declare("cluster-slot-migration-handoff-max-lag-bytes", size, "1048576"),
	declare("cluster-slot-migration-max-archived-tasks", positive32, "32", hidden),
	declare("cluster-slot-migration-sync-buffer-drain-timeout", natural64, "60000", hidden),
	declare("cluster-slot-migration-write-pause-timeout", natural64, "10000"),
	declare("cluster-slot-stats-enabled", someOf("no yes cpu net mem"), "no", list),

	// Persistence.
	declare("aof-disable-auto-gc", yesNo, "no", hidden),
	declare("aof-load-corrupt-tail-max-size", natural64, "0"),
	declare("aof-rewrite-cpulist aof_rewrite_cpulist", text, "", immutable),
	declare("aof-rewrite-incremental-fsync", yesNo, "yes"),
	declare("aof-timestamp-enabled", yesNo, "no"),
	declare("aof-use-rdb-preamble", yesNo, "yes"),
	declare("bgsave-cpulist bgsave_cpulist", text, "", immutable),
	declare("key-load-delay", signed32, "0", hidden),
	declare("loading-process-events-interval-bytes", integer(1024, maxInt32), "524288", hidden),
	declare("no-appendfsync-on-rewrite", yesNo, "no"),
	declare("rdb-del-sync-files", yesNo, "no"),
	declare("rdb-key-save-delay", signed32, "0", hidden),
	declare("rdb-save-incremental-fsync", yesNo, "yes"),
	declare("rdbchecksum", yesNo, "yes", immutable),
	declare("sanitize-dump-payload", oneOf("no yes clients"), "no"),
	declare("shutdown-on-sigint", shutdownOptions, "default", list),
	declare("shutdown-on-sigterm", shutdownOptions, "default", list),

	// Memory and data types.
	declare("active-defrag-cycle-max", integer(1, 99), "25"),
	declare("active-defrag-cycle-min", integer(1, 99), "1"),
	declare("active-defrag-ignore-bytes", sizeFrom(1), "104857600"),
	declare("active-defrag-max-scan-fields", positive64, "1000"),
	declare("active-defrag-threshold-lower", integer(0, 1000), "10"),
	declare("active-defrag-threshold-upper", integer(0, 1000), "100"),
	declare("active-expire-effort", integer(1, 10), "1"),
	declare("activedefrag", yesNo, "no").ignoredAs("Riffle always compacts its memory"),
	declare("activerehashing", yesNo, "yes"),
	declare("array-slice-size", integer(256, 65536).and(isPowerOfTwo, "array-slice-size must be a power of two"), "4096"),
	declare("array-sparse-kmax", integer(0, 256), "10"),
	declare("array-sparse-kmin", integer(0, 256), "5"),
	declare("disable-thp", yesNo, "yes", immutable),
	declare("jemalloc-bg-thread", yesNo, "yes"),
	declare("lazyexpire-nested-arbitrary-keys", yesNo, "yes", hidden),
	declare("lazyfree-lazy-eviction", yesNo, "no"),
	declare("lazyfree-lazy-expire", yesNo, "no"),
	declare("lazyfree-lazy-server-del", yesNo, "no"),
	declare("lazyfree-lazy-user-del", yesNo, "no"),
	declare("lazyfree-lazy-user-flush", yesNo, "no"),
	declare("list-compress-depth", natural32, "0"),
	declare("maxmemory-eviction-tenacity", integer(0, 100), "10"),
	declare("vset-force-single-threaded-execution", yesNo, "no"),

	// Logs, events and statistics.
	declare("always-show-logo", yesNo, "no", immutable),
	declare("crash-log-enabled", yesNo, "yes"),
	declare("crash-memcheck-enabled", yesNo, "yes"),
	declare("hide-user-data-from-log", yesNo, "no"),
	declare("ignore-warnings", text, ""),
	declare("key-memory-histograms", yesNo, "no"),
	declare("syslog-enabled", yesNo, "no", immutable),
	declare("syslog-facility", oneOf("user local0 local1 local2 local3 local4 local5 local6 local7"), "local0", immutable),
	declare("syslog-ident", text, "redis", immutable),
	declare("tcp-backlog", natural32, "511", immutable),
	declare("watchdog-period", natural32, "0", hidden),

	// The process and its connections.
	declare("bind-source-addr", text, ""),
	declare("bio-cpulist bio_cpulist", text, "", immutable),
	declare("daemonize", yesNo, "no", immutable).ignoredAs("Riffle stays in the foreground"),
	declare("dynamic-hz", yesNo, "yes"),
	declare("hz", clamped(1, 500), "10"),
	declare("locale-collate", text, ""),
	declare("lookahead", positive32, "16"),
	declare("max-new-connections-per-cycle", integer(1, 1000), "10"),
	declare("oom-score-adj", oomMode, "no"),
	declare("oom-score-adj-values", oomScores, "0 200 800", list),
	declare("prefetch-batch-max-size", integer(0, 128), "16", hidden),
	declare("proc-title-template", titleTemplate, "{title} {listen-addr} {server-mode}"),
	declare("server-cpulist server_cpulist", text, "", immutable),
	declare("set-proc-title", yesNo, "yes", immutable),
	declare("socket-mark-id", integer(0, math.MaxUint32), "0", immutable),
	declare("use-exit-on-panic", yesNo, "no", hidden),

	// Only in Valkey.
	declare("active-defrag-cycle-us", integer(0, 100000), "500", hidden),
	declare("availability-zone", text, "", hidden),
	declare("cluster-announce-client-ipv4", ipAddress, "", hidden),
	declare("cluster-announce-client-ipv6", ipAddress, "", hidden),
	declare("cluster-announce-client-port", port, "0", hidden),
	declare("cluster-announce-client-tls-port", port, "0", hidden),
	declare("cluster-blacklist-ttl", natural64, "60", hidden),
	declare("cluster-config-save-behavior", oneOf("sync best-effort"), "sync", hidden),
	declare("cluster-databases", positive32, "1", immutable, hidden),
	declare("cluster-manual-failover-timeout", positive32, "5000", hidden),
	declare("cluster-message-gossip-perc", integer(1, 100), "10", hidden),
	declare("cluster-slot-migration-log-max-len", natural64, "1000", hidden),
	declare("commandlog-large-reply-max-len", natural64, "128", hidden),
	declare("commandlog-large-request-max-len", natural64, "128", hidden),
	declare("commandlog-reply-larger-than", threshold, "1048576", hidden),
	declare("commandlog-request-larger-than", threshold, "1048576", hidden),
	declare("debug-context", text, "", hidden),
	declare("dual-channel-replication-enabled", yesNo, "no", hidden),
	declare("enable-debug-assert", yesNo, "no", immutable, hidden),
	declare("extended-redis-compatibility", yesNo, "no", hidden),
	declare("hash-seed", text, "", immutable, hidden),
	declare("import-mode", yesNo, "no", hidden),
	declare("io-threads-always-active", yesNo, "no", hidden),
	declare("log-format", oneOf("legacy logfmt json"), "legacy", hidden),
	declare("log-timestamp-format", oneOf("legacy iso8601 milliseconds"), "legacy", hidden),
	declare("min-io-threads-avoid-copy-reply", natural32, "7", hidden),
	declare("min-string-size-avoid-copy-reply", natural32, "16384", hidden),
	declare("min-string-size-avoid-copy-reply-threaded", natural32, "65536", hidden),
	declare("mptcp", yesNo, "no", immutable, hidden),
	declare("rdb-version-check", oneOf("strict relaxed"), "strict", hidden),
	declare("rdma-bind", addresses, "", hidden, list),
	declare("rdma-completion-vector", integer(-1, 1024), "-1", immutable, hidden),
	declare("rdma-rx-size", integer(65536, 16777216), "1048576", immutable, hidden),
	declare("repl-mptcp", yesNo, "no", immutable, hidden),
	declare("slot-migration-max-failover-repl-bytes", size.or("-1", "-1"), "0", hidden),
}

// refusedDirectives are not settings, and stop start-up whatever follows them.
var refusedDirectives = map[string]string{
	"loadmodule": "Riffle cannot load modules",
	"sentinel":   "Riffle is not a Sentinel",
}

// retiredNames were settings once, and linger in files.
var retiredNames = []string{
	"aof-load-broken", "aof-load-broken-max-size", "events-per-io-thread", "glueoutputbuf", "gopher-enabled",
	"hash-max-zipmap-entries", "hash-max-zipmap-value", "io-threads-do-reads", "list-max-ziplist-entries",
	"list-max-ziplist-value", "lua-replicate-commands", "really-use-vm", "shareobjects", "shareobjectspoolsize",
	"vm-enabled", "vm-max-memory", "vm-max-threads", "vm-page-size", "vm-pages", "vm-swap-file",
}
