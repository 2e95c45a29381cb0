package console

// A metric is a field of INFO. It is a counter if its name ends in _total.
type metric struct {
	name, field, help string
	one               string // For a field that is a word: the one that counts as 1.
	micros            bool   // The field is in microseconds, and the metric in seconds.
}

var buildInfo = metric{name: "build_info", help: "Always 1."}

var plainMetrics = []metric{
	{name: "uptime_seconds", field: "uptime_in_seconds", help: "Time since the server started."},
	{name: "loading", field: "loading", help: "1 while the data is being loaded."},

	{name: "clients", field: "connected_clients", help: "Connected clients."},
	{name: "clients_max", field: "maxclients", help: "The maxclients setting."},
	{name: "clients_blocked", field: "blocked_clients", help: "Clients in a blocking command."},
	{name: "clients_subscribed", field: "pubsub_clients", help: "Clients with a subscription."},
	{name: "clients_evicted_total", field: "evicted_clients", help: "Clients dropped by maxmemory-clients."},
	{name: "connections_total", field: "total_connections_received", help: "Connections accepted."},
	{name: "connections_rejected_total", field: "rejected_connections", help: "Connections refused."},
	{name: "network_received_bytes_total", field: "total_net_input_bytes", help: "Bytes of requests."},
	{name: "network_sent_bytes_total", field: "total_net_output_bytes", help: "Bytes of replies."},
	{name: "auth_failures_total", field: "acl_access_denied_auth", help: "Failed attempts to sign in."},
	{name: "slow_commands_total", field: "slowlog_commands_count", help: "Calls that entered the slow log."},

	{name: "memory_used_bytes", field: "used_memory", help: "Memory of the data and its indexes."},
	{name: "memory_peak_bytes", field: "used_memory_peak", help: "The most that the data and its indexes have used."},
	{name: "memory_max_bytes", field: "maxmemory", help: "The maxmemory setting; 0 is no limit."},
	{name: "memory_order_indexes_bytes", field: "used_memory_order_indexes", help: "Memory of the indexes for paging."},
	{name: "memory_prefix_index_bytes", field: "used_memory_prefix_index", help: "Memory of the index of keys."},

	{name: "keyspace_hits_total", field: "keyspace_hits", help: "Reads that found their key."},
	{name: "keyspace_misses_total", field: "keyspace_misses", help: "Reads that did not find their key."},
	{name: "keys_expired_total", field: "expired_keys", help: "Keys deleted at their deadline."},
	{name: "keys_evicted_total", field: "evicted_keys", help: "Keys deleted by maxmemory."},

	{name: "journal_enabled", field: "aof_enabled", help: "1 if writes are journaled."},
	{name: "journal_bytes", field: "aof_current_size", help: "Size of the snapshot and journal."},
	{name: "journal_write_ok", field: "aof_last_write_status", one: "ok", help: "1 if the last write to the journal succeeded."},
	{name: "journal_compaction_ok", field: "aof_last_bgrewrite_status", one: "ok", help: "1 if the last compaction succeeded."},
	{name: "save_ok", field: "rdb_last_bgsave_status", one: "ok", help: "1 if the last save succeeded."},
	{name: "save_timestamp_seconds", field: "rdb_last_save_time", help: "When the data was last saved."},

	{name: "primary", field: "role", one: "master", help: "1 on a primary or a shard's leader."},
	{name: "replicas", field: "connected_slaves", help: "Connected replicas."},
	{name: "replication_link_up", field: "master_link_status", one: "up", help: "On a replica, 1 if its primary is connected."},
	{name: "replication_offset", field: "master_repl_offset", help: "Position in the stream of writes."},
	{name: "cluster_ok", field: "cluster_state", one: "ok", help: "1 if every slot is served."},
	{name: "cluster_slots_ok", field: "cluster_slots_ok", help: "Slots that are served."},
	{name: "cluster_shards", field: "cluster_size", help: "Shards that own slots."},
	{name: "cluster_members", field: "cluster_known_nodes", help: "Members of the cluster."},
}

// families are the lines of INFO that name something, and list values for it.
var families = []struct {
	prefix, label string
	metrics       []metric
}{
	{"db", "db", []metric{
		{name: "keys", field: "keys", help: "Keys."},
		{name: "keys_expiring", field: "expires", help: "Keys with a deadline."},
	}},
	{"cmdstat_", "command", []metric{
		{name: "commands_total", field: "calls", help: "Calls that ran."},
		{name: "commands_seconds_total", field: "usec", micros: true, help: "Time spent running commands."},
		{name: "commands_failed_total", field: "failed_calls", help: "Calls that ran and failed."},
		{name: "commands_rejected_total", field: "rejected_calls", help: "Calls that were refused before they ran."},
	}},
	{"errorstat_", "code", []metric{
		{name: "errors_total", field: "count", help: "Error replies."},
	}},
}
