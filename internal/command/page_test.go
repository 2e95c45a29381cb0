package command_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

var pageCommands = []string{"HPAGE", "SPAGE", "ZPAGE"}

// A pagingRun changes a hash, a set and a sorted set at random, in a server and
// in a model, between the pages of several walks. Each key is named for its command.
type pagingRun struct {
	*testing.T
	*rand.Rand
	server *servertest.Server
	conn   *redistest.Conn
	name   func() string

	data  map[string]modelCollection
	added int // Fields that the hash has had since it was last empty.
	walks [6]*modelWalk
}

func pickOne[T any](r *pagingRun, choices ...T) T { return choices[r.IntN(len(choices))] }

func TestPagesMatchAModel(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := &pagingRun{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), data: map[string]modelCollection{}}
			r.server = servertest.Start(t, "--appendonly", "yes", "--hash-max-listpack-entries", "40", "--set-max-intset-entries", "60")
			r.server.SetClock(epoch)
			r.conn, r.name = redistest.Dial(t, r.server.Addr), r.namer(int(seed))
			for _, key := range pageCommands {
				r.forget(key)
			}
			for range 500 {
				if r.IntN(2) == 0 {
					r.change(pickOne(r, pageCommands...))
				} else {
					r.turnPage(r.IntN(len(r.walks)))
				}
			}
			r.do("FLUSHALL", "SYNC")
			if size := orderIndexBytes(r.conn); size != 0 {
				t.Errorf("order indexes take %d bytes in an empty server", size)
			}
		})
	}
}

func (r *pagingRun) namer(kind int) func() string {
	pieces := []string{"", "0", "00", "7", "10", "9", "/", ":", "a", "\x00", "\xff", "123456789", strings.Repeat("1", 260)}
	odd := func() string { return pickOne(r, pieces...) + pickOne(r, pieces...) + pickOne(r, pieces...) }
	return []func() string{
		func() string { return strconv.Itoa(r.IntN(400) - 100) },
		func() string { return "order:" + strconv.Itoa(r.IntN(1200)) },
		odd,
		func() string { // An index is likely to overlook the few without the usual start.
			if r.IntN(150) == 0 {
				return odd()
			}
			return "tenant:007:" + odd()
		},
	}[kind%4]
}

func (r *pagingRun) do(args ...string) redistest.Reply {
	r.Helper()
	reply := r.conn.Do(args...)
	if reply.IsError() {
		r.Fatalf("%.200q: %s", args, reply)
	}
	return reply
}

func (r *pagingRun) forget(key string) {
	if r.data[key] = (modelCollection{}); key == "HPAGE" {
		r.added = 0
	}
}

func (r *pagingRun) change(key string) {
	switch n := r.IntN(100); {
	case n < 50:
		r.add(key, pickOne(r, 1, 3, 10, 10, 100))
	case n < 80:
		r.remove(key, pickOne(r, 1, 10, 100))
	case n < 83:
		r.do("PEXPIRE", key, "5")
		r.server.Advance(10 * time.Millisecond)
		r.forget(key)
	case n < 86:
		r.failBatch(key)
	case n < 99:
		r.relocate(key)
	default:
		if r.IntN(2) == 0 {
			r.do("SAVE")
		}
		r.restart()
	}
}

func (r *pagingRun) add(key string, count int) {
	c, args := r.data[key], []string{map[string]string{"HPAGE": "HSET", "SPAGE": "SADD", "ZPAGE": "ZADD"}[key], key}
	for range count {
		name := r.name()
		it, present := c[name]
		switch it.name = name; key {
		case "HPAGE":
			if it.value = "v" + strings.Repeat("x", r.IntN(30)); !present {
				it.number, r.added = r.added, r.added+1
			}
			args = append(args, name, it.value)
		case "ZPAGE":
			it.number = r.IntN(12) - 4
			args = append(args, strconv.Itoa(it.number), name)
		default:
			args = append(args, name)
		}
		c[name] = it
	}
	r.do(args...)
}

var removers = map[string]string{"HPAGE": "HDEL", "SPAGE": "SREM", "ZPAGE": "ZREM"}

// someOf returns the names of up to count elements in a row.
func (r *pagingRun) someOf(key string, count int) (names []string) {
	items, _, _ := new(modelWalk).page(r.data[key], r.IntN(len(r.data[key])/2+1), count)
	for _, it := range items {
		names = append(names, it.name)
	}
	return append(names, r.name())
}

