package command_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

type timedField struct {
	value    string
	added    int
	deadline int64
}

// A timedHash plays random commands to the key "h" and to a model of it.
type timedHash struct {
	t      *testing.T
	random *rand.Rand
	server *servertest.Server
	conn   *redistest.Conn
	// names is how many different fields there can be.
	names int

	now    int64
	fields map[string]timedField
	added  int

	// token is that of a walk in added order, whose last field had the number after.
	token string
	after int
}

// Large hashes lose hundreds of fields at a stroke, which no one command deletes.
func TestFieldExpiryAgainstModel(t *testing.T) {
	for seed, names := range []int{6, 40, 200, 1500} {
		t.Run(fmt.Sprint(names, " names"), func(t *testing.T) {
			t.Parallel()
			h := timedHash{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), names: names, now: epoch.UnixMilli(), fields: map[string]timedField{}}
			h.server = servertest.Start(t, "--appendonly", "yes", "--hash-max-listpack-entries", "32")
			h.server.SetClock(epoch)
			h.conn = redistest.Dial(t, h.server.Addr)
			steps := []func(){
				h.set, h.set, h.set, h.expire, h.expire, h.persist, h.delete, h.increment, h.wait, h.wait,
				h.read, h.read, h.page, h.page, h.readAll, h.move, h.undo, h.restart,
			}
			for range 700 {
				steps[h.random.IntN(len(steps))]()
				if len(h.fields) == 0 {
					h.token = "" // The next hash will number its fields afresh.
				}
			}
		})
	}
}

func (h *timedHash) expect(want any, args ...string) {
	h.t.Helper()
	reply := h.conn.Do(args...)
	got := reply.Text
	if reply.Items != nil {
		got = fmt.Sprint(reply.Strings())
	}
	if got != fmt.Sprint(want) {
		h.t.Fatalf("%.20q\n got %.400s\nwant %.400s", args[:min(len(args), 8)], got, fmt.Sprint(want))
	}
}

func (h *timedHash) pick() (names []string) {
	for range 1 + h.random.IntN(1+h.random.IntN(2)*h.names/2) {
		names = append(names, "f"+strconv.Itoa(h.random.IntN(h.names)))
	}
	return names
}

func withFields(names []string, args ...string) []string {
	return append(append(args, "FIELDS", strconv.Itoa(len(names))), names...)
}

func (h *timedHash) put(name, value string, deadline int64) {
	f, found := h.fields[name]
	if !found {
		h.added++
		f.added = h.added
	}
	h.fields[name] = timedField{value, f.added, deadline}
}

func (h *timedHash) set() {
	names, deadline := h.pick(), h.now+1+h.random.Int64N(60)
	lifetime := [][]string{{"PXAT", fmt.Sprint(deadline)}, {"PX", fmt.Sprint(deadline - h.now)}, {"KEEPTTL"}, {}}[h.random.IntN(4)]
	args := []string{"HSETEX", "h", "FIELDS", strconv.Itoa(len(names))}
	for _, name := range names {
		value := strings.Repeat("7", 1+h.random.IntN(9))
		switch args = append(args, name, value); len(lifetime) {
		case 0:
			h.put(name, value, 0)
		case 1:
			h.put(name, value, h.fields[name].deadline)
		default:
			h.put(name, value, deadline)
		}
	}
	h.expect(1, append(args, lifetime...)...)
}

// each expects from a command what answer gives for each field that exists, and -2 for the others.
func (h *timedHash) each(answer func(name string, f timedField) int64, args ...string) {
	h.t.Helper()
	names, want := h.pick(), []int64{}
	for _, name := range names {
		if f, found := h.fields[name]; found {
			want = append(want, answer(name, f))
		} else {
			want = append(want, -2)
		}
	}
	h.expect(want, withFields(names, args...)...)
}

func (h *timedHash) expire() {
	ttl := h.random.Int64N(60)
	h.each(func(name string, f timedField) int64 {
		if ttl == 0 {
			delete(h.fields, name)
			return 2
		}
		h.put(name, f.value, h.now+ttl)
		return 1
	}, "HPEXPIRE", "h", fmt.Sprint(ttl))
}

func (h *timedHash) persist() {
	h.each(func(name string, f timedField) int64 {
		if h.put(name, f.value, 0); f.deadline == 0 {
			return -1
		}
		return 1
	}, "HPERSIST", "h")
}

func (h *timedHash) read() {
	h.expect(len(h.fields), "HLEN", "h")
	h.each(func(_ string, f timedField) int64 {
		if f.deadline == 0 {
			return -1
		}
		return f.deadline
	}, "HPEXPIRETIME", "h")
}

func (h *timedHash) delete() {
	names, before := h.pick(), len(h.fields)
	for _, name := range names {
		delete(h.fields, name)
	}
	h.expect(before-len(h.fields), append([]string{"HDEL", "h"}, names...)...)
}

func (h *timedHash) increment() {
	name := h.pick()[0]
	n, _ := strconv.Atoi(h.fields[name].value)
	h.put(name, strconv.Itoa(n+95), h.fields[name].deadline)
	h.expect(n+95, "HINCRBY", "h", name, "95")
}

func (h *timedHash) wait() {
	by := h.random.Int64N(30)
	h.now += by
	h.server.Advance(time.Duration(by) * time.Millisecond)
	maps.DeleteFunc(h.fields, func(_ string, f timedField) bool { return f.deadline != 0 && f.deadline < h.now })
}

