package replica_test

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/snapshot"
)

// A stage is a primary that a test plays.
type stage struct {
	t        *testing.T
	listener net.Listener
}

func (n *node) followStage() stage {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { listener.Close() })
	n.pointAt(&node{addr: listener.Addr().String()})
	return stage{n.t, listener}
}

// answer sends text in reply to the next PSYNC, and returns that with its connection.
func (s stage) answer(text string) (c *redistest.Conn, request string) {
	conn, err := s.listener.Accept()
	if err != nil {
		s.t.Fatal(err)
	}
	for c = redistest.Over(s.t, conn); ; c.SendRaw("+OK\r\n") {
		if args := c.Receive().Strings(); args[0] == "PSYNC" {
			c.SendRaw(text)
			return c, strings.Join(args[1:], " ")
		}
	}
}

var someID = strings.Repeat("5", 40)

// fullSync returns a full sync that has the key "new" in a database, and libraries.
func fullSync(db int, libraries ...string) string {
	var file bytes.Buffer
	w := rdb.NewWriter(&file, 11, nil, rdb.Style{})
	for _, code := range libraries {
		w.Library([]byte(code))
	}
	w.Key(db, []byte("new"), object.String, object.Never)
	w.String([]byte("value"))
	_ = w.Finish() // A buffer takes anything.
	return fmt.Sprintf("+FULLRESYNC %s 100\r\n$%d\r\n%s", someID, file.Len(), &file)
}

// snapshotSync returns a full sync by a snapshot that has no keys, and one command.
func snapshotSync(command ...string) string {
	var file bytes.Buffer
	var args [][]byte
	for _, word := range command {
		args = append(args, []byte(word))
	}
	w, _ := snapshot.NewWriter(&file, snapshot.Header{Preamble: [][][]byte{args}}) // A buffer takes anything.
	_ = w.Finish()
	return fmt.Sprintf("+FULLRESYNC %s 100\r\n$%d\r\n%s", someID, file.Len(), &file)
}

func TestFailedFullSyncKeepsTheData(t *testing.T) {
	t.Parallel()
	good := fullSync(0)
	for cause, sent := range map[string]string{
		"the full sync broke off":         good[:len(good)-5],
		"checksum mismatch":               strings.Replace(good, "value", "VALUE", 1),
		"set databases to 17 or more":     fullSync(16),
		"Missing library metadata":        fullSync(0, "no library"),
		"checksum mismatch, at offset 12": strings.Replace(snapshotSync("SELECT", "0"), "SELECT", "select", 1),
		"has no place among":              snapshotSync("CONFIG", "SET", "requirepass", "x"),
		"Error compiling script":          snapshotSync("SCRIPT", "LOAD", "no script"),
		"answered PSYNC with":             "-NOMASTERLINK not now\r\n",
	} {
		replica := riffle(t)
		replica.expect("SET old 1", "OK")
		c, _ := replica.followStage().answer(sent)
		c.Close()
		redistest.Eventually(t, cause, func() bool { return strings.Contains(replica.Do("INFO").Text, cause) })
		replica.expect("REPLICAOF NO ONE;INCR old;KEYS *", `["old"]`)
		replica.restart()
		replica.expect("GET old", "2")
	}
}

func TestWhatCannotBeAppliedStopsTheLink(t *testing.T) {
	t.Parallel()
	for cause, commands := range map[string][]string{
		`Riffle has no command "VADD"`: {"MULTI", "INCR n", "VADD v VALUES 1 1 e", "EXEC"},
		"WRONGTYPE":                    {"LPUSH new x"},
		"has no place among":           {"SHUTDOWN"},
		"set databases to 100 or more": {"SELECT 99", "INCR n"},
	} {
		replica := riffle(t)
		primary, stream := replica.followStage(), ""
		for _, command := range append(append([]string{"INCR n"}, commands...), "INCR n") {
			stream += redistest.Encode(strings.Fields(command)...)
		}
		primary.answer(fullSync(0) + stream)
		replica.await("master_link_stopped", "1")
		replica.expect("INFO replication", strings.ReplaceAll(cause, `"`, `\"`))
		replica.expect("GET n", "1")

		replica.pointAt(&node{addr: primary.listener.Addr().String()})
		if _, request := primary.answer(fullSync(0)); request != "? -1" {
			t.Errorf("it asked to go on from %s", request)
		}
		replica.await("master_link_status", "up")
	}
}

func TestSilentPrimaryIsLeft(t *testing.T) {
	t.Parallel()
	replica := riffle(t, "--repl-timeout", "1")
	primary, whole := replica.followStage(), redistest.Encode("INCR", "n")
	primary.answer(fullSync(0) + whole + redistest.Encode("MULTI") + whole)
	if _, request := primary.answer("+CONTINUE\r\n"); request != fmt.Sprint(someID, " ", 101+len(whole)) {
		t.Errorf("it asked to go on from %s", request)
	}
	replica.expect("GET n", "1")
}

func TestSlowReplicaIsDropped(t *testing.T) {
	t.Parallel()
	primary := riffle(t, "--appendonly", "no", "--client-output-buffer-limit", "replica 2mb 0 0")
	primary.dial().Send("SYNC")
	primary.await("slave0", "ip=127.0.0.1,port=0,state=online")
	value := strings.Repeat("v", 1<<20)
	for i := 0; i < 100 && primary.InfoInt("connected_slaves") > 0; i++ {
		primary.Do("SET", "k", value)
	}
	primary.await("client_output_buffer_limit_disconnections", "1")
	if kept := primary.InfoInt("repl_backlog_histlen"); kept > 2<<20 {
		t.Errorf("the backlog keeps %d bytes", kept)
	}
}

func TestStreamEndsWithoutReplicas(t *testing.T) {
	t.Parallel()
	primary := riffle(t, "--repl-backlog-ttl", "1")
	primary.expect("SET k v;INFO replication", "master_repl_offset:0")
	riffle(t).follow(primary).expect("REPLICAOF NO ONE", "OK")
	primary.await("repl_backlog_active", "0")
}

func TestWaitPassesOverAReplicaThatIsStillLoading(t *testing.T) {
	t.Parallel()
	primary := riffle(t)
	primary.expect("SET k v", "OK")
	loader := primary.dial()
	loader.Send("PSYNC", "?", "-1")
	primary.await("slave0", "ip=127.0.0.1,port=0,state=online")
	primary.expect("WAIT 1 20", "0")
	loader.Send("REPLCONF", "ACK", "0")
	primary.expect("WAIT 1 0", "1")
}

func TestFailoverThatCannotFinish(t *testing.T) {
	t.Parallel()
	primary := riffle(t)
	mute := primary.dial()
	mute.Send("PSYNC", "?", "-1")
	primary.await("slave0", "ip=127.0.0.1,port=0,state=online")
	primary.expect("SET k 1;FAILOVER TIMEOUT 20;INCR k", "2")
	primary.expect("FAILOVER;INFO replication", "waiting-for-sync")
	primary.expect("REPLICAOF NO ONE", "not allowed while failing over")
	started := time.Now()
	if primary.expect("WAIT 1 20", "0"); time.Since(started) < 20*time.Millisecond {
		t.Error("WAIT did not wait")
	}
	primary.expect("FAILOVER ABORT;INCR k", "3")
}
