// Orders shows a customer's orders newest first, 20 a page, with a total and a
// jump to any page. It uses go-redis, unchanged, and one hash.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/redis/go-redis/v9"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:6379", "address of a Riffle server")
	count := flag.Int("orders", 1000, "number of orders to load")
	jump := flag.Int("page", 7, "page to jump to")
	flag.Parse()
	if err := run(context.Background(), *addr, *count, *jump, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, addr string, count, jump int, out io.Writer) (err error) {
	if count < 1 || jump < 1 {
		return errors.New("-orders and -page must be 1 or more")
	}
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer client.Close()
	// A key of its own lets the program run beside other data.
	b := book{client, "example:orders:" + rand.Text()}
	if err := b.place(ctx, 1, count); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Del(ctx, b.key).Err()) }()

	p, err := b.pageNumber(ctx, jump)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Page %d of %d: %s\n", jump, (p.total+pageSize-1)/pageSize, p)
	return browse(ctx, b, count, out)
}

// browse reads every page by following tokens, while new orders keep arriving.
// Offsets would then show some orders twice.
func browse(ctx context.Context, b book, placed int, out io.Writer) error {
	p, err := b.pageNumber(ctx, 1)
	for n, seen := 1, 0; err == nil; n++ {
		if seen += len(p.orders); n <= 2 || p.next == "" {
			fmt.Fprintf(out, "Page %d: %s\n", n, p)
		}
		if p.next == "" {
			fmt.Fprintf(out, "Saw %d orders, while %d more arrived.\n", seen, n-1)
			return nil
		}
		if err = b.place(ctx, placed+n, placed+n); err == nil {
			p, err = b.pageAfter(ctx, p.next)
		}
	}
	return err
}

const pageSize = 20

type order struct {
	ID     int    `json:"id"`
	Status string `json:"status"`
	Cents  int    `json:"cents"`
}

// A book is one customer's orders: a hash with a field for each.
type book struct {
	client *redis.Client
	key    string
}

// place stores the orders numbered first to last.
func (b book) place(ctx context.Context, first, last int) error {
	pipe := b.client.Pipeline()
	for id := first; id <= last; id++ {
		text, err := json.Marshal(order{ID: id, Status: "paid", Cents: 500 + id*37%9000})
		if err != nil {
			return err
		}
		pipe.HSet(ctx, b.key, fmt.Sprint("order:", id), text)
	}
	_, err := pipe.Exec(ctx)
	return err
}

type page struct {
	next   string // Empty on the last page.
	total  int64
	orders []order
}

func (p page) String() string {
	if len(p.orders) == 0 {
		return "no orders"
	}
	return fmt.Sprintf("orders %d to %d, of %d", p.orders[0].ID, p.orders[len(p.orders)-1].ID, p.total)
}

// pageNumber jumps to page n, of which the first is 1.
func (b book) pageNumber(ctx context.Context, n int) (page, error) {
	return b.read(ctx, "OFFSET", (n-1)*pageSize)
}

// pageAfter returns the page that follows the one that gave token.
func (b book) pageAfter(ctx context.Context, token string) (page, error) {
	return b.read(ctx, "AFTER", token)
}

func (b book) read(ctx context.Context, option string, operand any) (p page, err error) {
	reply, err := b.client.Do(ctx, "HPAGE", b.key, "LIMIT", pageSize, "REV", option, operand).Slice()
	if err != nil {
		return p, err
	}
	p.next, _ = reply[0].(string)
	p.total = reply[1].(int64)
	items := reply[2].([]any) // Field, value, field, value and so on.
	p.orders = make([]order, len(items)/2)
	for i := range p.orders {
		if err := json.Unmarshal([]byte(items[2*i+1].(string)), &p.orders[i]); err != nil {
			return p, err
		}
	}
	return p, nil
}
