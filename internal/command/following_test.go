package command_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/script"
	"github.com/riffledb/riffle/internal/snapshot"
)

// roomy is storage that is never loading or full.
type roomy struct{ command.Storage }

func (roomy) Loading() bool     { return false }
func (roomy) Reserve(int) error { return nil }

// A bareEngine has no server around it, and a clock that the test moves.
type bareEngine struct {
	*command.Engine
	t       *testing.T
	scripts script.Host
	now     time.Time
}

func newBareEngine(t *testing.T) *bareEngine {
	cfg, _, err := config.Load([]string{"--notify-keyspace-events", "Ex", "--hash-max-listpack-entries", "2"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	e := &bareEngine{t: t, now: epoch}
	e.Engine, err = command.NewEngine(command.Options{
		Config: cfg, Groups: append(command.Groups(), e.scripts.Commands()), Storage: roomy{},
		Clock: func() time.Time { return e.now }, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func (e *bareEngine) follow(on bool) { e.Exclusively(func(tx *keyspace.Tx) { e.SetFollowing(tx, on) }) }

func (e *bareEngine) replay(lines ...string) {
	e.t.Helper()
	r := e.NewLiveReplayer()
	defer r.Close()
	for _, line := range lines {
		if err := r.Apply(0, object.Deadline(e.now.UnixMilli()), bytes.Fields([]byte(line))); err != nil {
			e.t.Fatal(err)
		}
	}
}

type bareClient struct {
	*command.Session
	t      *testing.T
	worker *command.Worker
}

func (e *bareEngine) connect() bareClient {
	s, err := e.NewSession(command.Peer{Local: true, Hangup: func() {}})
	if err != nil {
		e.t.Fatal(err)
	}
	c := bareClient{s, e.t, e.NewWorker(func() {})}
	e.t.Cleanup(func() { s.Close(); c.worker.Trim() })
	return c
}

// expect sends inline commands, separated by semicolons, and checks how the replies end.
func (c bareClient) expect(requests, want string) {
	c.t.Helper()
	c.worker.Refresh()
	c.expectUnrefreshed(requests, want)
}

func (c bareClient) expectUnrefreshed(requests, want string) {
	c.t.Helper()
	var w resp.Writer
	c.Process(c.worker, []byte(strings.ReplaceAll(requests, ";", "\r\n")+"\r\n"), &w, 1<<20)
	if got := strings.Join(strings.Fields(string(w.Buf)), " "); !strings.Contains(got, want) || want == "" && got != "" {
		c.t.Errorf("%s: got %q, want %q", requests, got, want)
	}
}

func TestFollowerRefusesWrites(t *testing.T) {
	e := newBareEngine(t)
	c, queued, blocked := e.connect(), e.connect(), e.connect()
	queued.expect("MULTI;SET k 1", "+QUEUED")
	blocked.expect("BLPOP q 0", "")
	e.follow(true)
	c.expect("SET k 1", "-READONLY")
	c.expect("DELMATCH *", "-READONLY")
	c.expect(`EVAL "return redis.call('set','k',1)" 0`, "-READONLY")
	c.expect(`EVAL "return redis.call('exists','k')" 0`, ":0")
	c.expect("MULTI;SET k 1;EXEC", "replica. -EXECABORT")
	queued.expect("EXEC", "-EXECABORT Transaction discarded because of: READONLY")
	if blocked.expect("", "-UNBLOCKED"); !blocked.Closing() {
		t.Error("the blocked client stays connected")
	}
	e.follow(false)
	c.expect("SET k 1", "+OK")
}

func TestFollowerHidesWhatHasExpired(t *testing.T) {
	e := newBareEngine(t)
	c := e.connect()
	c.expect("SET k v PX 10;HSET packed a 1 b 2;HSET linked a 1 b 2 c 3;HSET spent a 1", ":1")
	c.expect("HPEXPIRE packed 10 FIELDS 1 a;HPEXPIRE linked 10 FIELDS 2 a c;HPEXPIRE spent 10 FIELDS 1 a;PFADD p x", ":1")
	e.follow(true)
	c.worker.Publish()
	before := e.Keyspace().Stats().Changes
	e.now = e.now.Add(time.Second)
	e.Keyspace().NewSweeper().Sweep(time.Second)
	c.expect("GET k;EXISTS k spent;PFCOUNT p;DBSIZE", "$-1 :0 :1 :5")
	for _, key := range []string{"packed", "linked"} {
		c.expect("HLEN "+key+";HGET "+key+" a;HGETALL "+key, ":1 $-1 *2 $1 b $1 2")
		c.expect("HSCAN "+key+" 0;HRANDFIELD "+key+" 5", "*2 $1 b $1 2 *1 $1 b")
		c.expect("HPAGE "+key+" BY FIELD LIMIT 5", "*2 $1 b $1 2")
	}
	if c.worker.Publish(); e.Keyspace().Stats().Changes != before {
		t.Error("readers changed the data")
	}
	e.now = epoch
	e.replay("PERSIST k", "HPERSIST linked FIELDS 1 a")
	e.now = e.now.Add(time.Second)
	c.expect("GET k;HLEN linked", "$1 v :2")
}

func TestReplayReachesClients(t *testing.T) {
	e := newBareEngine(t)
	e.follow(true)
	watcher, cache, subscriber, reader := e.connect(), e.connect(), e.connect(), e.connect()
	watcher.expect("WATCH k", "+OK")
	cache.expect("HELLO 3;CLIENT TRACKING ON;GET k", "+OK _")
	subscriber.expect("SUBSCRIBE __keyevent@0__:expired news", ":2")
	reader.expect("XREAD BLOCK 0 STREAMS s 0", "")
	e.replay("SET k v PX 5", "XADD s 1-1 f v", "PUBLISH news hello")
	watcher.expect("MULTI;EXEC", "*-1")
	cache.expect("", "invalidate *1 $1 k")
	reader.expect("", "1-1")
	subscriber.expect("", "hello")
	e.now = e.now.Add(time.Second)
	e.replay("UNLINK k")
	subscriber.expect("", "expired $1 k")
}

func TestRestoreWhileServing(t *testing.T) {
	source, e := newBareEngine(t), newBareEngine(t)
	source.connect().expect("MSET a 1 b 2 c 3;SCRIPT LOAD return", "$40")
	var image bytes.Buffer
	err := source.Keyspace().Snapshot(t.Context(), &image, func(_ *keyspace.Tx, h *snapshot.Header) error {
		h.Preamble = append(h.Preamble, source.scripts.Recreate()[0])
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	d, err := snapshot.NewDecoder(bytes.NewReader(image.Bytes()), int64(image.Len()))
	if err != nil {
		t.Fatal(err)
	}
	c, early := e.connect(), e.connect()
	c.expect(`SET old 1;FUNCTION LOAD "#!lua name=l\nredis.register_function('f',function() end)"`, "$1 l")
	early.expect("WATCH w x y z", "+OK")
	if err := e.Restore(t.Context(), d, func(int64) { c.expect("GET a", "-LOADING") }); err != nil {
		t.Fatal(err)
	}
	early.expectUnrefreshed("GET a", "-LOADING") // It would look in the wrong place.
	early.expect("MULTI;EXEC;MGET a b c old;FUNCTION LIST", "*-1 *4 $1 1 $1 2 $1 3 $-1 *0")
	c.expect("EVALSHA 63143b6f8007b98c53ca2149822777b3566f9241 0", "$-1")
	if n := e.Keyspace().WatchedKeys(); n != 0 {
		t.Errorf("%d keys are still watched", n)
	}

	failure := errors.New("cut short")
	err = e.Replace(func(r *command.Replayer) error {
		return errors.Join(r.Apply(0, 0, bytes.Fields([]byte("SET half 1"))), failure)
	})
	if c.expect("DBSIZE", ":0"); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
