package server_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/servertest"
)

// eachDriver runs a test on event loops, and on a goroutine for each connection.
func eachDriver(t *testing.T, test func(*testing.T, *servertest.Server), args ...string) {
	for name, loops := range map[string]int{"loops": 2, "goroutines": 0} {
		t.Run(name, func(t *testing.T) { test(t, servertest.StartWithLoops(t, loops, args...)) })
	}
}

// withGoRedis runs a test through go-redis, in both protocols.
func withGoRedis(t *testing.T, test func(*testing.T, *redis.Client)) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			eachDriver(t, func(t *testing.T, s *servertest.Server) {
				client := redis.NewClient(&redis.Options{Addr: s.Addr, Protocol: protocol})
				defer client.Close()
				test(t, client)
			})
		})
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.200v, want %.200v", what, got, want)
	}
}

// pageSizes follows a scan to its end, and returns the length of each reply.
func pageSizes(t *testing.T, scan func(cursor uint64) *redis.ScanCmd) (sizes []int) {
	t.Helper()
	for cursor := uint64(0); ; {
		items, next, err := scan(cursor).Result()
		if err != nil {
			t.Fatal(err)
		}
		if sizes, cursor = append(sizes, len(items)), next; cursor == 0 {
			return sizes
		}
	}
}

func TestScanningKeys(t *testing.T) {
	withGoRedis(t, func(t *testing.T, r *redis.Client) {
		ctx := t.Context()
		for i := 1; i <= 24; i++ {
			r.Set(ctx, fmt.Sprint("satori", i), i, 0)
		}
		matching := func(pattern string) []int {
			return pageSizes(t, func(c uint64) *redis.ScanCmd { return r.Scan(ctx, c, pattern, 0) })
		}
		equal(t, "SCAN", matching(""), []int{10, 10, 4})
		pages := matching("satori1*")
		equal(t, "MATCH", pages, []int{10, 1})

		keys := func(pattern string) []string { return slices.Sorted(slices.Values(r.Keys(ctx, pattern).Val())) }
		equal(t, "KEYS *", len(keys("*")), 24)
		equal(t, "KEYS ?", len(keys("satori?")), 9)
		equal(t, "KEYS []", keys("satori2[1-3]"), []string{"satori21", "satori22", "satori23"})
	})
}

func TestScanningOrders(t *testing.T) {
	withGoRedis(t, func(t *testing.T, r *redis.Client) {
		ctx := t.Context()
		pages := func(key string, count int64) []int {
			return pageSizes(t, func(c uint64) *redis.ScanCmd { return r.HScan(ctx, key, c, "", count) })
		}
		r.HSet(ctx, "short", "order:1", "tea", "order:2", "rice")
		equal(t, "encoding", r.ObjectEncoding(ctx, "short").Val(), "listpack")
		equal(t, "short orders", pages("short", 1), []int{4})

		long := strings.Repeat("x", 70)
		r.HSet(ctx, "long", "order:1", long, "order:2", long)
		equal(t, "encoding", r.ObjectEncoding(ctx, "long").Val(), "hashtable")
		equal(t, "long orders", pages("long", 1), []int{2, 2})

		for i := range 513 {
			r.HSet(ctx, "many", fmt.Sprint("order:", i), i)
		}
		equal(t, "encoding", r.ObjectEncoding(ctx, "many").Val(), "hashtable")
		equal(t, "many orders", pages("many", 200), []int{400, 400, 226})

		r.ConfigSet(ctx, "scan-exact-count", "yes")
		equal(t, "short orders, exactly", pages("short", 1), []int{2, 2})
		equal(t, "short orders, without COUNT", pages("short", 0), []int{4})
	})
}

func TestReadingInBatches(t *testing.T) {
	withGoRedis(t, func(t *testing.T, r *redis.Client) {
		ctx := t.Context()
		r.MSet(ctx, "a", 1, "b", 2)
		r.HSet(ctx, "h", "x", 3)
		equal(t, "MGET", r.MGet(ctx, "a", "none", "b").Val(), []any{"1", nil, "2"})
		equal(t, "HMGET", r.HMGet(ctx, "h", "none", "x").Val(), []any{nil, "3"})
		equal(t, "HMGET of no hash", r.HMGet(ctx, "none", "x", "y").Val(), []any{nil, nil})

		var want, got []any
		replies, err := r.Pipelined(ctx, func(p redis.Pipeliner) error {
			for i := range int64(100) {
				p.Do(ctx, "SET", "k", i)
				p.Do(ctx, "GET", "k")
				p.Do(ctx, "INCR", "n")
				p.Do(ctx, "HSET", "h", i, i)
				p.Do(ctx, "HMGET", "h", i, i+1)
				want = append(want, "OK", fmt.Sprint(i), i+1, int64(1), []any{fmt.Sprint(i), nil})
			}
			return nil
		})
		equal(t, "error", err, nil)
		for _, reply := range replies {
			got = append(got, reply.(*redis.Cmd).Val())
		}
		equal(t, "pipeline", got, want)
	})
}
