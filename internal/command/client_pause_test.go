package command_test

import (
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
)

func TestNoReaderDeletesDuringAPause(t *testing.T) {
	for request, want := range map[string]string{
		"GET k": "$-1", "RANDOMKEY": "$-1", "KEYS k": "*0", "WATCH k": "+OK", "MULTI;GET k;HLEN h;EXEC": "*2 $-1 :0",
		`EVAL "#!lua flags=no-writes\nreturn redis.call('exists','k','h')" 0`: ":0",
	} {
		e := newBareEngine(t)
		c := e.connect()
		c.expect("SET k v PX 10;HSETEX h PX 10 FIELDS 1 f v;CLIENT PAUSE 600000 WRITE", "+OK :1 +OK")
		e.now = e.now.Add(time.Second)
		c.expect(request+";DBSIZE", want+" :2")
		c.expect("CLIENT UNPAUSE;EXISTS k h;DBSIZE", "+OK :0 :0")
	}
}

// Each of these has been let begin by the time of the pause, and has yet to take its locks.
func TestPauseStopsDeletionsThatHaveBegun(t *testing.T) {
	for name, goOn := range map[string]func(*keyspace.Keyspace, *keyspace.Tx){
		"RANDOMKEY": func(_ *keyspace.Keyspace, tx *keyspace.Tx) { _ = tx.RandomKey(func([]byte, bool) {}) },
		"KEYS": func(_ *keyspace.Keyspace, tx *keyspace.Tx) {
			_ = tx.WithKey([]byte("k"), func() { tx.Peek([]byte("k")) })
		},
		"sweep": func(ks *keyspace.Keyspace, _ *keyspace.Tx) { ks.NewSweeper().Sweep(time.Minute) },
		"eviction": func(ks *keyspace.Keyspace, tx *keyspace.Tx) {
			ks.SetBudget(keyspace.Budget{Limit: 1, Victims: keyspace.AtRandom})
			tx.Refresh()
			tx.EvictWhile(func() bool { return true })
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newBareEngine(t)
			c, tx := e.connect(), e.Keyspace().NewTx(func() {})
			defer tx.Trim()
			c.expect("SET k v PX 10;CLIENT PAUSE 600000 WRITE", "+OK +OK")
			e.now = e.now.Add(time.Second)
			tx.Refresh()
			goOn(e.Keyspace(), tx)
			c.expect("DBSIZE", ":1")
		})
	}
}

func TestPauseThatComesBetweenPushAndPopHoldsThePop(t *testing.T) {
	e := newBareEngine(t)
	c, waiter := e.connect(), e.connect()
	waiter.expect("BLPOP q 0", "")
	c.expect("MULTI;RPUSH q x;CLIENT PAUSE 600000 WRITE;EXEC;LLEN q", "*2 :1 +OK :1")
	c.expect("CLIENT UNPAUSE", "+OK")
	e.Tick()
	waiter.expect("", "$1 x")
}
