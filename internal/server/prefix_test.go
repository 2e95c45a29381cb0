package server_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// A keyModel is a server, and the keys that it should have.
type keyModel struct {
	*rand.Rand
	t      *testing.T
	server *servertest.Server
	conn   *redistest.Conn
	// brief says for each key whether it is about to expire.
	brief map[string]bool
}

func (m *keyModel) do(args ...any) redistest.Reply {
	return m.conn.Do(strings.Fields(fmt.Sprintln(args...))...)
}

func (m *keyModel) key() string { return fmt.Sprint("k", m.IntN(4), ":", m.IntN(3000)) }

func (m *keyModel) prefix() string {
	key := m.key()
	return key[:min(len(key), 1+m.IntN(5))]
}

func (m *keyModel) under(prefix string) []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(m.brief)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
	slices.Sort(keys)
	return keys
}

func (m *keyModel) fill(n int) {
	args := []string{"MSET"}
	for range n {
		key := m.key()
		args, m.brief[key] = append(args, key, strings.Repeat("v", m.IntN(80))), false
	}
	m.conn.Do(args...)
}

func (m *keyModel) disturb() {
	switch choice := m.IntN(40); {
	case choice == 0:
		m.server.Restart()
		m.conn = redistest.Dial(m.t, m.server.Addr)
		for strings.Contains(m.do("INFO persistence").Text, "\nloading:1") {
			time.Sleep(time.Millisecond)
		}
	case choice < 4:
		m.do("SWAPDB 0 1")
		m.do("KEYPAGE k LIMIT 1")
		m.do("SWAPDB 0 1")
	case choice < 10:
		prefix := m.key()[:4]
		doomed := slices.DeleteFunc(m.under(prefix), func(key string) bool { return !strings.HasSuffix(key[4:], "7") })
		equal(m.t, "DELMATCH", m.do("DELMATCH", prefix+"*7").String(), fmt.Sprint("(integer) ", len(doomed)))
		for _, key := range doomed {
			delete(m.brief, key)
		}
	case choice < 20:
		for range 20 {
			key := m.key()
			m.do("SET", key, "v PX 5")
			m.brief[key] = true
		}
	case choice < 26:
		m.server.Advance(10 * time.Millisecond)
		maps.DeleteFunc(m.brief, func(_ string, brief bool) bool { return brief })
	default:
		m.fill(1 + m.IntN(300))
	}
}

func (m *keyModel) checkKeyPages(prefix string, reverse bool) {
	for after, last := "", ""; ; m.disturb() {
		want, options := m.under(prefix), after
		total, limit, offset := len(want), 1+m.IntN(1+len(want)/2), m.IntN(2)*m.IntN(1+len(want)/3)
		if reverse {
			slices.Reverse(want)
			options += " REV"
		}
		want = slices.DeleteFunc(want, func(key string) bool { return after != "" && (key == last || key < last != reverse) })
		want = want[min(offset, len(want)):]
		reply := m.do("KEYPAGE", prefix, "LIMIT", limit, "OFFSET", offset, options)
		got := reply.Items[2].Strings()
		if !slices.Equal(got, want[:min(limit, len(want))]) || reply.Items[1].String() != fmt.Sprint("(integer) ", total) {
			m.t.Fatalf("KEYPAGE %s LIMIT %d OFFSET %d %s: got %.200s, want %d of %.200s", prefix, limit, offset, options, reply, total, fmt.Sprint(want))
		}
		if equal(m.t, "has a token", reply.Items[0].Text != "", len(want) > limit); len(want) <= limit {
			return
		}
		after, last = "AFTER "+reply.Items[0].Text, got[len(got)-1]
	}
}

func (m *keyModel) checkScan(prefix string) {
	unseen, seen := m.under(prefix), map[string]bool{}
	count := 1 + len(unseen)/5
	for cursor := "0"; ; {
		reply := m.do("SCAN", cursor, "MATCH", prefix+"*", "COUNT", count)
		for i, key := range reply.Items[1].Strings() {
			if _, exists := m.brief[key]; seen[key] || !exists || !strings.HasPrefix(key, prefix) || i == count {
				m.t.Fatalf("SCAN MATCH %s* COUNT %d should not give %s", prefix, count, key)
			}
			seen[key] = true
		}
		if cursor = reply.Items[0].Text; cursor == "0" {
			break
		}
		if len(reply.Items[1].Items) == count {
			m.disturb()
			unseen = slices.DeleteFunc(unseen, func(key string) bool { _, exists := m.brief[key]; return !exists })
		}
	}
	if i := slices.IndexFunc(unseen, func(key string) bool { return !seen[key] }); i >= 0 {
		m.t.Fatalf("SCAN MATCH %s* missed %s", prefix, unseen[i])
	}
}

func TestPrefixCommandsAgainstModel(t *testing.T) {
	s := servertest.Start(t)
	s.SetClock(time.Now())
	m := &keyModel{rand.New(rand.NewPCG(1, 2)), t, s, redistest.Dial(t, s.Addr), map[string]bool{}}
	for round := range 30 {
		if round%15 == 0 {
			m.do("FLUSHALL")
			clear(m.brief)
			m.fill(15_000)
		}
		m.checkScan(m.prefix())
		m.checkKeyPages(m.prefix(), round%2 == 0)
		prefix := m.prefix()
		if got := slices.Sorted(slices.Values(m.do("KEYS", prefix+"*").Strings())); !slices.Equal(got, m.under(prefix)) {
			t.Fatalf("KEYS %s* gave %d keys, want %d", prefix, len(got), len(m.under(prefix)))
		}
	}
}

func TestPrefixCommandsRunInsideBatches(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t).Addr)
	fill(conn, 20_000)
	script := `return {#redis.call('KEYS', 'key:77*'), redis.call('DELMATCH', 'key:77?*'), redis.call('KEYPAGE', 'key:77', 'LIMIT', 5)}`
	equal(t, "script", conn.Do("EVAL", script, "0").String(), `[(integer) 111, (integer) 110, [(nil), (integer) 1, ["key:77"]]]`)
	for _, command := range []string{"MULTI ATOMIC", "DELMATCH key:1*", "INCR key:2", "EXEC"} {
		conn.Do(strings.Fields(command)...)
	}
	equal(t, "undone", conn.Do("KEYPAGE", "key:1", "LIMIT", "0").String(), `[(nil), (integer) 11111, []]`)
	equal(t, "all keys", len(conn.Do("KEYS", "*").Items), 19_890)
	equal(t, "INFO has the index", strings.Contains(conn.Do("INFO", "memory").Text, "prefix_index_keys:19890\r"), true)
}
