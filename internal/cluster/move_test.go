package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/cluster"
	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/slot"
)

// A pair is two shards, the first of which has the lower half of the slots.
type pair struct {
	t        *testing.T
	from, to clustertest.Shard
	target   string
}

// The tags {b} and {c} are in the lower half, and {a} is not.
var (
	lowerHalf = slot.Share(0, 2)
	slotOfB   = slot.Range{First: slot.Of([]byte("b")), Last: slot.Of([]byte("b"))}
)

func startPair(t *testing.T, members int, args ...string) *pair {
	shards := clustertest.Start(t, 2, members, append(args, "--enable-debug-command", "yes")...)
	return &pair{t, shards[0], shards[1], shards[1].Leader().View().Home.ID}
}

func (p *pair) move(r slot.Range) {
	p.t.Helper()
	if err := p.from.Leader().MoveSlots(p.t.Context(), r, p.target); err != nil {
		p.t.Fatal(err)
	}
}

// pauseAt begins a move, and returns when it has reached a stage. It goes on from
// there when finish is called, which waits for its end.
func (p *pair) pauseAt(r slot.Range, stage string) (finish func() error) {
	reached, resume, over := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	source, once := p.from.Leader(), sync.OnceFunc(func() { close(reached) })
	source.ObserveMoves(func(at string) {
		if at == stage {
			once()
			select {
			case <-resume:
			case <-p.t.Context().Done():
			}
		}
	})
	node := source.Node
	go func() { over <- node.MoveSlots(p.t.Context(), r, p.target) }()
	<-reached
	return func() error {
		close(resume)
		return <-over
	}
}

// run sends commands, which are separated by semicolons, and returns the last reply.
func run(t *testing.T, c *redistest.Conn, script string) (last redistest.Reply) {
	t.Helper()
	for line := range strings.SplitSeq(script, ";") {
		if last = c.Do(strings.Fields(line)...); last.IsError() {
			t.Fatalf("%s: %s", line, last.Text)
		}
	}
	return last
}

func wantReply(t *testing.T, c *redistest.Conn, script, want string) {
	t.Helper()
	if got := run(t, c, script).String(); !strings.Contains(got, want) {
		t.Errorf("%s: got %s, want %s", script, got, want)
	}
}

// fillEveryType gives slot {b} a small and a large value of each type.
func fillEveryType(t *testing.T, c *redistest.Conn, large int) {
	const script = `for i = 1, tonumber(ARGV[2]) do
		local key = '{b}' .. ARGV[1]
		redis.call('hset', key .. 'hash', 'f' .. i * 7919 % 10007, i)
		redis.call('rpush', key .. 'list', i)
		redis.call('sadd', key .. 'set', 'm' .. i)
		redis.call('zadd', key .. 'zset', i % 50, 'm' .. i)
		redis.call('xadd', key .. 'stream', i .. '-0', 'f', i)
		redis.call('append', key .. 'string', string.rep(i, 20))
	end`
	for name, size := range map[string]int{"small": 4, "large": large} {
		if reply := c.Do("EVAL", script, "1", "{b}", name, strconv.Itoa(size)); reply.IsError() {
			t.Fatal(reply.Text)
		}
		run(t, c, strings.ReplaceAll("HDEL @hash f5831;HEXPIRE @hash 1000 FIELDS 1 f7919;EXPIRE @list 2000;EXPIRE @string 3000;"+
			"XGROUP CREATE @stream g 0;XREADGROUP GROUP g alice COUNT 3 STREAMS @stream >;XDEL @stream 2-0", "@", "{b}"+name))
	}
}

// portrait is all that can be asked about the keys of slot {b}, cursors and tokens included.
func portrait(t *testing.T, c *redistest.Conn) (replies []string) {
	keys := run(t, c, fmt.Sprintf("CLUSTER GETKEYSINSLOT %d 1000", slotOfB.First)).Strings()
	for _, key := range keys {
		questions := "DEBUG DIGEST-VALUE @;PEXPIRETIME @"
		switch run(t, c, "TYPE "+key).Text {
		case "hash":
			questions += ";HPAGE @ LIMIT 5 REV;HSCAN @ 0 COUNT 5;HPEXPIRETIME @ FIELDS 2 f7919 new"
		case "stream":
			questions += ";XINFO GROUPS @;XPENDING @ g;XINFO STREAM @ FULL COUNT 5"
		case "zset":
			questions += ";ZPAGE @ LIMIT 5 OFFSET 2"
		}
		for q := range strings.SplitSeq(strings.ReplaceAll(questions, "@", key), ";") {
			replies = append(replies, q+": "+run(t, c, q).String())
		}
	}
	return replies
}

