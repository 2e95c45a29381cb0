package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// stall asks for more copies of a key than a socket holds, and reads none yet.
func stall(t *testing.T, s *servertest.Server, writer *redistest.Conn, key string, size int) *redistest.Conn {
	reader := redistest.Dial(t, s.Addr)
	writer.Do("DEL", "asked")
	reader.SendRaw("MULTI\nMGET" + strings.Repeat(" "+key, 12<<20/size) + "\nSET asked 1\nEXEC\n")
	eventually(t, "the request", func() bool { return writer.Do("GET", "asked").Text == "1" })
	return reader
}

func TestRepliesOutlastChangesToTheirKey(t *testing.T) {
	s := servertest.Start(t)
	writer := redistest.Dial(t, s.Addr)
	for _, size := range []int{20_000, 300_000} {
		value, other := strings.Repeat("v", size), strings.Repeat("w", size)
		for _, changes := range [][][]string{
			{{"SET", "k", other}},
			{{"PEXPIRE", "k", "900000"}, {"SETRANGE", "k", "0", other}},
			{{"RENAME", "k", "longer"}, {"SETBIT", "longer", "7", "1"}},
			{{"FLUSHALL"}, {"MSET", "a", other, "b", other}},
		} {
			writer.Do("SET", "k", value)
			reader := stall(t, s, writer, "k", size)
			for _, change := range changes {
				equal(t, change[0]+" failed", writer.Do(change...).Kind == '-', false)
			}
			for range 3 {
				reader.Receive()
			}
			copies := reader.Receive().Items[0].Items
			equal(t, "copies", len(copies), 12<<20/size)
			for _, got := range copies {
				equal(t, "intact after "+changes[0][0], got.Text == value, true)
			}
		}
	}
}

// Nothing is sent before EXEC ends, so the first reply is still on loan during the write.
func TestAWriteInPlaceLeavesAnEarlierReply(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		conn := redistest.Dial(t, addr)
		const runs = 1 << 14 // Each of one register, which makes a sparse sketch long enough to lend.
		sketch := "HYLL\x01" + strings.Repeat("\x00", 10) + "\x80" + strings.Repeat("\x00", runs)
		for _, write := range []string{
			"SETBIT k 800 1", "SETRANGE k 100 x", "BITFIELD k INCRBY u8 800 1", "APPEND k x",
			"BITOP NOT k k", "PFADD k x", "PFCOUNT k",
		} {
			conn.Do("SET", "k", sketch)
			conn.Do("MULTI")
			for _, request := range []string{"GET k", write, "GET k"} {
				conn.Do(strings.Fields(request)...)
			}
			replies := conn.Do("EXEC").Items
			equal(t, "the reply before "+write, replies[0].Text == sketch, true)
			equal(t, "the reply after "+write, replies[2].Text != sketch && replies[2].Text == conn.Do("GET", "k").Text, true)
		}
	})
}

func TestAClientThatLeavesKeepsNoValue(t *testing.T) {
	const size = 6 << 20
	s := servertest.Start(t)
	writer := redistest.Dial(t, s.Addr)
	writer.Do("SET", "k", strings.Repeat("v", size))
	reader := stall(t, s, writer, "k", size)
	before, _ := arena.Pages()
	writer.Do("DEL", "k")
	reader.Close()
	eventually(t, "its memory", func() bool {
		inUse, _ := arena.Pages()
		return inUse < before-size/2
	})
}

func TestALargeValueFollowsItsKey(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		conn, value, key := redistest.Dial(t, addr), strings.Repeat("v", 100_000), "k"
		conn.Do("SET", key, value, "PXAT", "9000000000000")
		for _, next := range []string{"", "other", strings.Repeat("l", 130), strings.Repeat("m", 9000), "short"} {
			conn.Do("HSET", next, "field", "value")
			equal(t, "RENAME", conn.Do("RENAME", key, next).Text, "OK")
			equal(t, "old key", conn.Do("EXISTS", key).Text, "0")
			key, value = next, value+"more"
			conn.Do("APPEND", key, "more")
			equal(t, "value", conn.Do("GET", key).Text == value, true)
		}
		equal(t, "MOVE", conn.Do("MOVE", key, "1").Text, "1")
		conn.Do("SELECT", "1")
		equal(t, "value", conn.Do("GET", key).Text == value, true)
		equal(t, "deadline", conn.Do("PEXPIRETIME", key).Text, "9000000000000")
	})
}

func TestARequestIsAnsweredHoweverItIsCut(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t).Addr)
	request := redistest.Encode("MSET", "a", strings.Repeat("v", 700_000), "b", strings.Repeat("w", 100_000))
	for _, cuts := range [][]int{{40}, {40, 600_000}, {40, 700_050}, {700_100, len(request) - 1}} {
		from := 0
		for _, cut := range cuts {
			conn.SendRaw(request[from:cut])
			time.Sleep(5 * time.Millisecond) // For the server to read up to here.
			from = cut
		}
		conn.SendRaw(request[from:])
		equal(t, "MSET", conn.Receive().Text, "OK")
		equal(t, "the next request", conn.Do("STRLEN", "b").Text, "100000")
	}
}
