package cluster_test

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
)

func BenchmarkMGetAcrossShards(b *testing.B) {
	shards := clustertest.Start(b, 3, 1)
	request := []string{"MGET"}
	for i := range 1000 {
		request = append(request, fmt.Sprintf("key:%012d", i))
	}
	for _, shard := range shards {
		c := shard[0].Dial()
		for _, key := range request[1:] {
			c.Do("SET", key, key+key) // All but the owner refuse.
		}
	}
	conn, err := net.Dial("tcp", shards[0][0].Addr)
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	encoded, reply := []byte(redistest.Encode(request...)), []byte(shards[0][0].Dial().Do(request...).Raw)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := conn.Write(encoded); err != nil {
			b.Fatal(err)
		}
		if _, err := io.ReadFull(conn, reply); err != nil {
			b.Fatal(err)
		}
	}
}
