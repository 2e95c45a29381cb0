package riffle_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle"
)

// A cache inside the program, with no socket and no file.
func Example() {
	server, err := riffle.Start(riffle.Options{
		Args: []string{"--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lfu"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	client := redis.NewClient(&redis.Options{Dialer: server.Dial})
	defer client.Close()

	ctx := context.Background()
	client.HSet(ctx, "orders", 1001, "tea", 1002, "rice", 1003, "salt")
	page := client.Do(ctx, "HPAGE", "orders", "LIMIT", 2, "REV").Val().([]any)
	fmt.Println(page[2], "of", page[1])
	// Output: [1003 salt 1002 rice] of 3
}

// With a directory, the data outlasts the server. With an address, other
// processes can reach it too.
func ExampleStart_durable() {
	dir, err := os.MkdirTemp("", "riffle")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	visit := func() error {
		server, err := riffle.Start(riffle.Options{Dir: dir, Addr: "127.0.0.1:0"})
		if err != nil {
			return err
		}
		client := redis.NewClient(&redis.Options{Addr: server.Addr()})
		defer client.Close()
		fmt.Println(client.Incr(context.Background(), "visits"))
		return server.Close()
	}
	fmt.Println(visit(), visit())
	// Output:
	// incr visits: 1
	// incr visits: 2
	// <nil> <nil>
}
