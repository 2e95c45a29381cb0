package command

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
)

const (
	// Version is Riffle's own version.
	Version = "0.2.1"
	// RedisVersion is the version that clients are told, since they choose
	// which commands to send by it.
	RedisVersion = "8.8.0"
)

var infoCommands = []Command{memoryCommand, slowlogCommand, latencyCommand, monitorCommand, debugCommand, {
	Name: "INFO", Syntax: "[section [section ...]]", Summary: "Describe the server's state.",
	Arity: -1, Flags: Loading | Stale | Global | Undoable, Categories: AtDangerous, Serve: serveInfo,
}}

// facts are what stays the same while a server runs.
type facts struct {
	started       time.Time
	runID         string
	startupMemory int64
}

func newFacts(now time.Time, memory int64) facts {
	var id [20]byte
	rand.Read(id[:])
	return facts{now, hex.EncodeToString(id[:]), memory}
}

var infoSections = []struct {
	title string
	write func(*Session, *report)
}{
	{"Server", reportServer},
	{"Clients", reportClients},
	{"Memory", reportMemory},
	{"Persistence", reportPersistence},
	{"Stats", reportStats},
	{"Replication", reportReplication},
	{"CPU", reportCPU},
	{"Modules", func(*Session, *report) {}},
	{"Commandstats", reportCommands},
	{"Errorstats", reportErrors},
	{"Latencystats", reportLatencies},
	{"Cluster", reportCluster},
	{"Keyspace", reportKeyspace},
}

func serveInfo(s *Session, args resp.Args, w *resp.Writer) error {
	asked := map[string]bool{"default": len(args) == 1}
	for _, arg := range args[1:] {
		asked[lowerASCII(string(arg))] = true
	}
	s.worker.Publish()
	s.show(w)
	var r report
	for _, section := range infoSections {
		name := strings.ToLower(section.title)
		byDefault := name != "commandstats" && name != "latencystats"
		if asked["default"] && byDefault || asked["all"] || asked["everything"] || asked[name] {
			r.section(section.title)
			section.write(s, &r)
		}
	}
	w.Verbatim(r.String())
	return nil
}

// A report is the text of INFO.
type report struct{ strings.Builder }

func (r *report) section(title string) {
	if r.Len() > 0 {
		r.WriteString("\r\n")
	}
	r.WriteString("# " + title + "\r\n")
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func (r *report) field(name string, value any) {
	r.WriteString(name + ":" + lineBreaks.Replace(fmt.Sprint(value)) + "\r\n")
}

// bytes writes a size twice: exactly, and for people.
func (r *report) bytes(name string, n int64) {
	r.field(name, n)
	r.field(name+"_human", human(n))
}

func (r *report) decimal(name string, f float64) { r.field(name, fmt.Sprintf("%.2f", f)) }

func human(bytes int64) string {
	text, size := strconv.FormatInt(bytes, 10)+"B", float64(bytes)
	for _, unit := range "KMGTP" {
		if size /= 1024; size >= 1 {
			text = fmt.Sprintf("%.2f%c", size, unit)
		}
	}
	return text
}

func reportServer(s *Session, r *report) {
	now := s.engine.options.Clock()
	uptime := max(0, int64(now.Sub(s.engine.facts.started)/time.Second))
	executable, _ := os.Executable() // Where the system cannot tell, the field is empty.
	r.field("redis_version", RedisVersion)
	r.field("redis_git_sha1", revision())
	r.field("riffle_version", Version)
	r.field("redis_mode", s.mode())
	r.field("os", runtime.GOOS+" "+runtime.GOARCH)
	r.field("arch_bits", strconv.IntSize)
	r.field("go_version", runtime.Version())
	r.field("process_id", os.Getpid())
	r.field("run_id", s.engine.facts.runID)
	r.field("tcp_port", s.config.Port)
	r.field("server_time_usec", now.UnixMicro())
	r.field("uptime_in_seconds", uptime)
	r.field("uptime_in_days", uptime/(24*60*60))
	r.field("executable", executable)
	r.field("config_file", s.config.File)
}

// revision returns the start of the commit that was built, or zeros if the build does not say.
func revision() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%.8s", setting.Value)
			}
		}
	}
	return "00000000"
}

