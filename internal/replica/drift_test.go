package replica_test

import (
	"testing"
	"time"
)

func TestAReceiptThatThePrimaryForgotIsReplaced(t *testing.T) {
	primary := riffle(t, "--repl-diskless-sync-delay", "0")
	replica := riffle(t, "--stream-idmp-maxsize", "200").follow(primary)
	primary.expect("XADD s IDMP ann first * f v", "-")
	for i := range 100 {
		primary.Do("XADD", "s", "IDMP", "ann", string(rune('A'+i)), "*", "f", "v")
	}
	primary.expect("XADD s IDMP ann first * f v; XLEN s", "102")
	replica.catchUp(primary)
	replica.expect("XLEN s", "102")
}

func TestSortStoresNoFieldThatThePrimaryHid(t *testing.T) {
	primary := riffle(t, "--repl-diskless-sync-delay", "0")
	replica := riffle(t).follow(primary)
	primary.riffle.SetClock(time.Now())
	primary.Do("EVAL", "for i = 1, 2000 do redis.call('hsetex', 'hash', 'px', i, 'fields', 1, i, i) end", "0")
	primary.expect("HSET hash lasting 1; RPUSH names hash", "1")
	primary.riffle.Advance(time.Hour)
	primary.expect("SORT names BY nosort GET *->2000 STORE found; LRANGE found 0 -1", `[""]`)
	replica.catchUp(primary)
	replica.expect("LRANGE found 0 -1", `[""]`)
}
