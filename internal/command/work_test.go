package command

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/resp"
)

func TestOnlyLongWorkYields(t *testing.T) {
	var yielded bool
	session, worker := startSession(t, func() { yielded = true })

	var many, pairs strings.Builder
	for i := range longRead + 1 {
		fmt.Fprintf(&many, "%d ", i)
		fmt.Fprintf(&pairs, "%d %d ", i, i)
	}
	expand := strings.NewReplacer("MANY", many.String(), "PAIRS", pairs.String())
	expect := func(want bool, lines ...string) {
		for _, line := range lines {
			var request, reply resp.Writer
			writeStrings(&request, strings.Fields(expand.Replace(line)))
			yielded = false
			if session.Process(worker, request.Buf, &reply, math.MaxInt); yielded != want || reply.Buf[0] == '-' {
				t.Errorf("%s: yielded %v, and replied %.60q", line, yielded, reply.Buf)
			}
		}
	}
	expect(true, "RPUSH l MANY", "SADD s MANY", "HSET h PAIRS", "ZADD z PAIRS")
	expect(false, "LRANGE l 0 9", "LPOS l 5", "LPOS l x MAXLEN 9", "LINSERT l AFTER 5 x", "LREM l 1 x",
		"SRANDMEMBER s 9", "HRANDFIELD h 9", "ZRANDMEMBER z 9", "ZRANGE z 0 9")
	expect(true, "LRANGE l 0 -1", "LPOS l x", "LPOS l 5 COUNT 0", "LINSERT l AFTER x y", "LREM l 0 x", "SORT l", "LPOP l 99999",
		"SMEMBERS s", "SRANDMEMBER s -9999", "SUNION s s", "COPY s copy", "SPOP s 9999", "SREM s MANY",
		"HGETALL h", "HKEYS h", "HVALS h", "HRANDFIELD h 9999", "HDEL h MANY",
		"ZRANGE z 0 -1", "ZRANDMEMBER z 99999", "ZREMRANGEBYRANK z 0 9999", "ZREM z MANY")
}
