package riffle_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle"
	"github.com/riffledb/riffle/internal/redistest"
)

const benchKeys = 1 << 16

var benchValue = strings.Repeat("v", 32)

func benchKey(i int) string { return fmt.Sprintf("key:%012d", i*7919%benchKeys) }

// eachShape times one client that waits for its replies. The figure is per command.
func eachShape(b *testing.B, run func(b *testing.B, dial dialer, command string, depth int)) {
	s := start(b, riffle.Options{Addr: "127.0.0.1:0"})
	dial(b, s).Do("EVAL", "for i = 0, ARGV[1] - 1 do redis.call('SET', string.format('key:%012d', i), ARGV[2]) end",
		"0", fmt.Sprint(benchKeys), benchValue)
	for _, route := range []string{"in-process", "TCP"} {
		dial := dialer{s.Dial, s.Addr()}
		if route == "TCP" {
			dial.open = new(net.Dialer).DialContext
		}
		for _, command := range []string{"GET", "SET"} {
			for _, depth := range []int{1, 32} {
				b.Run(fmt.Sprintf("%s/%s/x%d", route, command, depth), func(b *testing.B) {
					run(b, dial, command, depth)
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*depth), "ns/op")
				})
			}
		}
	}
}

type dialer struct {
	open func(ctx context.Context, network, address string) (net.Conn, error)
	addr string
}

// BenchmarkConnection leaves out the cost of a client library.
func BenchmarkConnection(b *testing.B) {
	eachShape(b, func(b *testing.B, dial dialer, command string, depth int) {
		conn, err := dial.open(b.Context(), "tcp", dial.addr)
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close()
		rest, reply := []string{}, "$32\r\n"+benchValue+"\r\n"
		if command == "SET" {
			rest, reply = []string{benchValue}, "+OK\r\n"
		}
		batches := make([][]byte, benchKeys/depth)
		for i := range benchKeys {
			batches[i/depth] = append(batches[i/depth], redistest.Encode(append([]string{command, benchKey(i)}, rest...)...)...)
		}
		want := bytes.Repeat([]byte(reply), depth)
		got := make([]byte, len(want))
		for i := 0; b.Loop(); i++ {
			if _, err = conn.Write(batches[i%len(batches)]); err == nil {
				_, err = io.ReadFull(conn, got)
			}
			if err != nil || !bytes.Equal(got, want) {
				b.Fatalf("got %q, %v", got, err)
			}
		}
	})
}

func BenchmarkGoRedis(b *testing.B) {
	keys := make([]string, benchKeys)
	for i := range keys {
		keys[i] = benchKey(i)
	}
	eachShape(b, func(b *testing.B, dial dialer, command string, depth int) {
		ctx, client := b.Context(), redis.NewClient(&redis.Options{Addr: dial.addr, Dialer: dial.open})
		defer client.Close()
		next := 0
		issue := func(to redis.Cmdable) error {
			if next = (next + 1) % benchKeys; command == "SET" {
				return to.Set(ctx, keys[next], benchValue, 0).Err()
			}
			return to.Get(ctx, keys[next]).Err()
		}
		for b.Loop() {
			var err error
			if depth == 1 {
				err = issue(client)
			} else {
				_, err = client.Pipelined(ctx, func(p redis.Pipeliner) error {
					for range depth {
						_ = issue(p) // Pipelined returns the first error.
					}
					return nil
				})
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
