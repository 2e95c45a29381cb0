package difftest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

const databases = 3

// servers are the addresses of a Riffle and a Redis with the same settings.
type servers struct {
	riffle, redis string
	events        string // The notifications to compare, if any.
}

func startServers(t *testing.T, args ...string) servers {
	args = append([]string{"--databases", strconv.Itoa(databases), "--proto-max-bulk-len", "1mb"}, args...)
	return servers{redis: redistest.StartRedis(t, args...), riffle: servertest.Start(t, args...).Addr}
}

// A difference is a command that the servers answered differently.
type difference struct {
	args      []string
	got, want reply
}

// A client is connected to both servers.
type client struct {
	riffle, redis *redistest.Conn
	inMulti       bool       // Stays set after an EXEC that fails.
	queued        [][]string // Since MULTI.
	erred         bool       // Redis has sent an error since events were last compared.
}

func (s servers) dial(t *testing.T, protocol string) *client {
	c := &client{riffle: redistest.Dial(t, s.riffle), redis: redistest.Dial(t, s.redis)}
	c.send("HELLO", protocol)
	return c
}

func (c *client) close() {
	c.riffle.Close()
	c.redis.Close()
}

func (c *client) send(args ...string) (got, want reply) {
	c.redis.Send(args...)
	got = c.riffle.Do(args...)
	want = c.redis.Receive()
	c.erred = c.erred || want.IsError() || slices.ContainsFunc(want.Items, reply.IsError)
	return got, want
}

// replay runs steps on empty servers. It returns the first difference, if any,
// and the number of steps that it ran.
func (s servers) replay(t *testing.T, protocol string, steps []step) (d *difference, ran int) {
	clients, observer := []*client{s.dial(t, protocol), s.dial(t, protocol)}, s.dial(t, protocol)
	events := s.listen(t)
	for _, c := range append(clients, observer, events.client) {
		defer c.close()
	}
	observer.send("FLUSHALL")
	for ; d == nil && ran < len(steps); ran++ {
		if step := steps[ran]; step.args == nil {
			d = cmp.Or(observer.compareData(), events.compare(observer, []string{"KEYS"}))
		} else {
			c := clients[step.client]
			d = cmp.Or(c.run(step.args), events.compare(c, step.args))
		}
	}
	return d, ran
}

func (c *client) run(args []string) *difference {
	rule := ruleFor(args)
	if rule.neverQueued && c.inMulti || rule.onlyQueued && !c.inMulti {
		return nil
	}
	if rule.before != nil && rule.before(args) != nil {
		if d := c.run(rule.before(args)); d != nil {
			return d
		}
	}
	got, want := c.send(args...)
	c.inMulti = c.inMulti && !strings.EqualFold(args[0], "EXEC") && (want.IsError() || !hasWord([]string{"DISCARD", "RESET"}, args[0]))
	switch name := strings.ToUpper(args[0]); {
	case want.Raw == "+QUEUED\r\n":
		c.queued = append(c.queued, args)
	case name == "MULTI" && !want.IsError():
		c.inMulti, c.queued = true, nil
	case name == "EXEC" && len(want.Items) > 0 && len(got.Items) == len(want.Items):
		return c.compareQueued(got, want)
	case rule.cursorAt > 0 && got.Kind == '*' && want.Kind == '*':
		got, want = walk(c.riffle, args, got), walk(c.redis, args, want)
	}
	if d := compare(rule.agree, args, got, want); d != nil || rule.then == nil || want.IsError() {
		return d
	}
	return c.run(rule.then(args))
}

func compare(agree comparison, args []string, got, want reply) *difference {
	if agree.orBytes(args, got, want) {
		return nil
	}
	return &difference{args, got, want}
}

func (c *client) compareQueued(got, want reply) *difference {
	for i, args := range c.queued {
		agree := ruleFor(args).agree
		if ruleFor(args).cursorAt > 0 {
			agree = bothPages // One page says little, and the walk cannot go on.
		}
		if d := compare(agree, args, got.Items[i], want.Items[i]); d != nil {
			return d
		}
	}
	return nil
}

func bothPages(_ []string, got, want reply) bool { return len(got.Items) == len(want.Items) }

// walk follows a scan from its first page to its last, and returns the elements.
func walk(conn *redistest.Conn, args []string, page reply) reply {
	all, args := reply{Kind: '*'}, slices.Clone(args)
	for ; len(page.Items) == 2; page = conn.Do(args...) {
		all.Items, all.Raw = append(all.Items, page.Items[1].Items...), all.Raw+page.Raw
		if args[ruleFor(args).cursorAt] = page.Items[0].Text; page.Items[0].Text == "0" {
			return all
		}
	}
	return page
}

// compareData compares every key's type, encoding, deadline and value.
func (c *client) compareData() (d *difference) {
	ask := func(agree comparison, args ...string) reply {
		got, want := c.send(args...)
		if d == nil {
			d = compare(agree, args, got, want)
		}
		return want
	}
	for db := range databases {
		ask(nil, "SELECT", strconv.Itoa(db))
		for _, key := range ask(anyOrder, "KEYS", "*").Strings() {
			kind := ask(nil, "TYPE", key).Text
			encoding := ask(sameEncoding, "OBJECT", "ENCODING", key).Text
			ask(sameMillisecond, "PEXPIRETIME", key)
			switch kind {
			case "string":
				ask(nil, "GET", key)
			case "list":
				ask(nil, "LRANGE", key, "0", "-1")
			case "set":
				ask(anyOrder, "SMEMBERS", key)
			case "zset":
				ask(nil, "ZRANGE", key, "0", "-1", "WITHSCORES")
			case "stream":
				dropEmptiedNode(ask, key)
				ask(sameButForTime, "XINFO", "STREAM", key, "FULL", "COUNT", "0")
			default:
				compareHash(ask, key, encoding)
			}
		}
	}
	return d
}

// dropEmptiedNode deletes no entry. Redis keeps a node that an exact trim has
// emptied until the next trim, and Riffle frees it at once.
func dropEmptiedNode(ask func(comparison, ...string) reply, key string) {
	first := "18446744073709551615-0"
	if entries := ask(nil, "XRANGE", key, "-", "+", "COUNT", "1").Items; len(entries) > 0 {
		first = entries[0].Items[0].Text
	}
	ask(nil, "XTRIM", key, "MINID", "~", first)
}

// shrink drops the steps that a difference in the same command does not need.
func (s servers) shrink(t *testing.T, protocol string, steps []step, d *difference) ([]step, *difference) {
	for size := len(steps) / 2; size > 0; size /= 2 {
		for end := len(steps) - 1; end > 0; end = min(end-size, len(steps)-1) {
			fewer := slices.Concat(steps[:max(0, end-size)], steps[end:])
			if again, ran := s.replay(t, protocol, fewer); again != nil && again.args[0] == d.args[0] {
				steps, d = fewer[:ran], again
			}
		}
	}
	return steps, d
}

func (d *difference) report(steps []step) string {
	var b strings.Builder
	for _, step := range steps {
		if step.args != nil {
			fmt.Fprintf(&b, "client %d> %s\n", step.client, commandLine(step.args))
		}
	}
	fmt.Fprintf(&b, "the replies to %s differ:\nRiffle: %.600s\nRedis:  %.600s", commandLine(d.args), d.got, d.want)
	return b.String()
}

// commandLine spells a command for redis-cli.
func commandLine(args []string) string {
	words := slices.Clone(args)
	for i, arg := range args {
		if quoted := strconv.QuoteToASCII(arg); arg == "" || len(quoted) > len(arg)+2 || strings.ContainsAny(arg, " '") {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}
