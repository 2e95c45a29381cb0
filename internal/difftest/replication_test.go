package difftest

import (
	"flag"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

var (
	commonSettings      = []string{"--databases", strconv.Itoa(databases), "--proto-max-bulk-len", "1mb", "--repl-diskless-sync-delay", "0"}
	replicationSettings = append(strings.Fields(thresholds["tiny"]), commonSettings...)
)

func startRiffle(t testing.TB, args ...string) string { return servertest.Start(t, args...).Addr }

// startValkey leaves out the settings that it is given, some of which Valkey lacks.
func startValkey(t testing.TB, _ ...string) string {
	return redistest.StartValkey(t, commonSettings...)
}

func TestRedisFollows(t *testing.T)  { testReplication(t, startRiffle, redistest.StartRedis, nil) }
func TestFollowsItself(t *testing.T) { testReplication(t, startRiffle, startRiffle, nil) }

// Redis and Valkey do not pass on quite all that they do, so Riffle is held to a replica of their own.
func TestFollowsRedis(t *testing.T) {
	testReplication(t, redistest.StartRedis, startRiffle, redistest.StartRedis)
}

func TestFollowsValkey(t *testing.T) {
	testReplication(t, startValkey, startRiffle, startValkey)
}

// isQuickRun reports whether the seeds were left alone. Each family then stops at its first comparison.
func isQuickRun() bool {
	quick := true
	flag.Visit(func(f *flag.Flag) { quick = quick && !strings.HasPrefix(f.Name, "seed") })
	return quick
}

type starter = func(t testing.TB, args ...string) (addr string)

// A replicaSet has a model, whose data the replica must have: the primary, or another replica.
type replicaSet struct {
	primary, replica, model *redistest.Conn
	addr                    string
	replicas                int
	// judge is set if the primary is Valkey.
	judge *redistest.Conn
	// twins means that the model and the replica are both Riffle.
	twins bool
}

func (s *replicaSet) attach(t *testing.T, start starter) *redistest.Conn {
	replica := redistest.Dial(t, start(t, replicationSettings...))
	host, port, _ := net.SplitHostPort(s.addr)
	replica.Do("REPLICAOF", host, port)
	redistest.Eventually(t, "the link is up", func() bool { return replica.Info("master_link_status") == "up" })
	s.replicas++
	return replica
}

// testReplication sends random commands to a primary, and compares whole data sets.
func testReplication(t *testing.T, primary, replica, model starter) {
	t.Parallel()
	s := &replicaSet{addr: primary(t, replicationSettings...)}
	s.primary, s.replica = redistest.Dial(t, s.addr), s.attach(t, replica)
	if strings.Contains(s.primary.Do("INFO", "server").Text, "valkey_version") {
		s.judge = redistest.Dial(t, startRiffle(t))
	}
	if s.model = s.primary; model != nil {
		s.model = s.attach(t, model)
	}
	s.twins = s.model.Info("riffle_version") != "" && s.replica.Info("riffle_version") != ""
	for _, f := range families {
		for i := range (*seedCount + 1) / 2 {
			s.run(t, f, *firstSeed+i)
		}
	}
	if syncs := s.primary.InfoInt("sync_full"); syncs != s.replicas {
		t.Errorf("there were %d full syncs, which may have hidden a difference", syncs)
	}
}

func (s *replicaSet) run(t *testing.T, f *family, seed uint64) {
	clients := []*redistest.Conn{redistest.Dial(t, s.addr), redistest.Dial(t, s.addr)}
	defer clients[0].Close()
	defer clients[1].Close()
	s.primary.Do("FLUSHALL")
	var recent []string
	defer func() {
		if t.Failed() { // Also if a server hangs up.
			t.Logf("that was family %s, seed %d, after:\n%.20000s", f.name, seed, strings.Join(recent, "\n"))
		}
	}()
	var inMulti [2]bool
	for _, step := range script(f, seed) {
		switch {
		case step.args == nil:
			if difference := s.compare(); difference != "" {
				t.Fatal(difference)
			}
			if recent = nil; isQuickRun() {
				return
			}
		case hasWord(step.args, "ENTRIESREAD"), hasWord(step.args, "ENTRIESADDED"):
			// A group would have read more than there ever was, which no replica accepts.
		case hasWord(step.args, "STOREDIST") && s.model != s.primary:
			// Riffle would work the distances out again, to another last digit.
		case s.judge != nil && hasWord(step.args[:1], "FUNCTION") && strings.Contains(strings.Join(step.args, " "), "redis.log()"):
			// Valkey 9.1 hangs up on a library that does this as it loads.
		case s.onlyValkeyAccepts(step.args), ruleFor(step.args).neverQueued && inMulti[step.client]:
		default:
			recent = append(recent, commandLine(step.args))
			sendQueuedIfNeedBe(clients[step.client], step.args)
			inMulti[step.client] = hasWord(step.args[:1], "MULTI") || inMulti[step.client] && !hasWord(step.args[:1], "EXEC")
		}
	}
}

// onlyValkeyAccepts reports whether Redis would refuse a call about a hash that
// Valkey might not: a deadline thousands of years away, or a misspelt FIELDS.
func (s *replicaSet) onlyValkeyAccepts(args []string) bool {
	return s.judge != nil && strings.HasPrefix(strings.ToUpper(args[0]), "H") && strings.HasPrefix(s.judge.Do(args...).Raw, "-ERR")
}

// sendQueuedIfNeedBe keeps a command that might block from doing so.
func sendQueuedIfNeedBe(c *redistest.Conn, args []string) {
	if ruleFor(args).onlyQueued && !c.Do("MULTI").IsError() {
		defer c.Do("EXEC")
	}
	c.Do(args...)
}

func (s *replicaSet) compare() (difference string) {
	primary, replica, all := s.primary, s.replica, strconv.Itoa(s.replicas)
	primary.Do("PUBLISH", "so that WAIT has", "something to wait for")
	if primary.Do("WAIT", all, "10000").Text != all {
		return "the replica has stopped: " + replica.Do("INFO", "replication").Text
	}
	if errors := replica.Do("INFO", "errorstats", "stats").Text; strings.Contains(errors, "unexpected_error_replies") &&
		!strings.Contains(errors, "unexpected_error_replies:0") {
		return "commands failed on the replica: " + errors
	}
	want, got := dataSetOf(s.model), dataSetOf(replica)
	if s.twins {
		want["the order"], got["the order"] = orderOf(s.model), orderOf(replica)
	}
	return firstDifference(want, got)
}

// dataSetOf describes every key, to the millisecond, and the functions.
func dataSetOf(c *redistest.Conn) map[string]string {
	data := map[string]string{}
	for _, library := range c.Do("FUNCTION", "LIST", "WITHCODE").Items {
		data["library "+library.Items[1].Text] = library.Items[len(library.Items)-1].Text
	}
	for db := range databases {
		c.Do("SELECT", strconv.Itoa(db))
		for _, key := range c.Do("KEYS", "*").Strings() {
			data[fmt.Sprintf("%q in database %d", key, db)] = c.Do("PEXPIRETIME", key).Text + " " + valueOf(c, key)
		}
	}
	return data
}

// orderOf describes what a client may hold across a failover: scan cursors, and the tokens of added order.
func orderOf(c *redistest.Conn) string {
	var order []string
	for db := range databases {
		c.Do("SELECT", strconv.Itoa(db))
		order = append(order, c.Do("SCAN", "0", "COUNT", "3").String())
		for _, key := range c.Do("SCAN", "0", "COUNT", "1000", "TYPE", "hash").Items[1].Strings() {
			for _, end := range [][]string{nil, {"REV"}} {
				order = append(order, key, c.Do(append([]string{"HPAGE", key, "LIMIT", "1"}, end...)...).String())
			}
		}
	}
	return strings.Join(order, " ")
}

func valueOf(c *redistest.Conn, key string) string {
	switch kind := c.Do("TYPE", key).Text; kind {
	case "string":
		return c.Do("GET", key).String()
	case "list":
		return kind + c.Do("LRANGE", key, "0", "-1").String()
	case "set":
		return fmt.Sprint(kind, sortedGroups(c.Do("SMEMBERS", key).Items, 1))
	case "zset":
		var members []string
		for pair := range slices.Chunk(c.Do("ZRANGE", key, "0", "-1", "WITHSCORES").Strings(), 2) {
			score, _ := strconv.ParseFloat(pair[1], 64) // Each server has its own way to spell one.
			members = append(members, fmt.Sprint(pair[0], "=", score+0))
		}
		return fmt.Sprint(kind, members)
	case "stream":
		return streamOf(c.Do("XINFO", "STREAM", key, "FULL", "COUNT", "0"))
	default:
		var fields []string
		for pair := range slices.Chunk(c.Do("HGETALL", key).Strings(), 2) {
			fields = append(fields, fmt.Sprint(pair, c.Do("HPEXPIRETIME", key, "FIELDS", "1", pair[0])))
		}
		return fmt.Sprint(kind, slices.Sorted(slices.Values(fields)))
	}
}

// unsharedOfStreams are the layout in memory, an estimate that Valkey makes in its
// own way, and what Redis's own replicas do not share.
var unsharedOfStreams = []string{
	"radix-tree-keys", "radix-tree-nodes", "lag", "seen-time", "active-time",
	"idmp-duration", "idmp-maxsize", "pids-tracked", "iids-tracked", "iids-added", "iids-duplicates", "nacked-count",
}

func streamOf(info reply) string {
	if len(info.Items) == 0 {
		return info.String()
	}
	var parts []string
	for i := 0; i < len(info.Items); i++ {
		if slices.Contains(unsharedOfStreams, info.Items[i].Text) {
			i++
		} else {
			parts = append(parts, streamOf(info.Items[i]))
		}
	}
	return fmt.Sprint(parts)
}