func (p *pair) wantPortrait(want []string) {
	p.t.Helper()
	got := portrait(p.t, p.to.Leader().Dial())
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			p.t.Fatalf("got  %s\nwant %s", got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		p.t.Fatalf("got %d replies, want %d", len(got), len(want))
	}
	for _, shard := range []clustertest.Shard{p.from, p.to} {
		digest := run(p.t, shard.Leader().Dial(), "DEBUG DIGEST").Text
		for _, m := range shard {
			c := m.Dial()
			redistest.Eventually(p.t, "a follower to catch up", func() bool { return c.Do("DEBUG", "DIGEST").Text == digest })
		}
	}
}

func TestMoveCarriesEverything(t *testing.T) {
	p := startPair(t, 3)
	source, target := p.from.Leader().Dial(), p.to.Leader().Dial()
	fillEveryType(t, source, 3000)
	run(t, source, "SET {c}stays 1")
	run(t, target, "SET {a}own 1")
	finish := p.pauseAt(slotOfB, "copying")
	run(t, source, strings.ReplaceAll("HSET @hash new 1;HPEXPIRE @hash 900000 FIELDS 1 new;SPOP @set 5;LPOP @list;RPUSH @list x;"+
		"ZINCRBY @zset 1.5 m7;SETRANGE @string 9 x;XADD @stream * f v;XREADGROUP GROUP g bob COUNT 2 STREAMS @stream >;"+
		"COPY @set {b}copy DB 0;RENAME {b}smallset {b}renamed;SORT @list BY {b}w* LIMIT 0 9 STORE {b}sorted;"+
		"MULTI;SET {b}1 1 EX 500;INCR {b}1;EXEC;MSET {b}x1 1 {b}x2 2 {b}y 3;MSET {c}x1 1 {c}y 2;DELMATCH *x?;DEL {b}y {c}y", "@", "{b}large"))
	wantReply(t, source, "CLUSTER MOVESTATUS", "moving")
	want := portrait(t, source)
	if err := finish(); err != nil {
		t.Fatal(err)
	}
	p.wantPortrait(want)
	wantReply(t, source, "KEYS *", "{c}stays")
	wantReply(t, source, "DBSIZE", "1")
	if reply := source.Do("GET", "{b}1"); !strings.HasSuffix(reply.Text, p.to.Leader().Addr) {
		t.Errorf("got %v", reply)
	}
	p.move(slotOfB) // It can be repeated,
	run(t, target, fmt.Sprintf("CLUSTER MOVESLOTS %d %[1]d %s", slotOfB.First, p.from.Leader().View().Home.ID))
	p.from, p.to = p.to, p.from // and undone.
	p.wantPortrait(want)
	if claims := p.to.Leader().View().Home.Claims; len(claims) != 1 {
		t.Errorf("the claims are %v", claims)
	}
}

func TestArrivingKeysAreOutOfReach(t *testing.T) {
	p := startPair(t, 1, "--notify-keyspace-events", "KAn")
	source, target, listener := p.from[0].Dial(), p.to[0].Dial(), p.to[0].Dial()
	run(t, listener, "PSUBSCRIBE __keyspace@*")
	run(t, source, "DEBUG SET-ACTIVE-EXPIRE 0;SET {b}flushed 1") // A key is to expire only once it has arrived.
	finish := p.pauseAt(slotOfB, "caught up")
	run(t, source, "FLUSHALL;SET {b}kept 1;SET {b}brief 1 PX 1")
	for _, q := range []string{"SCAN 0", "KEYS *", "RANDOMKEY", "INFO keyspace"} {
		if got := run(t, target, q).String(); strings.Contains(got, "{b}") || strings.Contains(got, "keys=") {
			t.Errorf("%s: %s", q, got)
		}
	}
	wantReply(t, target, "FLUSHALL;SAVE;DBSIZE", "0")
	if err := finish(); err != nil {
		t.Fatal(err)
	}
	wantReply(t, target, "EXISTS {b}kept {b}flushed", "1")
	if got := listener.Receive().String(); !strings.Contains(got, "expired") {
		t.Errorf("the first event is %s", got)
	}
}

