package difftest

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/resp"
)

// benchmarkBlock times a pipeline of commands, whose last reply must hold want.
func (r *rig) benchmarkBlock(b *testing.B, want string, lines ...string) {
	var in []byte
	for _, line := range lines {
		in = append(in, redistest.Encode(strings.Fields(line)...)...)
	}
	var w resp.Writer
	b.ReportAllocs()
	for b.Loop() {
		w.Truncate(0)
		r.journal = r.journal[:0]
		r.client.Process(r.worker, in, &w, math.MaxInt)
	}
	if !bytes.Contains(w.Buf, []byte(want)) {
		b.Fatalf("got %q", w.Buf)
	}
}

// BenchmarkUndo makes one change to a key and undoes it, at two sizes of key.
func BenchmarkUndo(b *testing.B) {
	const fill = `for i = 1, ARGV[1] do
		redis.call('HSET', 'hash', i, 'value') redis.call('ZADD', 'zset', i, i) redis.call('SADD', 'set', 'm' .. i)
		redis.call('RPUSH', 'list', 'element-' .. i)
	end
	redis.call('SETRANGE', 'string', ARGV[1], 'x')`
	for _, size := range []string{"1000", "1000000"} {
		r := newRig(b, nil)
		r.do("EVAL", fill, "0", size)
		for _, change := range []string{
			"HSET hash 7 other", "HDEL hash 7", "SREM set m7", "ZADD zset 500.5 7", "ZREMRANGEBYRANK zset 100 109",
			"LPOP list", "LSET list 300 other", "LINSERT list AFTER element-9 other", "LTRIM list 10 -11",
			"SETRANGE string 7 other", "APPEND string other", "SET string other", "DEL hash", "RENAME hash zset", "FLUSHALL",
		} {
			b.Run(fmt.Sprint(strings.Fields(change)[0], "/size=", size), func(b *testing.B) {
				r.benchmarkBlock(b, "because command 2", "MULTI ATOMIC", change, "RENAME missing other", "EXEC")
			})
		}
	}
}

// BenchmarkMulti runs a block of ten writes that succeeds.
func BenchmarkMulti(b *testing.B) {
	for _, write := range []string{"SET key%d value", "INCR key%d", "HSET key%d field value"} {
		for _, multi := range []string{"MULTI", "MULTI ATOMIC"} {
			b.Run(strings.Fields(write)[0]+"/"+multi, func(b *testing.B) {
				lines := []string{multi}
				for i := range 10 {
					lines = append(lines, fmt.Sprintf(write, i))
				}
				newRig(b, nil).benchmarkBlock(b, "*10\r\n", append(lines, "EXEC")...)
			})
		}
	}
}
