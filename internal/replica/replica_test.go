package replica_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
)

func TestFullSyncReplacesEverything(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startPrimary, startReplica starter) {
		primary, replica := startPrimary(t), startReplica(t)
		primary.expect("SET k v EX 1000;HSET h a 1 b 2;HEXPIRE h 1000 FIELDS 1 a;SELECT 3;XADD s 1-1 f v", "1-1")
		primary.Do("FUNCTION", "LOAD", library)
		replica.Do("FUNCTION", "LOAD", strings.NewReplacer("name=lib", "name=old", "seven", "old").Replace(library))
		replica.expect("SET old 1", "OK")
		replica.follow(primary)
		primary.expect("XADD s 2-2 f v;WAIT 1 0", "1")
		replica.expect("EXISTS old k h", "2")
		replica.expect("FCALL seven 0", "7")
		replica.expect("FCALL old 0", "not found")
		replica.expect("SELECT 3;XLEN s", "2")
		replica.expect("SET k v", "READONLY")
		replica.expect("WAIT 0 0", "ERR WAIT cannot be used with replica instances.")
		replica.expect("ROLE", `"slave", "127.0.0.1", (integer) `+primary.hostAndPort()[1]+`, "connected"`)
		primary.expect("ROLE", `[["127.0.0.1", "`+replica.hostAndPort()[1])
		replica.expect("CONFIG GET replicaof", strings.Join(primary.hostAndPort(), " "))
		replica.expect("CLIENT LIST TYPE master", "flags=M")
		primary.expect("CLIENT LIST TYPE replica", "flags=S")
		replica.expect("REPLICAOF "+strings.Join(primary.hostAndPort(), " "), "Already connected")
	})
}

func TestCursorsTokensAndScriptsHoldAcrossAFailover(t *testing.T) {
	t.Parallel()
	primary := riffle(t)
	primary.Do("EVAL", "for i=1,1000 do redis.call('set','k'..i,0) redis.call('hset','h','f'..i,i) end", "0")
	primary.expect("HDEL h f1 f2 f1000", "3")
	early := primary.Do("SCRIPT", "LOAD", "return 1").Text
	middle := riffle(t).follow(primary)
	last := riffle(t).follow(middle)
	late := primary.Do("SCRIPT", "LOAD", "return 2").Text
	primary.expect("HSET h newest 1;SET k0 0", "OK")
	last.catchUp(primary)
	last.expect("REPLICAOF NO ONE", "OK")
	for range 2 {
		for _, query := range []string{"SCAN 0", "HSCAN h 0", "HPAGE h LIMIT 3", "HPAGE h LIMIT 1 REV", "SCRIPT EXISTS " + early + " " + late} {
			last.expect(query, primary.Do(strings.Fields(query)...).String())
		}
		last.restart()
	}
}

func TestWhatWasSyncedIsSavedWithoutAJournal(t *testing.T) {
	t.Parallel()
	primary, replica := riffle(t), riffle(t, "--appendonly", "no", "--save", "3600 1")
	primary.expect("SET k v", "OK")
	replica.expect("SAVE", "OK")
	replica.follow(primary).expect("REPLICAOF NO ONE", "OK")
	replica.restart()
	replica.expect("GET k", `"v"`)
}

func TestFullSyncOfKnownSize(t *testing.T) {
	t.Parallel()
	primary := redis(t, "--repl-diskless-sync", "no")
	primary.expect("SET k v", "OK")
	riffle(t, "--appendonly", "no").follow(primary).expect("GET k", "v")
}

