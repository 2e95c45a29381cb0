package server_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
	"github.com/riffledb/riffle/internal/words"
)

// A play is lines of "client: command; command". A line that ends in "..." must
// leave its client blocked. Every client must hear what it would from Redis.
var plays = map[string]string{
	"first come, first served": `
		a: BLPOP q 0 ...
		b: BRPOP q 0 ...
		c: BLPOP other q q 0 ...
		d: BLPOP q 0 ...
		p: RPUSH q 1 2 3; LLEN q; EXISTS q`,
	"pipelined commands wait": `
		a: BLPOP q 0; SET after 1; BLPOP q 0; LLEN q ...
		p: EXISTS after; RPUSH q 1 2 3`,
	"served after the batch": `
		a: BLPOP k1 k2 0 ...
		b: BLPOP gone 0 ...
		p: MULTI; RPUSH k2 x; RPUSH k1 y; LLEN k1; RPUSH gone z; DEL gone; EXEC; LLEN k1; LLEN k2`,
	"served after the script": `
		a: BLMOVE q done LEFT RIGHT 0 ...
		p: EVAL "redis.call('rpush', 'q', 1, 2) return redis.call('llen', 'q')" 0; LRANGE done 0 -1`,
	"no blocking in a batch or script": `
		a: MULTI; BLPOP q 0; BLMOVE q r LEFT LEFT 0; BZMPOP 0 1 z MIN; EXEC
		a: EVAL "return {redis.call('brpop', 'q', 0), redis.call('brpoplpush', 'q', 'r', 0)}" 0`,
	"chains and circles": `
		a: BRPOPLPUSH k2 k3 0 ...
		b: BRPOPLPUSH k1 k2 0 ...
		c: BLMOVE k3 k1 LEFT LEFT 0 ...
		d: BRPOPLPUSH k1 k1 0 ...
		p: RPUSH k1 x; LRANGE k1 0 -1; EXISTS k2 k3`,
	"keys that arrive whole": `
		a: BLPOP renamed 0 ...
		b: BLPOP copied 0 ...
		c: SELECT 1; BLPOP q 0 ...
		d: SELECT 2; BLMPOP 0 1 q RIGHT COUNT 2 ...
		e: BZPOPMAX stored 0 ...
		p: RPUSH l 1 2 3 4 5 6; RENAME l renamed; COPY renamed copied; RENAME copied q; MOVE q 1; SWAPDB 1 2
		p: ZADD z 1 m 2 n; ZUNIONSTORE stored 1 z; SELECT 2; LRANGE q 0 -1`,
	"wrong types": `
		a: BLPOP k 0 ...
		b: BZPOPMIN k 0 ...
		c: BRPOPLPUSH q text 0 ...
		d: BLPOP q 0 ...
		p: SET k v; DEL k; ZADD k 1.5 m; SET text v; RPUSH q x; FLUSHALL; RPUSH k y`,
	"RESP3": `
		a: HELLO 3; SUBSCRIBE news; BZMPOP 0 1 z MAX COUNT 5 ...
		b: HELLO 3; BZPOPMIN none 0 ...
		p: PUBLISH news early; ZADD z 1 m 2 n; PUBLISH news late`,
	"timeouts": `
		a: BLPOP q 0.01; BLMOVE q r LEFT LEFT 0.0001; BZMPOP 0.001 1 z MIN; BLPOP q -1; BLPOP q x; BLPOP q 1e16
		p: RPUSH q x; LLEN q`,
	"a pop disturbs a watch": `
		a: BRPOPLPUSH q r 0 ...
		b: WATCH r
		p: RPUSH q x
		b: MULTI; LLEN r; EXEC`,
	"channels and patterns": `
		a: SUBSCRIBE x y x; PSUBSCRIBE "[xz]"; SSUBSCRIBE x
		b: HELLO 3; PSUBSCRIBE "[xz]"; SSUBSCRIBE x y
		p: PUBLISH x 1; PUBLISH z ""; SPUBLISH x 2; PUBLISH none 3
		p: PUBSUB NUMSUB x none; PUBSUB NUMPAT; PUBSUB CHANNELS y*; PUBSUB SHARDCHANNELS y; PUBSUB SHARDNUMSUB x
		a: UNSUBSCRIBE y none; UNSUBSCRIBE; UNSUBSCRIBE; PUNSUBSCRIBE; GET k; SUNSUBSCRIBE; GET k
		b: SUNSUBSCRIBE y x; PUNSUBSCRIBE none; SUNSUBSCRIBE
		p: PUBLISH x 4; PUBSUB CHANNELS; PUBSUB CHANNELS a b`,
	"subscribed mode": `
		a: SUBSCRIBE x; GET k; PING; PING a b; MULTI; CLIENT ID; NOSUCH; PUBLISH x 1; RESET; GET k
		b: HELLO 3; SUBSCRIBE x; GET k; PING; PUBLISH x self; HELLO 2; PING
		p: PUBLISH x 2`,
	"publishing from a batch or script": `
		a: HELLO 3; SUBSCRIBE x; MULTI; PING; PUBLISH x 1; PING; EXEC
		a: EVAL "redis.call('publish', 'x', 2) return redis.call('publish', 'x', 3)" 0
		a: EVAL "return redis.pcall('subscribe', 'x')" 0
		b: MULTI; SUBSCRIBE y; SSUBSCRIBE y; EXEC
		p: PUBLISH y 4`,
}