func TestFenceHoldsRequests(t *testing.T) {
	p := startPair(t, 1)
	source, blocked := p.from[0].Dial(), p.from[0].Dial()
	run(t, source, "SET {b}1 1")
	blocked.Send("BLPOP", "{b}queue", "0")
	redistest.Eventually(t, "a blocked client", func() bool { return source.InfoInt("blocked_clients") == 1 })
	finish := p.pauseAt(slotOfB, "claimed")
	run(t, p.to[0].Dial(), "SET {b}1 2")
	held := map[string]*redistest.Conn{}
	wants := map[string]string{"GET {b}1": "MOVED", "INCR {b}1": "MOVED", "MGET {b}1 {c}1": "2", "KEYS {b}*": "", "SCAN 0": "", "DELMATCH {b}none*": "0"}
	for request := range wants {
		held[request] = p.from[0].Dial()
		held[request].Send(strings.Fields(request)...)
	}
	run(t, source, "SET {c}1 x;DEL {c}1") // Other slots are served.
	if err := finish(); err != nil {
		t.Fatal(err)
	}
	for request, want := range wants {
		if got := held[request].Receive().String(); !strings.Contains(got, want) || strings.Contains(got, "{b}") || strings.Contains(got, "TRYAGAIN") {
			t.Errorf("%s: got %s", request, got)
		}
	}
	if got := blocked.Receive().Text; !strings.HasPrefix(got, "MOVED") {
		t.Errorf("the blocked client got %s", got)
	}
}

func TestFullTargetRefuses(t *testing.T) {
	p := startPair(t, 1)
	source, target := p.from[0].Dial(), p.to[0].Dial()
	for i := range 20 {
		run(t, source, fmt.Sprintf("SETRANGE {b}%d 500000 x", i))
	}
	before := target.InfoInt("used_memory")
	run(t, target, fmt.Sprint("SET {a}own 1;CONFIG SET maxmemory ", before+3<<20))
	if err := p.from[0].MoveSlots(t.Context(), slotOfB, p.target); err == nil || !strings.Contains(err.Error(), "maxmemory") {
		t.Fatalf("got %v", err)
	}
	wantReply(t, source, "CLUSTER MOVESTATUS", "maxmemory")
	wantReply(t, source, "SET {b}new 1;DBSIZE", "21")
	redistest.Eventually(t, "the copy to be freed", func() bool { return target.InfoInt("used_memory") < before+1<<20 })
	run(t, target, "CONFIG SET maxmemory 0")
	p.move(slotOfB)
	wantReply(t, target, "DBSIZE", "22")
}

func TestBadMovesAreRefused(t *testing.T) {
	p := startPair(t, 1)
	c, home := p.from[0].Dial(), p.from[0].View().Home.ID
	finish := p.pauseAt(slotOfB, "copied")
	for request, want := range map[string]string{
		"0 1 nobody": "no shard", "0 1 " + home: "itself", "2 1 " + p.target: "greater",
		"0 16384 " + p.target: "out of range", "0 1 " + p.target: "still moving",
	} {
		if got := c.Do(strings.Fields("CLUSTER MOVESLOTS " + request)...); !got.IsError() || !strings.Contains(got.Text, want) {
			t.Errorf("%s: got %v", request, got)
		}
	}
	if err := finish(); err != nil {
		t.Fatal(err)
	}
}

