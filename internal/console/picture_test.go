package console_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/riffledb/riffle/internal/redistest"
)

var picture = flag.String("picture", "", "save the README's picture of the console in this file")

const shop = `
for i = 1, 120000 do
	local id = 100000 + i
	if i % 2 == 0 then redis.call('SET', 'session:' .. id, string.rep('s', 120), 'EX', 3600) end
	if i % 5 == 0 then redis.call('HSET', 'user:' .. id, 'name', 'Customer ' .. i, 'plan', 'standard') end
	if i % 9 == 0 then redis.call('SET', 'cache:product:' .. id, string.rep('p', 600)) end
	if i % 20 == 0 then
		redis.call('HSET', 'orders:2027', 'order:' .. id, cjson.encode{customer = id - i % 977, total = i % 18731 / 100, state = 'shipped'})
		redis.call('ZADD', 'rank:sellers', i % 9973, 'product:' .. id)
	end
end
redis.call('RPUSH', 'queue:mail', 'welcome')
redis.call('XADD', 'events', '*', 'kind', 'deploy')
redis.call('SADD', 'flags', 'new-checkout')`

// TestPicture runs a made-up shop for a minute, while the console watches.
func TestPicture(t *testing.T) {
	if *picture == "" {
		t.Skip("needs -picture")
	}
	b := newRig(t, "--appendonly yes --maxmemory 1gb --maxmemory-policy allkeys-lfu").openTab(startBrowser(t))
	b.do("EVAL", shop, "0")
	b.run("CONFIG RESETSTAT", "SLOWLOG RESET")
	b.act(chromedp.EmulateViewport(1200, 740))
	b.visit("overview")
	var clients []*redistest.Conn
	for start := time.Now(); time.Since(start) < 59*time.Second; time.Sleep(10 * time.Millisecond) {
		seconds := time.Since(start).Seconds()
		busy := 1 + 0.2*math.Sin(seconds/5) + 0.08*math.Sin(seconds*1.3) + 0.6*math.Exp(-math.Pow(seconds-38, 2)/18)
		for len(clients) < int(20*busy) {
			clients = append(clients, redistest.Dial(t, b.server.Addr))
		}
		shopFor(clients[rand.IntN(len(clients))], int(400*busy))
	}
	b.save(*picture)
	b.visit("keys?key=orders:2027&order=newest")
	b.see(".page", "order:220000")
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
