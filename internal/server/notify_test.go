package server_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// The differential test compares the events of single commands. These plays have
// those that take several clients.
var eventPlays = map[string]string{
	"a blocked command has the events of what it does": `
		s: PSUBSCRIBE __keyevent*
		a: BLMOVE q r LEFT RIGHT 0 ...
		b: BLMPOP 0 2 none r RIGHT ...
		c: BZPOPMAX z 0 ...
		p: RPUSH q x; ZADD z 1 m`,
	"a client hears of its own write after the reply": `
		a: HELLO 3; SUBSCRIBE __keyspace@0__:k; SET k 1; MULTI; INCR k; DEL k; EXEC`,
	"classes and channels are chosen apart": `
		s: PSUBSCRIBE *
		p: CONFIG SET notify-keyspace-events A; SET k 1; CONFIG SET notify-keyspace-events K; SET k 2
		p: CONFIG SET notify-keyspace-events Kl; SET k 3; RPUSH l x; LPOP l
		p: CONFIG SET notify-keyspace-events hTI; HSET "two\nlines" f 1; HSET h f 1 g 2; HDEL h f none
		p: CONFIG SET notify-keyspace-events AEn; CONFIG GET notify-keyspace-events; SET other 1; GET none`,
}

func TestEventPlaysMatchRedis(t *testing.T) {
	comparePlays(t, eventPlays, "CONFIG SET notify-keyspace-events KEAn")
}

// comparePlays begins each play with the given commands.
func comparePlays(t *testing.T, plays map[string]string, opening string) {
	redis, riffle := redistest.StartRedis(t), servertest.Start(t).Addr
	for name, play := range plays {
		t.Run(name, func(t *testing.T) {
			play = "p: " + opening + play
			got, want := perform(t, riffle, play), perform(t, redis, play)
			for client := range want {
				if got[client] != want[client] {
					t.Errorf("%s heard\n%s\nbut from Redis\n%s", client, got[client], want[client])
				}
			}
		})
	}
}

// An eventListener hears the events of database 0.
type eventListener struct{ *redistest.Conn }

func listenToEvents(t *testing.T, s *servertest.Server) eventListener {
	l := eventListener{redistest.Dial(t, s.Addr)}
	l.Do("PSUBSCRIBE", "__keyevent@0__:*")
	return l
}

func (l eventListener) next() string {
	message := l.Receive().Strings()
	return strings.TrimPrefix(strings.Join(message[min(2, len(message)):], " "), "__keyevent@0__:")
}

// soFar returns the events that have been sent.
func (l eventListener) soFar() (events []string) {
	l.Send("PING")
	for event := l.next(); event != ""; event = l.next() {
		events = append(events, event)
	}
	return events
}

func TestExpiryRaisesOneEvent(t *testing.T) {
	s := servertest.Start(t, "--notify-keyspace-events", "Egxm")
	s.SetClock(time.Now())
	c, l := redistest.Dial(t, s.Addr), listenToEvents(t, s)
	c.Do("SET", "read", "v", "EX", "10")
	c.Do("SET", "forgotten", "v", "EX", "20")
	s.Advance(11 * time.Second)
	c.Do("GET", "read")
	equal(t, "events", l.soFar(), []string{"expire read", "expire forgotten", "expired read", "keymiss read"})
	s.Advance(10 * time.Second)
	equal(t, "the sweeper's event", l.next(), "expired forgotten")
}

func TestOnlyWritesThatStandRaiseEvents(t *testing.T) {
	s := servertest.Start(t, "--notify-keyspace-events", "EAnoc")
	c, l := redistest.Dial(t, s.Addr), listenToEvents(t, s)
	c.Do("SET", "a:1", "text")
	for _, command := range []string{"MULTI ATOMIC", "RPUSH l x", "RENAME l other", "FLUSHDB", "SET a:1 y", "INCR a:1", "EXEC"} {
		c.Do(strings.Fields(command)...)
	}
	for _, command := range []string{"MULTI ATOMIC", "SADD s x", "SPOP s", "EXEC", "DELMATCH a:*"} {
		c.Do(strings.Fields(command)...)
	}
	equal(t, "events", l.soFar(), []string{"new a:1", "set a:1", "new s", "sadd s", "spop s", "del s", "del a:1"})
}

// Each write adds a field that is named after how many there were before.
func TestEventsOfAKeyComeInOrder(t *testing.T) {
	const writers, each = 4, 300
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		l := redistest.Dial(t, s.Addr)
		l.Do("SUBSCRIBE", "__subkeyspaceevent@0__:hset|h")
		var all sync.WaitGroup
		defer all.Wait()
		for range writers {
			c := redistest.Dial(t, s.Addr)
			all.Go(func() {
				for range each {
					c.Do("EVAL", "return redis.call('hset', 'h', redis.call('hlen', 'h'), 1)", "0")
				}
			})
		}
		for n := range writers * each {
			_, field, _ := strings.Cut(l.Receive().Strings()[2], ":")
			equal(t, "the next field", field, strconv.Itoa(n))
		}
	}, "--notify-keyspace-events", "Vh")
}

func TestEvictionIsToldToSubscribersAndCaches(t *testing.T) {
	s := servertest.Start(t, "--notify-keyspace-events", "Eeg", "--maxmemory-policy", "allkeys-random")
	c, l := newCacher(t, s, "NOLOOP"), listenToEvents(t, s)
	c.Do("SET", "k", "v")
	c.Do("GET", "k")
	redistest.Dial(t, s.Addr).Do("CONFIG", "SET", "maxmemory", "1")
	eventually(t, "the key to go", func() bool { return redistest.Dial(t, s.Addr).Do("DBSIZE").Text == "0" })
	equal(t, "events", l.soFar(), []string{"evicted k"})
	equal(t, "invalidations", c.pushes(), []string{"k"})
}
