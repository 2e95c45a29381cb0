package console_test

import (
	"flag"
	"fmt"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
)

var keys = flag.Int("keys", 10_000_000, "how many keys BenchmarkBrowser browses")

// timing runs an action in the page, and gives the milliseconds until the frame
// after the one in which the tree has its new rows.
const timing = `(async () => {
	const frame = () => new Promise(requestAnimationFrame), rows = () => document.querySelectorAll('.row:not(.more)');
	const before = [...rows()], start = performance.now();
	%s;
	while (![...rows()].some(row => !before.includes(row))) await frame();
	await frame();
	return performance.now() - start;
})()`

func BenchmarkBrowser(b *testing.B) {
	for _, shape := range []struct{ name, key, prefix string }{
		{"nested", `'app' .. i % 100 .. ':' .. i % 9973 .. ':' .. i`, "app77:5"},
		{"folders", `(i - i % 2) .. ':' .. i % 2`, "77"},
		{"flat", `'k' .. i`, "k77"},
	} {
		b.Run(shape.name, func(b *testing.B) {
			page := newRig(b, "").openTab(startBrowser(b))
			for first := 0; first < *keys; first += 100_000 {
				page.do("EVAL", "for i = ARGV[1] + 0, ARGV[1] + 99999 do redis.call('SET', "+shape.key+", 'v') end", "0", strconv.Itoa(first))
			}
			page.visit("overview")
			page.see("main", "Busiest")
			spent := map[string]float64{}
			measure := func(name, action string) {
				millis, err := chromedp.Run(page.ctx, chromedp.Evaluate[float64](fmt.Sprintf(timing, action), chromedp.EvalAwaitPromise))
				if err != nil {
					b.Fatal(err)
				}
				spent[name] += millis
			}
			measure("first", "location.hash = '#/keys'")
			b.Logf("the index takes %s", page.conn.Info("used_memory_prefix_index_human"))
			for b.Loop() {
				measure("prefix", "location.hash = '#/keys?prefix="+shape.prefix+"'")
				measure("top", "location.hash = '#/keys'")
				measure("open", "document.querySelector('.folder, .more').click()")
			}
			b.ReportMetric(spent["first"], "first-ms")
			page.shoot("scale-" + shape.name)
			for _, name := range []string{"prefix", "top", "open"} {
				b.ReportMetric(spent[name]/float64(b.N), name+"-ms")
			}
		})
	}
}