// Writers go on throughout, so each write must be in the file or in the stream, and not in both.
func TestFullSyncUnderLoad(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startPrimary, startReplica starter) {
		primary, replica := startPrimary(t, "--appendonly", "no"), startReplica(t)
		primary.Do("EVAL", "for i=1,20000 do redis.call('set','k'..i,0) redis.call('rpush','list',i) end", "0")
		synced := make(chan struct{})
		var writers sync.WaitGroup
		for _, c := range []*node{primary.dial(), primary.dial()} {
			writers.Go(func() {
				for i := range 200_000 {
					select {
					case <-synced:
						return
					default:
						c.Do("EVAL", "redis.call('incr',KEYS[1]) redis.call('lmove','list','list','left','right')", "1", "k"+strconv.Itoa(1+i*37%20000))
					}
				}
			})
		}
		replica.follow(primary)
		close(synced)
		writers.Wait()
		replica.catchUp(primary)
		digest := []string{"EVAL_RO", "local s={} for i=1,20000 do s[i]=redis.call('get','k'..i) end " +
			"return redis.sha1hex(table.concat(s,',')..table.concat(redis.call('lrange','list',0,-1),','))", "0"}
		if got, want := replica.Do(digest...), primary.Do(digest...); got.IsError() || got.Text != want.Text {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestPartialSync(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startPrimary, startReplica starter) {
		primary := startPrimary(t)
		replica := startReplica(t).follow(primary)
		primary.expect("SELECT 2;INCR n;WAIT 1 0;CLIENT KILL TYPE replica;INCR n;WAIT 1 0", "1")
		replica.expect("CLIENT KILL TYPE master", "1")
		redistest.Await(func() bool { return primary.InfoInt("sync_partial_ok") == 2 }) // The link ends after the reply.
		primary.expect("INCR n;WAIT 1 0", "1")
		replica.expect("SELECT 2;GET n", "3")
		primary.expectSyncs(1, 2)
	})
}

func TestMigrationAndBack(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startOld, startNew starter) {
		old := startOld(t)
		next := startNew(t).follow(old)
		old.expect("INCR n;WAIT 1 0;CLIENT PAUSE 100000 WRITE", "OK")
		next.catchUp(old)
		next.expect("REPLICAOF NO ONE;INCR n", "2")
		old.follow(next).expect("CLIENT UNPAUSE", "OK")
		next.expect("INCR n;WAIT 1 0", "1")
		old.expect("GET n", "3")
		next.expectSyncs(0, 1)
	})
}

func TestFailover(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startOld, startNew starter) {
		old := startOld(t)
		next := startNew(t).follow(old)
		old.expect("INCR n;WAIT 1 0;FAILOVER TO localhost 1", "is not a replica")
		old.expect("FAILOVER FORCE", "requires both a timeout and target")
		next.expect("FAILOVER", "not valid when server is a replica")
		old.expect("INCR n;FAILOVER", "OK")
		old.expect("INCR n", "READONLY")
		old.await("master_link_status", "up")
		next.expect("INCR n;WAIT 1 0", "1")
		old.expect("GET n", "3")
		old.await("master_failover_state", "no-failover")
		next.expectSyncs(0, 1)
	})
}

func TestChain(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startEnds, startMiddle starter) {
		primary := startEnds(t)
		middle := startMiddle(t).follow(primary)
		primary.expect("SELECT 5;INCR n;WAIT 1 0", "1")
		last := startEnds(t).follow(middle)
		listener := last.dial()
		listener.expect("SUBSCRIBE news", "1")
		primary.expect("INCR n;PUBLISH news hello", "0") // The stream does not select the database again.
		if got := listener.Receive().String(); !strings.Contains(got, "hello") {
			t.Errorf("got %s", got)
		}
		last.expect("SELECT 5;GET n", "2")
		middle.expect("REPLICAOF NO ONE;SELECT 5;INCR n;WAIT 1 0", "1")
		last.expect("GET n", "3")
		middle.expectSyncs(1, 1)
	})
}

func TestOnlyThePrimaryExpires(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startPrimary, startReplica starter) {
		primary := startPrimary(t)
		replica := startReplica(t).follow(primary)
		primary.expect("SET k v PX 20;HSET h a 1 b 2;HPEXPIRE h 20 FIELDS 1 a;HSETEX spent PX 20 FIELDS 1 a 1;WAIT 1 0", "1")
		redistest.Eventually(t, "the deletions arrive", func() bool {
			return replica.Do("DBSIZE").Text == "1" && replica.Do("HLEN", "h").Text == "1"
		})
	})
}