func reportClients(s *Session, r *report) {
	census := s.engine.clients.census()
	r.field("connected_clients", census.connected)
	r.field("maxclients", s.config.MaxClients)
	blocked, timed := s.engine.clients.countBlocked()
	awaited, always := s.engine.keyspace.AwaitedKeys()
	_, subscribers := s.engine.channels.Census()
	r.field("client_recent_max_input_buffer", census.mostInput)
	r.field("client_recent_max_output_buffer", census.mostOutput)
	r.field("watching_clients", census.watching)
	r.field("total_watched_keys", s.engine.keyspace.WatchedKeys())
	r.field("blocked_clients", blocked)
	tracking, _, _, _ := s.engine.tracking.census()
	r.field("tracking_clients", tracking)
	r.field("pubsub_clients", subscribers)
	r.field("clients_in_timeout_table", timed)
	r.field("total_blocking_keys", awaited)
	r.field("total_blocking_keys_on_nokey", always)
}

func reportPersistence(s *Session, r *report) { s.engine.options.Storage.Report(r.field) }

func reportStats(s *Session, r *report) {
	totals, rates := s.engine.counters.read()
	keys := s.engine.keyspace.Stats()
	r.field("total_connections_received", totals[connections])
	r.field("total_commands_processed", totals[commands])
	r.field("instantaneous_ops_per_sec", rates[commands])
	r.field("total_net_input_bytes", totals[bytesIn])
	r.field("total_net_output_bytes", totals[bytesOut])
	r.decimal("instantaneous_input_kbps", float64(rates[bytesIn])/1024)
	r.decimal("instantaneous_output_kbps", float64(rates[bytesOut])/1024)
	r.field("rejected_connections", totals[rejected])
	r.field("sync_full", totals[fullSyncs])
	r.field("sync_partial_ok", totals[partialSyncs])
	r.field("sync_partial_err", totals[refusedPartialSyncs])
	r.field("expired_subkeys", keys.ExpiredFields)
	r.field("expired_keys", keys.Expired)
	r.field("evicted_keys", keys.Evicted)
	r.field("evicted_clients", totals[evictedClients])
	s.engine.excess.report(s.engine.options.Clock(), r)
	r.field("keyspace_hits", keys.Hits)
	r.field("keyspace_misses", keys.Misses)
	channels, _ := s.engine.channels.Census()
	r.field("pubsub_channels", channels[pubsub.Channel])
	r.field("pubsub_patterns", channels[pubsub.Pattern])
	r.field("pubsubshard_channels", channels[pubsub.ShardChannel])
	_, tracked, readers, prefixes := s.engine.tracking.census()
	r.field("tracking_total_keys", tracked)
	r.field("tracking_total_items", readers)
	r.field("tracking_total_prefixes", prefixes)
	r.field("migrate_cached_sockets", 0) // MIGRATE connects anew each time.
	r.field("total_error_replies", totals[errorReplies])
	r.field("client_query_buffer_limit_disconnections", totals[queryLimitDrops])
	r.field("client_output_buffer_limit_disconnections", totals[outputLimitDrops])
	reportSlowlog(s, r)
	reportDenials(s, r)
}

func reportReplication(s *Session, r *report) {
	if s.cluster != nil {
		reportShard(s.cluster.View(), r)
		return
	}
	s.engine.options.Replication.Report(r.field)
}

func reportCPU(_ *Session, r *report) {
	user, system := process.CPUTime()
	r.field("used_cpu_sys", fmt.Sprintf("%.6f", system.Seconds()))
	r.field("used_cpu_user", fmt.Sprintf("%.6f", user.Seconds()))
}

func reportKeyspace(s *Session, r *report) {
	for db := range s.tx.Databases() {
		if c := s.tx.Census(db); c != (keyspace.Census{}) {
			r.field("db"+strconv.Itoa(db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d,subexpiry=%d",
				c.Keys, c.Expiring, c.MeanTTL.Milliseconds(), c.ExpiringHashes))
		}
	}
}
