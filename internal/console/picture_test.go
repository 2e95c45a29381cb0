package console_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/riffledb/riffle"
	_ "github.com/riffledb/riffle/console"
	"github.com/riffledb/riffle/internal/redistest"
)

var picture = flag.String("picture", "", "save the README's picture of the console in this file")

const shop = `
for i = ARGV[1] + 1, ARGV[1] + 1000 do
	local id = 100000 + i
	if i % 2 == 0 then redis.call('SET', 'session:' .. id, string.rep('s', 1200), 'EX', 3600) end
	if i % 5 == 0 then redis.call('HSET', 'user:' .. id, 'name', 'Customer ' .. i, 'plan', 'standard') end
	if i % 9 == 0 then redis.call('SET', 'cache:product:' .. id, string.rep('p', 6000)) end
	if i % 20 == 0 then
		redis.call('HSET', 'orders:2027', 'order:' .. id, cjson.encode{customer = 100000 + i * 31 % 9973, total = i % 18731 / 100, state = 'shipped'})
		redis.call('ZADD', 'rank:sellers', i % 9973, 'product:' .. id)
	end
end`

// TestPicture runs a made-up shop for 45 seconds, while the console watches.
func TestPicture(t *testing.T) {
	if *picture == "" {
		t.Skip("needs -picture")
	}
	// With the journal on a real disk, where it does not count as memory.
	server, err := riffle.Start(riffle.Options{
		Dir: t.TempDir(), Addr: "127.0.0.1:0", Args: strings.Fields("--http 0 --maxmemory 1gb --maxmemory-policy allkeys-lfu"),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	b := (&rig{t: t, conn: redistest.Dial(t, server.Addr()), url: server.ConsoleURL()}).openTab(startBrowser(t))
	for first := 0; first < 120_000; first += 1000 {
		b.do("EVAL", shop, "0", strconv.Itoa(first))
	}
	b.run("RPUSH queue:mail welcome", "XADD events * kind deploy", "SADD flags new-checkout", "CONFIG RESETSTAT", "SLOWLOG RESET")
	b.act(chromedp.EmulateViewport(1200, 790))
	b.visit("overview")
	var clients []*redistest.Conn
	start := time.Now()
	for tick := range 4500 {
		time.Sleep(time.Until(start.Add(time.Duration(tick) * 10 * time.Millisecond)))
		seconds := float64(tick) / 100
		busy := 1 + 0.2*math.Sin(seconds/5) + 0.08*math.Sin(seconds*1.3) + 0.6*math.Exp(-(seconds-29)*(seconds-29)/18)
		for len(clients) < int(20*busy) {
			clients = append(clients, redistest.Dial(t, server.Addr()))
		}
		shopFor(clients[rand.IntN(len(clients))], int(400*busy))
	}
	b.save(*picture)
	b.visit("keys?key=orders:2027&order=newest")
	b.see(".page", "order:220000")
	b.see(".tree", "session:")
	b.shoot("shop")
	b.click("[title^=Theme]", "")
	b.click("[title^=Theme]", "")
	b.shoot("shop-dark")
	b.visit("overview")
	b.see("main", "Busiest")
	b.shoot("overview-dark")
	b.act(chromedp.EmulateViewport(400, 740))
	b.shoot("overview-narrow")
	b.visit("keys?key=orders:2027")
	b.see(".page", "order:100020")
	b.shoot("keys-narrow")
}

func shopFor(conn *redistest.Conn, commands int) {
	mix := []string{
		"GET session:%d", "GET session:%d", "GET session:%d", "GET session:%d", "GET session:%d", "HGETALL user:%d", "HGETALL user:%d",
		"SET cache:page:%d rendered EX 20", "SET cache:page:%d rendered EX 20", "ZINCRBY rank:sellers 1 product:%d", "EXPIRE session:%d 3600",
		"INCR views:%d",
	}
	var batch strings.Builder
	for range commands {
		batch.WriteString(redistest.Encode(strings.Fields(fmt.Sprintf(mix[rand.IntN(len(mix))], 100_000+10*rand.IntN(13_000)))...))
	}
	conn.SendRaw(batch.String())
	for range commands {
		conn.Receive()
	}
}