func (h *timedHash) inOrder() []string {
	return slices.SortedFunc(maps.Keys(h.fields), func(a, b string) int { return h.fields[a].added - h.fields[b].added })
}

func (h *timedHash) page() {
	limit, want := 1+h.names/10, h.inOrder()
	args := []string{"HPAGE", "h", "NOVALUES", "LIMIT", strconv.Itoa(limit)}
	if h.token != "" {
		args = append(args, "AFTER", h.token)
		want = slices.DeleteFunc(want, func(name string) bool { return h.fields[name].added <= h.after })
	}
	more := len(want) > limit
	want = want[:min(limit, len(want))]
	page := h.conn.Do(args...)
	if len(page.Items) != 3 || page.Items[1].Text != strconv.Itoa(len(h.fields)) || !slices.Equal(page.Items[2].Strings(), want) {
		h.t.Fatalf("%q\n got %.400s\nwant %.40q of %d", args, page, want, len(h.fields))
	}
	if h.token = ""; more {
		h.token, h.after = page.Items[0].Text, h.fields[want[limit-1]].added
	}
}

func (h *timedHash) readAll() {
	var reply redistest.Reply
	var names []string
	switch h.random.IntN(5) {
	case 0:
		reply = h.conn.Do("HKEYS", "h")
	case 1:
		reply = h.conn.Do("HRANDFIELD", "h", "9999")
	case 2:
		reply = h.conn.Do("HSCAN", "h", "0", "COUNT", "9999", "NOVALUES").Items[1]
	case 3:
		for pair := range slices.Chunk(h.conn.Do("MHGET", "1", "h").Items[0].Strings(), 2) {
			names = append(names, pair[0])
		}
	default:
		if keys := h.conn.Do("KEYS", "h").Items; len(keys) != min(len(h.fields), 1) {
			h.t.Fatalf("KEYS found %d, and there are %d fields", len(keys), len(h.fields))
		}
		return
	}
	names = append(names, reply.Strings()...)
	if slices.Sort(names); !slices.Equal(names, slices.Sorted(maps.Keys(h.fields))) {
		h.t.Fatalf("got %d fields, want %d", len(names), len(h.fields))
	}
}

func (h *timedHash) move() {
	if len(h.fields) == 0 {
		h.expect(0, "EXISTS", "h")
		return
	}
	if h.random.IntN(2) == 0 {
		h.expect(1, "COPY", "h", "other")
	} else {
		h.expect("OK", "RESTORE", "other", "0", h.conn.Do("DUMP", "h").Text)
		h.token = "" // A payload keeps the order of fields, but not their numbers.
	}
	h.expect("OK", "RENAME", "other", "h")
}

func (h *timedHash) undo() {
	h.conn.Do("MULTI", "ATOMIC")
	h.conn.Do(withFields(h.pick(), "HPEXPIRE", "h", "3")...)
	h.conn.Do(withFields(h.pick(), "HPERSIST", "h")...)
	h.conn.Do(withFields(h.pick(), "HGETDEL", "h")...)
	h.conn.Do("HLEN", "h")
	h.conn.Do("HSETEX", "h", "PX", "1", "FIELDS", "1", "word", "w")
	h.conn.Do("HINCRBY", "h", "word", "1")
	if reply := h.conn.Do("EXEC"); !strings.Contains(reply.Text, "command 6") {
		h.t.Fatalf("EXEC: %.200s", reply)
	}
}

func (h *timedHash) restart() {
	switch h.random.IntN(6) {
	case 0:
		h.expect("OK", "SAVE")
	case 1:
		h.server.Restart()
		h.conn = redistest.Dial(h.t, h.server.Addr)
	}
}

func TestUntouchedFieldsExpire(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	server.SetClock(epoch)
	c := redistest.Dial(t, server.Addr)
	const small, large = 300, 3000
	for i := range small {
		c.Do("HSETEX", fmt.Sprint("small", i), "PX", strconv.Itoa(1+i%9), "FIELDS", "1", "f", "v")
	}
	var pairs []string
	for i := range large {
		pairs = append(pairs, strconv.Itoa(i), "v")
	}
	for _, key := range []string{"all", "most"} {
		c.Do(append([]string{"HSETEX", key, "PX", "5", "FIELDS", strconv.Itoa(large)}, pairs...)...)
	}
	c.Do("HSETEX", "most", "PX", "99", "FIELDS", "1", "last", "v")
	await := func(after time.Duration, want ...string) {
		t.Helper()
		server.Advance(after)
		for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
			info := c.Do("INFO", "stats", "keyspace").Text
			if !slices.ContainsFunc(want, func(line string) bool { return !strings.Contains(info, line+"\r\n") }) {
				return
			}
			if time.Since(start) > 30*time.Second {
				t.Fatalf("want %q in\n%s", want, info)
			}
		}
	}
	await(10*time.Millisecond, fmt.Sprint("expired_subkeys:", small+2*large), "db0:keys=1,expires=0,avg_ttl=0,subexpiry=1")
	await(90*time.Millisecond, fmt.Sprint("expired_subkeys:", small+2*large+1))
	if size := c.Do("DBSIZE").Text; size != "0" {
		t.Errorf("%s keys are left", size)
	}
}
