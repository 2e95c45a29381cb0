package server_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

var trackingPlays = map[string]string{
	"once for each read": `
		a: HELLO 3; CLIENT TRACKING ON; MGET x y; LLEN l; GETEX z
		p: SET x 1; SET x 2; SET z 1; RPUSH l 1; SELECT 1; SET y 1
		a: GET x; SET x 3; MULTI; GET x; INCR x; PING; EXEC
		p: FLUSHDB`,
	"reads after a write in one batch": `
		a: HELLO 3; CLIENT TRACKING ON NOLOOP; GET x; MULTI; SET x 1; GET x; EXEC; GET y; SET y 1
		p: SET x 2; SET y 2`,
	"scripts": `
		a: HELLO 3; CLIENT TRACKING ON; EVAL_RO "return redis.call('get', 'read')" 1 declared
		p: SET declared 1; SET read 1`,
	"opting in": `
		a: HELLO 3; CLIENT TRACKING ON OPTIN; GET k1; CLIENT CACHING YES; CLIENT TRACKINGINFO; GET k2; GET k3
		a: CLIENT CACHING YES; MULTI; GET k4; GET k5; EXEC; CLIENT CACHING YES; NOSUCH; GET k6; CLIENT CACHING NO
		p: MSET k1 v k2 v k3 v k4 v k5 v k6 v`,
	"opting out": `
		a: HELLO 3; CLIENT TRACKING ON OPTOUT; GET k1; CLIENT CACHING NO; GET k2; GET k3; CLIENT CACHING YES
		p: MSET k1 v k2 v k3 v`,
	"broadcasts": `
		a: HELLO 3; CLIENT TRACKING ON BCAST PREFIX b: PREFIX a:; CLIENT TRACKINGINFO
		b: HELLO 3; CLIENT TRACKING ON BCAST NOLOOP; SET own 1
		p: MSET a:2 v b:1 v a:1 v a:2 w c v
		p: FLUSHALL`,
	"turning off": `
		a: HELLO 3; CLIENT TRACKING ON; GET k; CLIENT TRACKING OFF; CLIENT GETREDIR
		b: HELLO 3; CLIENT TRACKING ON BCAST; RESET; HELLO 3; CLIENT TRACKINGINFO
		c: CLIENT TRACKING ON; GET k; CLIENT GETREDIR
		p: SET k v`,
	"a blocked reader": `
		a: HELLO 3; CLIENT TRACKING ON; GET r; BLMOVE q r LEFT LEFT 0 ...
		p: RPUSH q x`,
	"refusals": `
		a: CLIENT TRACKING MAYBE; CLIENT TRACKING ON X; CLIENT TRACKING ON REDIRECT x; CLIENT TRACKING ON REDIRECT 999999
		a: CLIENT TRACKING ON PREFIX a; CLIENT TRACKING ON BCAST OPTIN; CLIENT TRACKING ON OPTIN OPTOUT; CLIENT CACHING YES
		a: CLIENT TRACKING ON BCAST PREFIX ab PREFIX a; CLIENT TRACKING ON BCAST PREFIX a PREFIX b PREFIX a
		a: CLIENT TRACKING ON OPTIN; CLIENT TRACKING ON OPTOUT; CLIENT TRACKING ON BCAST; CLIENT CACHING X; CLIENT TRACKING OFF
		a: CLIENT TRACKING ON BCAST PREFIX ab; CLIENT TRACKING ON BCAST PREFIX a; CLIENT TRACKING ON BCAST PREFIX abc
		a: CLIENT TRACKING ON BCAST PREFIX ab; CLIENT TRACKING ON BCAST PREFIX b; CLIENT TRACKING ON; CLIENT TRACKINGINFO`,
}

func TestTrackingPlaysMatchRedis(t *testing.T) { comparePlays(t, trackingPlays, "PING") }

// A cacher is a RESP3 client with tracking on.
type cacher struct{ *redistest.Conn }

func newCacher(t *testing.T, s *servertest.Server, options ...string) cacher {
	c := cacher{redistest.Dial(t, s.Addr)}
	c.Do("HELLO", "3")
	equal(t, "CLIENT TRACKING", c.Do(append([]string{"CLIENT", "TRACKING", "ON"}, options...)...).Text, "OK")
	return c
}

// pushes returns those that have been sent: the keys of each invalidation, or "all".
func (c cacher) pushes() (keys []string) {
	c.Send("PING")
	for r := c.Receive(); r.Kind == '>'; r = c.Receive() {
		switch {
		case r.Items[0].Text != "invalidate":
			keys = append(keys, r.Items[0].Text)
		case r.Items[1].IsNil():
			keys = append(keys, "all")
		default:
			keys = append(keys, r.Items[1].Strings()...)
		}
	}
	return keys
}