func TestLateCommandsFindWhatHasExpiredHere(t *testing.T) {
	t.Parallel()
	primary, replica := redis(t), riffle(t)
	replica.riffle.Advance(time.Hour)
	replica.follow(primary)
	primary.expect("SET n 1 EX 100;INCR n;HSETEX h EX 100 FIELDS 1 f 1;HINCRBY h f 1;XADD s 1-1 f v;EXPIRE s 100;XADD s 2-2 f v;WAIT 1 0", "1")
	replica.expect("EXISTS n h s", "0")
	primary.expect("PERSIST n;HPERSIST h FIELDS 1 f;PERSIST s;WAIT 1 0", "1")
	for range 2 {
		replica.expect("MULTI;GET n;HGET h f;XLEN s;EXEC", `["2", "2", (integer) 2]`)
		replica.restart()
	}
}

func (n *node) restart() {
	n.riffle.Restart()
	n.addr = n.riffle.Addr
	*n = *n.dial()
}

func TestRestartedReplicaGoesOn(t *testing.T) {
	t.Parallel()
	primary := redis(t)
	replica := riffle(t, slices.Concat([]string{"--replicaof"}, primary.hostAndPort())...)
	replica.await("master_link_status", "up")
	for i := range 3 {
		primary.expect("SELECT 1;INCR n;WAIT 1 0", "1")
		if i == 1 {
			replica.expect("SAVE", "OK")
		}
		replica.restart()
	}
	primary.expect("INCR n;WAIT 1 0", "1")
	replica.expect("SELECT 1;GET n", "4")
	primary.expectSyncs(1, 3)

	// Its own writes must not pass for the primary's.
	replica.expect("REPLICAOF NO ONE;INCR n", "5")
	replica.restart()
	replica.await("master_link_status", "up")
	replica.expect("SELECT 1;GET n", "4")
}

func TestPasswords(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startPrimary, startReplica starter) {
		primary, replica := startPrimary(t), startReplica(t, "--masteruser", "copier", "--masterauth", "wrong")
		primary.expect("ACL SETUSER copier on >right +psync +replconf +ping;CONFIG SET requirepass other", "OK")
		if replica.pointAt(primary); replica.riffle != nil {
			replica.await("master_link_error", "the primary refused masteruser and masterauth")
		}
		replica.expect("CONFIG SET masterauth right", "OK")
		replica.await("master_link_status", "up")
	})
}

func TestSettingsOfAReplica(t *testing.T) {
	inBothRoles(t, func(t *testing.T, startPrimary, startReplica starter) {
		primary := startPrimary(t, "--min-replicas-to-write", "1")
		replica := startReplica(t, "--replica-serve-stale-data", "no", "--replica-read-only", "no", "--appendonly", "yes",
			"--appendfsync", "always", "--replica-announce-ip", "far.example", "--replica-announce-port", "1234")
		primary.expect("SET k v", "NOREPLICAS")
		replica.follow(primary)
		primary.await("slave0", "ip=far.example,port=1234,state=online")
		primary.expect("SET k v;WAITAOF 0 1 0", ", (integer) 1]")
		replica.expect("SET own 1;MGET own k", `["1", "v"]`)
		primary.expect("CONFIG SET requirepass secret;CLIENT KILL TYPE replica;SET k v", "")
		replica.await("master_link_status", "down")
		replica.expect("GET k", "MASTERDOWN")
		for script, want := range map[string]string{
			"return 7":                                              "MASTERDOWN",
			"#!lua flags=no-writes\nreturn 7":                       "MASTERDOWN",
			"#!lua flags=allow-stale\nreturn 7":                     "7",
			"#!lua flags=allow-stale\nreturn redis.call('get','k')": "ERR Can not execute the command on a stale replica",
		} {
			if got := replica.Do("EVAL", script, "0").String(); !strings.Contains(got, want) {
				t.Errorf("%q: got %s, want %s", script, got, want)
			}
		}
		primary.await("min_slaves_good_slaves", "0")
	})
}

func TestShutdownWaitsForReplicas(t *testing.T) {
	t.Parallel()
	primary := riffle(t)
	replica := riffle(t).follow(primary)
	primary.Do("EVAL", "for i=1,20000 do redis.call('rpush','list',string.rep('x',500)) end", "0")
	primary.restart()
	replica.expect("LLEN list", "20000")
}