func (r *pagingRun) remove(key string, count int) {
	names := r.someOf(key, count)
	if w := pickOne(r, r.walks[:]...); w != nil {
		names = append(names, w.last.name) // The element that a token stands for.
	}
	r.do(append([]string{removers[key], key}, names...)...)
	for _, name := range names {
		delete(r.data[key], name)
	}
	if len(r.data[key]) == 0 {
		r.forget(key)
	}
}

// failBatch removes elements, has an index built without them, and undoes it all.
func (r *pagingRun) failBatch(key string) {
	r.do("MULTI", "ATOMIC")
	r.do(append([]string{removers[key], key}, r.someOf(key, 50)...)...)
	r.do(key, key, "LIMIT", "1")
	r.do(key, key, "LIMIT", "bad")
	if reply := r.conn.Do("EXEC"); !strings.HasPrefix(reply.Text, "EXECABORT") {
		r.Fatalf("EXEC: %s", reply)
	}
}

// relocate moves a value away and back.
func (r *pagingRun) relocate(key string) {
	if len(r.data[key]) == 0 {
		return
	}
	switch r.IntN(3) {
	case 0:
		r.do("RENAME", key, "away")
	case 1:
		r.do("COPY", key, "away")
	default:
		r.do("RESTORE", "away", "0", r.do("DUMP", key).Text)
		if key == "HPAGE" {
			r.renumber()
		}
	}
	r.do("RENAME", "away", key)
}

// renumber does what DUMP does, which keeps the order of fields but not their numbers.
func (r *pagingRun) renumber() {
	c := r.data["HPAGE"]
	items, _, _ := new(modelWalk).page(c, 0, len(c))
	for i, it := range items {
		it.number = i
		c[it.name] = it
	}
	r.added = len(items)
}

func (r *pagingRun) restart() {
	r.server.Restart()
	r.conn = redistest.Dial(r.T, r.server.Addr)
	redistest.Eventually(r.T, "the server to load", func() bool { return !r.conn.Do("EXISTS", "k").IsError() })
}

func (r *pagingRun) newWalk() *modelWalk {
	w := &modelWalk{command: pickOne(r, "HPAGE", "HPAGE", "SPAGE", "ZPAGE"), reverse: r.IntN(2) == 0}
	switch w.command {
	case "HPAGE":
		w.by, w.namesOnly = pickOne(r, "", "ADDED", "FIELD", "FIELD", "NATURAL"), r.IntN(4) == 0
	case "SPAGE":
		w.by = pickOne(r, "", "MEMBER", "NATURAL")
	default:
		w.low, w.high, w.get = pickOne(r, "", "-inf", "0", "(0", "5"), pickOne(r, "", "+inf", "0", "(5"), r.IntN(2) == 0
	}
	if name := r.name(); (w.by == "FIELD" || w.by == "MEMBER") && r.IntN(2) == 0 {
		w.prefix = name[:r.IntN(len(name)+1)]
	}
	return w
}

func (r *pagingRun) turnPage(i int) {
	if r.walks[i] == nil || r.walks[i].token == "" {
		r.walks[i] = r.newWalk()
	}
	w, offset, limit := r.walks[i], pickOne(r, 0, 0, 0, 1, 25), pickOne(r, 0, 1, 5, 20, 20, 70, 1000)
	options := w.options(offset, limit)
	r.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	args := append([]string{w.command, w.command}, slices.Concat(options...)...)
	got := r.call(args)

	items, total, more := w.page(r.data[w.command], offset, limit)
	next, texts := got.Items[0], got.Items[2].Strings()
	for i, item := range got.Items[2].Items {
		if item.IsNil() {
			texts[i] = ""
		}
	}
	if want := w.texts(items, r.data["HPAGE"]); !slices.Equal(texts, want) || got.Items[1].Text != strconv.Itoa(total) || next.IsNil() == more {
		r.Fatalf("%q:\ngot  %.2000s\nwant more=%t, %d, %.100q", args, got, more, total, want)
	}
	if w.token = ""; more {
		w.token, w.last = next.Text, items[len(items)-1]
	}
	if url.QueryEscape(w.token) != w.token {
		r.Fatalf("the token %q is not safe in a URL", w.token)
	}
}

// call runs a command by itself, in a MULTI block or in a script.
func (r *pagingRun) call(args []string) redistest.Reply {
	switch r.IntN(6) {
	case 0:
		r.do("MULTI")
		r.do(args...)
		return r.do("EXEC").Items[0]
	case 1:
		return r.do(append([]string{"EVAL_RO", "return redis.call(unpack(ARGV))", "0"}, args...)...)
	}
	return r.do(args...)
}