func TestInvalidationsOfRifflesOwn(t *testing.T) {
	s := servertest.Start(t)
	s.SetClock(time.Now())
	c, w := newCacher(t, s, "NOLOOP"), redistest.Dial(t, s.Addr)
	write := func(commands string) []string {
		for command := range strings.SplitSeq(commands, ";") {
			w.Do(strings.Fields(command)...)
		}
		return c.pushes()
	}
	c.Do("MHGET", "2", "h1", "h2")
	c.Do("ZPAGE", "z", "LIMIT", "5", "GET", "values")
	equal(t, "after an undone batch", write("MULTI ATOMIC; HSET h1 f v; FLUSHALL; SET z x; INCR z; EXEC"), nil)
	equal(t, "after writes", write("HSET h1 f v; HSET h2 f v; ZADD z 1 m; HSET values m v"), []string{"h1", "h2", "z", "values"})
	c.Do("HGET", "h1", "f")
	equal(t, "after DELMATCH", write("DELMATCH h*"), []string{"h1"})
	equal(t, "after SWAPDB", write("SWAPDB 0 1; SET brief v EX 1"), []string{"all"})

	c.Do("GET", "brief")
	s.Advance(2 * time.Second)
	c.Send("DEL", "brief") // An expiry is not the client's own write, even if it brings it about.
	if first, second := c.Receive(), c.Receive(); first.Kind != '>' && second.Kind != '>' {
		t.Errorf("got %s and %s, but no invalidation", first, second)
	}
}

func TestRedirection(t *testing.T) {
	s := servertest.Start(t)
	old, modern, w := redistest.Dial(t, s.Addr), cacher{redistest.Dial(t, s.Addr)}, redistest.Dial(t, s.Addr)
	oldID := old.Do("CLIENT", "ID").Text
	old.Do("SUBSCRIBE", "__redis__:invalidate")
	modern.Do("HELLO", "3")
	a, b := newCacher(t, s, "REDIRECT", oldID), newCacher(t, s, "REDIRECT", modern.Do("CLIENT", "ID").Text)
	a.Do("GET", "k")
	b.Do("GET", "k")
	w.Do("SET", "k", "1")
	equal(t, "in RESP2", old.Receive().String(), `["message", "__redis__:invalidate", ["k"]]`)
	equal(t, "in RESP3", modern.pushes(), []string{"k"})
	equal(t, "at the readers", append(a.pushes(), b.pushes()...), nil)

	a.Do("GET", "k")
	w.Do("CLIENT", "KILL", "ID", oldID)
	w.Do("SET", "k", "2")
	equal(t, "without the redirect", a.pushes(), []string{"tracking-redir-broken"})
	if line := a.Do("CLIENT", "INFO").Text; !strings.Contains(line, " flags=tR ") || !strings.Contains(line, " redir="+oldID+" ") {
		t.Errorf("CLIENT INFO is %q", line)
	}
}

var trackingFields = regexp.MustCompile(`tracking_\w+:\d+`)

func TestTrackingTableIsBounded(t *testing.T) {
	s := servertest.Start(t, "--tracking-table-max-keys", "10")
	c, w := newCacher(t, s), redistest.Dial(t, s.Addr)
	newCacher(t, s, "BCAST", "PREFIX", "a", "PREFIX", "b")
	c.Do(strings.Fields("MGET 1 2 3 4 5 6 7 8 9 10 11 12 13")...)
	equal(t, "invalidations", len(c.pushes()), 3)
	equal(t, "INFO", trackingFields.FindAllString(w.Do("INFO").Text, -1),
		[]string{"tracking_clients:2", "tracking_total_keys:10", "tracking_total_items:10", "tracking_total_prefixes:2"})
	w.Do("CONFIG", "SET", "tracking-table-max-keys", "4")
	eventually(t, "the table to shrink", func() bool { return strings.Contains(w.Do("INFO").Text, "tracking_total_keys:4\r") })
	equal(t, "further invalidations", len(c.pushes()), 6)
}

// read asks for keys in one pipeline, and keeps cache as a client library would.
func (c cacher) read(cache map[string]string, keys []string) {
	var pipeline string
	for _, key := range keys {
		pipeline += redistest.Encode("GET", key)
	}
	for c.SendRaw(pipeline); len(keys) > 0; {
		switch r := c.Receive(); {
		case r.Kind != '>':
			cache[keys[0]], keys = r.Text, keys[1:]
		case r.Items[1].IsNil():
			clear(cache)
		default:
			for _, key := range r.Items[1].Strings() {
				delete(cache, key)
			}
		}
	}
}

// After each burst of racing reads and writes, whatever is cached must be current.
func TestCachesNeverStayStale(t *testing.T) {
	const keyCount, bursts = 12, 150
	keysOf := func(rng *rand.Rand) (keys []string) {
		for range 8 {
			keys = append(keys, fmt.Sprint("k", rng.IntN(keyCount)))
		}
		return keys
	}
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		readers := []cacher{newCacher(t, s), newCacher(t, s, "NOLOOP"), newCacher(t, s, "BCAST", "PREFIX", "k")}
		writers := []*redistest.Conn{redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)}
		caches, rng, checked := []map[string]string{{}, {}, {}}, rand.New(rand.NewPCG(1, 0)), 0
		for burst := range bursts {
			var all sync.WaitGroup
			for i := range readers {
				read, written := keysOf(rng), keysOf(rng)
				all.Go(func() { readers[i].read(caches[i], read) })
				all.Go(func() {
					if writers[i].Do("INCR", written[0]); burst%50 == 49 {
						writers[i].Do("SWAPDB", "0", "1")
					}
					writers[i].Do("MSET", written[1], strconv.Itoa(burst), written[2], strconv.Itoa(-burst))
				})
			}
			all.Wait()
			for i, cache := range caches {
				readers[i].read(cache, []string{"unwritten"})
				for key, value := range cache {
					equal(t, fmt.Sprint("in burst ", burst, ", reader ", i, "'s ", key), value, writers[0].Do("GET", key).Text)
					checked++
				}
			}
		}
		if checked < 4*bursts {
			t.Errorf("only %d values stayed cached", checked)
		}
	}, "--tracking-table-max-keys", "10")
}