func TestDeliveryMatchesRedis(t *testing.T) {
	redis := redistest.StartRedis(t)
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		for name, play := range plays {
			t.Run(name, func(t *testing.T) {
				got, want := perform(t, s.Addr, play), perform(t, redis, play)
				for client := range want {
					if got[client] != want[client] {
						t.Errorf("%s heard\n%s\nbut from Redis\n%s", client, got[client], want[client])
					}
				}
			})
		}
	})
}

// An actor is a client that notes what it hears.
type actor struct {
	*redistest.Conn
	id, heard string
}

func newActor(t *testing.T, addr string) *actor {
	conn := redistest.Dial(t, addr)
	return &actor{Conn: conn, id: conn.Do("CLIENT", "ID").Text}
}

// catchUp hears everything that has been sent so far.
func (a *actor) catchUp() {
	a.Send("PING", "caught up")
	for reply := a.Receive(); !strings.Contains(reply.Raw, "caught up"); reply = a.Receive() {
		if !strings.Contains(reply.Raw, "standalone") { // The greetings differ.
			a.heard += fmt.Sprintf("%q\n", reply.Raw)
		}
	}
}

var blockedFlag = regexp.MustCompile(`flags=\w*b`)

func (a *actor) awaitBlocked(t *testing.T, observer *redistest.Conn) {
	t.Helper()
	eventually(t, "the client to block", func() bool {
		return blockedFlag.MatchString(observer.Do("CLIENT", "LIST", "ID", a.id).Text)
	})
}

// perform returns what each client of a play hears.
func perform(t *testing.T, addr, play string) map[string]string {
	director, cast := redistest.Dial(t, addr), map[string]*actor{}
	director.Do("FLUSHALL")
	for line := range strings.Lines(strings.TrimSpace(play)) {
		name, commands, _ := strings.Cut(strings.TrimSpace(line), ": ")
		commands, blocks := strings.CutSuffix(commands, "...")
		if cast[name] == nil {
			cast[name] = newActor(t, addr)
		}
		if cast[name].SendRaw(pipelineOf(t, commands)); blocks {
			cast[name].awaitBlocked(t, director)
		} else {
			cast[name].catchUp()
		}
	}
	heard := map[string]string{}
	for name, a := range cast {
		a.heard += "unblocked: " + director.Do("CLIENT", "UNBLOCK", a.id).Text + "\n"
		a.catchUp()
		heard[name] = a.heard
		a.Do("RESET")
	}
	return heard
}

func pipelineOf(t *testing.T, commands string) (pipeline string) {
	for command := range strings.SplitSeq(commands, ";") {
		split, err := words.Split([]byte(command))
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		var args []string
		for _, word := range split {
			args = append(args, string(word))
		}
		pipeline += redistest.Encode(args...)
	}
	return pipeline
}
