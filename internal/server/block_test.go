package server_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func TestQueueLosesAndRepeatsNothing(t *testing.T) {
	const producers, each = 4, 300
	queues := []string{"q0", "q1", "q2"}
	withGoRedis(t, func(t *testing.T, client *redis.Client) {
		ctx := t.Context()
		pushes := []func(queue string, n int) error{
			func(queue string, n int) error { return client.RPush(ctx, queue, n).Err() },
			func(_ string, n int) error { return client.LPush(ctx, "relay", n).Err() },
			func(queue string, n int) error {
				return client.Eval(ctx, "return redis.call('lpush', ARGV[1], ARGV[2])", nil, queue, n).Err()
			},
			func(queue string, n int) error {
				_, err := client.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.RPush(ctx, queue, n).Err() })
				return err
			},
		}
		// The timeouts are short so that they race with the pushes.
		pops := [][]any{
			{"BLPOP", "q0", "q1", "q2", 0.001},
			{"BRPOP", "q2", "q1", "q0", 0.02},
			{"BLMPOP", 0.002, 2, "q1", "q0", "LEFT", "COUNT", 3},
			{"BLPOP", "q2", 0.02},
			{"BLMOVE", "relay", "q1", "LEFT", "RIGHT", 0.001},
			{"BRPOPLPUSH", "relay", "q2", 0.02},
		}
		var (
			all   sync.WaitGroup
			seen  [producers * each]atomic.Int32
			total atomic.Int32
		)
		giveUp := time.Now().Add(20 * time.Second)
		for _, pop := range pops {
			all.Go(func() {
				for int(total.Load()) < len(seen) && time.Now().Before(giveUp) {
					reply, err := client.Do(ctx, pop...).Result()
					if err != nil && !errors.Is(err, redis.Nil) {
						t.Error(err)
					}
					if taken, ok := reply.([]any); ok {
						for element := range strings.FieldsSeq(strings.Trim(fmt.Sprint(taken[1]), "[]")) {
							n, _ := strconv.Atoi(element)
							seen[n].Add(1)
							total.Add(1)
						}
					}
				}
			})
		}
		for p, push := range pushes {
			all.Go(func() {
				for n := p * each; n < (p+1)*each; n++ {
					if err := push(queues[n%len(queues)], n); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
		for n := range seen {
			equal(t, fmt.Sprint("deliveries of ", n), seen[n].Load(), 1)
		}
		equal(t, "keys left", client.DBSize(ctx).Val(), 0)
	})
}

func TestNobodyComesBetweenPushAndPop(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		const rounds = 100
		waiter, pusher, rival := newActor(t, s.Addr), redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
		for range rounds {
			waiter.Send("BLPOP", "q", "0")
			waiter.awaitBlocked(t, pusher)
			rival.SendRaw(strings.Repeat("LPOP q\n", 50))
			pusher.Do("RPUSH", "q", "x")
			for range 50 {
				equal(t, "the rival got nothing", rival.Receive().IsNil(), true)
			}
			waiter.Receive()
		}
	})
}

func TestClientThatLeavesIsGivenNothing(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		pusher := redistest.Dial(t, s.Addr)
		for i := range 40 {
			waiter := newActor(t, s.Addr)
			waiter.SendRaw("BLPOP q 0\nDEL q\n")
			if waiter.awaitBlocked(t, pusher); i%2 == 0 {
				pusher.Do("CLIENT", "KILL", "ID", waiter.id)
			} else {
				waiter.Close()
				eventually(t, "the server to notice", func() bool { return infoField(pusher, "blocked_clients") == "0" })
			}
			pusher.Do("RPUSH", "q", "x")
			equal(t, "element", pusher.Do("LPOP", "q").Text, "x")
		}
		eventually(t, "the line to go", func() bool { return infoField(pusher, "total_blocking_keys") == "0" })
	})
}

func TestWaitingIsNotIdleness(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		waiter, listener, idler := newActor(t, s.Addr), newActor(t, s.Addr), newActor(t, s.Addr)
		listener.Do("SUBSCRIBE", "news")
		waiter.Send("BLPOP", "q", "1000")
		waiter.awaitBlocked(t, idler.Conn)
		for _, field := range []string{"blocked_clients", "clients_in_timeout_table", "pubsub_clients", "pubsub_channels"} {
			equal(t, field, infoField(idler.Conn, field), "1")
		}
		s.Advance(time.Minute)
		eventually(t, "the idle client to be dropped", idler.Closed)

		admin := redistest.Dial(t, s.Addr)
		equal(t, "listeners", admin.Do("PUBLISH", "news", "x").Text, "1")
		line := strings.Fields(admin.Do("CLIENT", "LIST", "TYPE", "pubsub").Text)
		equal(t, "flag and count", slices.Contains(line, "flags=P") && slices.Contains(line, "sub=1"), true)
		equal(t, "unblocked", admin.Do("CLIENT", "UNBLOCK", waiter.id, "ERROR").Text, "1")
		equal(t, "reply", waiter.Receive().Text, "UNBLOCKED client unblocked via CLIENT UNBLOCK")
	}, "--timeout", "30")
}

func TestUndoneBatchDeliversNothing(t *testing.T) {
	heard := perform(t, servertest.Start(t).Addr, `
		a: BLPOP q 0 ...
		b: SUBSCRIBE news
		p: MULTI ATOMIC; RPUSH q undone; PUBLISH news undone; INCR q; EXEC
		p: MULTI ATOMIC; RPUSH q kept; PUBLISH news kept; EXEC`)
	for _, client := range []string{"a", "b"} {
		if text := heard[client]; strings.Contains(text, "undone") || !strings.Contains(text, "kept") {
			t.Errorf("%s heard\n%s", client, text)
		}
	}
}
