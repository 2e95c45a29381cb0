package server_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func TestSubscribersHearOneOrder(t *testing.T) {
	const publishers, each = 3, 200
	withGoRedis(t, func(t *testing.T, client *redis.Client) {
		ctx := t.Context()
		listeners := []*redis.PubSub{client.Subscribe(ctx, "news"), client.Subscribe(ctx, "news"), client.PSubscribe(ctx, "n*")}
		for _, l := range listeners {
			defer l.Close()
			if _, err := l.Receive(ctx); err != nil {
				t.Fatal(err)
			}
		}
		var all sync.WaitGroup
		for p := range publishers {
			all.Go(func() {
				for n := range each {
					client.Publish(ctx, "news", fmt.Sprint(p, n))
				}
			})
		}
		all.Wait()
		client.Publish(ctx, "news", "end")
		orders := make([][]string, len(listeners))
		for i, l := range listeners {
			var next [publishers]int
			for m := range l.Channel() {
				var p, n int
				if _, err := fmt.Sscan(m.Payload, &p, &n); err != nil {
					break
				}
				equal(t, "a publisher's next message", n, next[p])
				next[p]++
				orders[i] = append(orders[i], m.Payload)
			}
			equal(t, "messages", len(orders[i]), publishers*each)
			equal(t, "order", orders[i], orders[0])
		}
	})
}

// Under a flood, a client must still be heard, its replies must stay whole, and
// nothing may follow the end of its subscription.
func TestMessagesStayOutOfReplies(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		publisher, stop := redis.NewClient(&redis.Options{Addr: s.Addr}), make(chan struct{})
		var flood sync.WaitGroup
		defer publisher.Close()
		defer flood.Wait()
		defer close(stop)
		flood.Go(func() {
			for {
				select {
				case <-stop:
					return
				default:
					publisher.Eval(t.Context(), "for i = 1, 20 do redis.call('publish', 'news', i) end", nil)
				}
			}
		})
		conn := redistest.Dial(t, s.Addr)
		conn.Do("HELLO", "3")
		nextReply := func() (r redistest.Reply) {
			for r = conn.Receive(); r.Kind == '>' && r.Items[0].Text == "message"; {
				r = conn.Receive()
			}
			return r
		}
		for range 50 {
			conn.Do("SUBSCRIBE", "news")
			conn.Receive()
			conn.SendRaw("MULTI\nECHO a\nECHO b\nEXEC\nUNSUBSCRIBE\nPING\n")
			nextReply()
			nextReply()
			nextReply()
			equal(t, "batch", nextReply().Strings(), []string{"a", "b"})
			equal(t, "confirmation", nextReply().Items[0].Text, "unsubscribe")
			equal(t, "what follows", conn.Receive().Text, "PONG")
		}
	})
}

const outputDrops = "client_output_buffer_limit_disconnections"

func TestSubscriberThatNeverReadsIsDropped(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		idler, publisher := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
		idler.Do("SUBSCRIBE", "news")
		megabytes, message := 0, strings.Repeat("m", 1<<20)
		for ; megabytes < 100 && publisher.Do("PUBLISH", "news", message).Text == "1"; megabytes++ {
		}
		if megabytes < 32 || megabytes == 100 {
			t.Errorf("dropped after %d MB", megabytes)
		}
		equal(t, outputDrops, infoField(publisher, outputDrops), "1")
	})
}

func TestSoftOutputLimit(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "--client-output-buffer-limit", "pubsub 0 1mb 1")
	idler, publisher := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
	idler.Do("SUBSCRIBE", "news")
	publisher.Do("PUBLISH", "news", strings.Repeat("m", 24<<20))
	eventually(t, "the grace to end", func() bool { return infoField(publisher, outputDrops) == "1" })
}

func TestReplyBeyondHardLimitIsNotSent(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		conn := redistest.Dial(t, s.Addr)
		conn.Do("SETRANGE", "big", "200000", "x")
		equal(t, "length", len(conn.Do("GETRANGE", "big", "1", "90000").Text), 90000)
		conn.SendRaw("MULTI\nGET big\nSET after 1\nEXEC\n")
		equal(t, "closed", conn.Closed(), true)
		equal(t, "the batch's last write", redistest.Dial(t, s.Addr).Do("GET", "after").Text, "1")
	}, "--client-output-buffer-limit", "normal 100000 0 0")
}