func TestMovesUnderLoad(t *testing.T) {
	p := startPair(t, 1)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{p.from[0].Addr}, MaxRedirects: 16, ReadTimeout: time.Minute})
	defer client.Close()
	const keys = 200
	var rounds atomic.Int64
	var writers sync.WaitGroup
	var stop atomic.Bool
	for range 3 {
		writers.Go(func() {
			for ; !stop.Load(); rounds.Add(1) {
				pipe := client.Pipeline()
				for i := range keys {
					pipe.Incr(t.Context(), fmt.Sprint("count:", i))
					pipe.RPush(t.Context(), fmt.Sprint("list:", i%10), i)
				}
				if _, err := pipe.Exec(t.Context()); err != nil {
					t.Error(err)
					stop.Store(true)
				}
			}
		})
	}
	for i := 0; i < 6 && !stop.Load(); i++ {
		since := rounds.Load()
		redistest.Eventually(t, "writes", func() bool { return rounds.Load() > since+3 || stop.Load() })
		if err := p.from[0].MoveSlots(t.Context(), lowerHalf, p.target); err != nil {
			t.Error(err)
		}
		p.from, p.to, p.target = p.to, p.from, p.from[0].View().Home.ID
	}
	stop.Store(true)
	writers.Wait()
	for i := range keys {
		count, _ := client.Get(t.Context(), fmt.Sprint("count:", i)).Int64()
		if length := client.LLen(t.Context(), fmt.Sprint("list:", i%10)).Val(); count != rounds.Load() || length != count*keys/10 {
			t.Fatalf("key %d: counted %d and listed %d in %d rounds", i, count, length, rounds.Load())
		}
	}
}

var moveStages = []string{"offered", "copying", "copied", "caught up", "fenced", "claimed", "released"}

// A shard of one member goes on from its own log, and one of three from a follower's.
func TestMoveOutlivesEitherLeader(t *testing.T) {
	for _, members := range []int{1, 3} {
		for _, stage := range moveStages {
			if members == 3 && !slices.Contains([]string{"copying", "fenced", "claimed"}, stage) {
				continue
			}
			for _, side := range []string{"source", "target"} {
				t.Run(fmt.Sprint(members, "/", stage, "/", side), func(t *testing.T) {
					t.Parallel()
					interruptMove(t, members, stage, side == "source")
				})
			}
		}
	}
}

func interruptMove(t *testing.T, members int, stage string, source bool) {
	p := startPair(t, members, "--cluster-election-timeout", "200")
	c := p.from.Leader().Dial()
	fillEveryType(t, c, 1500)
	want := portrait(t, c)
	victim := p.to.Leader()
	if source {
		victim = p.from.Leader()
	}
	finish, stopped := p.pauseAt(slotOfB, stage), make(chan struct{})
	node := victim.Node
	go func() {
		defer close(stopped)
		victim.Stop() // A source cannot finish stopping until its move is let go on.
	}()
	redistest.Eventually(t, "the leader to stop", func() bool { return node.Settle(context.Background()) != nil })
	over := make(chan error)
	go func() { over <- finish() }()
	if <-stopped; members == 1 {
		victim.Start()
	}
	redistest.Eventually(t, "the move to end by itself", func() bool {
		home := p.from.Leader().View().Home
		_, kept := home.FirstWithin(slotOfB)
		return home.Leaving == nil && !kept
	})
	if err := <-over; err != nil && !source && !errors.Is(err, cluster.ErrNotLeader) {
		t.Error(err)
	}
	if members > 1 {
		victim.Start()
	}
	p.wantPortrait(want)
	wantReply(t, p.from.Leader().Dial(), "DBSIZE", "0")
}

func TestTargetRestartsFromSnapshotTakenMidMove(t *testing.T) {
	p := startPair(t, 1)
	source := p.from[0].Dial()
	fillEveryType(t, source, 1500)
	finish := p.pauseAt(slotOfB, "copied")
	target := p.to[0].Dial()
	run(t, target, "BGREWRITEAOF")
	redistest.Eventually(t, "a compaction", func() bool { return target.InfoInt("aof_rewrites") == 1 })
	run(t, source, "LPOP {b}largelist;HSET {b}largehash new 1")
	want := portrait(t, source)
	if err := finish(); err != nil {
		t.Fatal(err)
	}
	p.to[0].Stop()
	p.to[0].Start()
	p.wantPortrait(want)
}
