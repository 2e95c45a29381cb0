package console_test

import (
	"context"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/riffledb/riffle/internal/redistest"
)

func TestInBrowser(t *testing.T) {
	browser := startBrowser(t)
	for _, scenario := range []struct {
		name string
		run  func(*testing.T, context.Context)
	}{
		{"empty", emptyViews}, {"text", bytesStayText}, {"tree", treeByKeyboard}, {"pages", pagesOfEveryType},
		{"prompt", commandPrompt}, {"one prompt too many", refusedPrompt}, {"users", signingIn}, {"cluster", clusterViews},
	} {
		t.Run(scenario.name, func(t *testing.T) { scenario.run(t, browser) })
	}
}

func emptyViews(t *testing.T, browser context.Context) {
	b := newRig(t, "--slowlog-log-slower-than 9000000").openTab(browser)
	for _, view := range [][2]string{
		{"keys", "No keys here"}, {"prompt", "Commands run as your user"}, {"slowlog", "Calls of 9 s or more"},
		{"cluster", "not in a cluster"}, {"overview", "No reads yet"},
	} {
		b.visit(view[0])
		b.see("main", view[1])
		b.shoot("empty-" + view[0])
	}
	b.run("SET k v", "GET k")
	b.see(".panels", "SET", "GET")
	b.press("2")
	b.see(".key", "string") // The tree catches up.
	b.press("1")
	b.press("?")
	b.see("dialog", "Go to a view")
	b.shoot("shortcuts")
	b.press(kb.Escape)
	b.server.Restart()
	b.see(".banner", "not answering")
	b.shoot("no-answer")
}

func bytesStayText(t *testing.T, browser context.Context) {
	const markup = `<img src=x onerror=alert(1)></script>&amp;`
	const bytes, shown = markup + "\x00\xff\xc3\n\u202eé日本🙂", markup + `\x00\xff\xc3\n\xe2\x80\xaeé日本🙂`
	b := newRig(t, "--slowlog-log-slower-than 0").openTab(browser)
	for _, args := range [][]string{
		{"SET", "string", bytes}, {"HSET", "hash", bytes, bytes}, {"RPUSH", "list", bytes, ""}, {"SADD", "set", bytes},
		{"ZADD", "zset", "1", bytes}, {"XADD", "stream", "*", bytes, bytes},
	} {
		args[1] = bytes + ":" + args[1] + "?a=%41#+"
		b.do(args...)
	}
	b.run("CONFIG SET slowlog-log-slower-than 9000000")
	b.visit("keys")
	b.see(".folder", shown)
	for _, kind := range []string{"string", "list", "set", "zset", "stream", "hash"} {
		b.click(".key", kind+"?")
		b.see(".value h2", shown+":"+kind+"?a=%41#+")
		b.see(".page", markup+`\x00\xff\xc3`, `\xe2\x80\xaeé日本🙂`)
	}
	b.act(chromedp.Reload()) // The address alone finds the key again.
	b.see(".page", shown)
	b.see("[aria-selected=true]", "hash?")
	b.shoot("bytes")
	b.find()
	b.press(markup + `\x00\xfe`)
	b.see(".tree", "No key starts with "+markup+`\x00\xfe`)
	b.shoot("no-match")
	b.press(kb.Backspace + "f")
	b.see(".heading", "6 matches")

	b.visit("slowlog")
	b.see(".slowlog", `HSET "`+shown)
	b.shoot("slowlog")
	b.visit("prompt")
	b.see(".log", "Commands run")
	b.press(`ECHO "` + markup + `\xff"` + kb.Enter)
	b.see(".reply", `"`+markup+`\xff"`)
	if made := b.eval("document.querySelectorAll('main img, main script').length"); made != "0" {
		t.Errorf("%s elements were made from data", made)
	}
}

func treeByKeyboard(t *testing.T, browser context.Context) {
	b := newRig(t, "").openTab(browser)
	b.do("EVAL", "for i = 1000, 1249 do redis.call('MSET', 'user:' .. i .. ':name', 'Name ' .. i, 'user:' .. i .. ':mail', '') end", "0")
	b.run("MSET app:v2:a 1 app:v2:b 2", "SELECT 5", "SET elsewhere 1")
	b.visit("keys")
	b.see(".tree", "app:v2:\n2\nuser:\n500")
	b.find()
	b.press(kb.ArrowDown + kb.ArrowDown + kb.ArrowRight)
	b.see(".tree", "1099:\n2\nShow more")
	b.press(kb.ArrowDown + kb.Enter)
	b.see(".key", "name")
	b.press(kb.ArrowDown + kb.ArrowDown)
	b.see(".page", "Name 1000")
	b.shoot("tree")
	b.press(kb.End + kb.Enter)
	b.see(":focus", "1100:")
	b.visit("keys?db=5&key=absent")
	b.see(".browser", "elsewhere", "No such key")
	b.shoot("no-key")
}

func pagesOfEveryType(t *testing.T, browser context.Context) {
	b := newRig(t, "").openTab(browser)
	b.do("EVAL", `for i = 1, 120 do
		local item = 'item-' .. i .. '.'
		redis.call('HSET', 'hash', item, cjson.encode{n = i}) redis.call('SADD', 'set', item) redis.call('ZADD', 'zset', i * 1.5, item)
		redis.call('RPUSH', 'list', item) redis.call('XADD', 'stream', 1790000000000 + i * 1000, 'name', 'item-' .. 121 - i .. '.', 'state', 'sent')
	end`, "0")
	b.run("XGROUP CREATE stream mailers 0", "SETRANGE huge 20000000 the-end", "EXPIRE hash 9000")
	for _, kind := range []string{"hash", "set", "zset", "list", "stream"} {
		b.visit("keys?key=" + kind)
		b.see(".about", kind+"120 ")
		b.see(".page", "item-1.", "item-50.")
		b.shoot(kind)
		b.press("]")
		b.see(".page", "item-51.", "item-100.")
		b.click("[aria-label='Last page']", "")
		b.see(".page", "item-120.")
		b.press("[")
		b.see(".page", "item-70.")
	}
	b.visit("keys?key=huge&page=611")
	b.see(".value", "of 611", "01312d00  74 68 65 2d 65 6e 64")
	b.shoot("huge")

	const json = `{"id":12345678901234567890,"tags":[],"note":"a, b: {c}"}`
	b.do("SET", "json", json)
	b.visit("keys?key=json")
	b.see(".page", "{\n  \"id\": 12345678901234567890,\n  \"tags\": [],\n  \"note\": \"a, b: {c}\"\n}")
	b.shoot("json")
	b.do("RPUSH", "long", strings.Repeat("many words ", 100_000))
	b.visit("keys?key=long")
	b.click(".cell", "many words")
	b.see("dialog h2", "The first 256 KiB of 1.05 MiB")
	b.shoot("cell")
}

func commandPrompt(t *testing.T, browser context.Context) {
	b := newRig(t, "").openTab(browser)
	b.run("HSET user:1 name Ada born 1815")
	b.visit("prompt")
	b.see(".log", "Commands run")
	b.press("hgeta")
	b.see(".hint", "HGETALL")
	b.press(kb.Tab + "user:1" + kb.Enter + "auth hunter2" + kb.Enter + "blpop jobs 0" + kb.Enter)
	b.see(".log", "HGETALL user:1", "name\n\"Ada\"", "auth ••••")
	redistest.Eventually(t, "blocking", func() bool { return b.conn.InfoInt("blocked_clients") == 1 })
	b.press("c", chromedp.KeyModifiers(chromedp.ModifierCtrl))
	redistest.Eventually(t, "its end", func() bool { return b.conn.InfoInt("blocked_clients") == 0 })
	b.run("RPUSH jobs first")
	b.press(kb.ArrowUp + kb.Enter + "subscribe news" + kb.Enter)
	b.see(".log", `"first"`, `"subscribe"`)
	b.run("PUBLISH news hello")
	b.see(".push", `"hello"`)
	b.press("zadd ")
	b.see(".hint", "ZADD key [NX|XX]")
	b.shoot("prompt")
}

func refusedPrompt(t *testing.T, browser context.Context) {
	b := newRig(t, "").openTab(browser)
	for range 32 {
		b.prompt().expect("PING", "+PONG")
	}
	b.visit("prompt")
	b.see(".log", "Commands run")
	b.press("ping" + kb.Enter)
	b.see(".log", "Nothing was sent. Riffle is serving 32 such requests already.")
}

func signingIn(t *testing.T, browser context.Context) {
	b := newRig(t, "--user shop on >pw ~cart:* +@read").openTab(browser)
	b.run("MSET cart:1 apples secret hidden", "CONFIG SET requirepass other")
	b.visit("keys?key=secret")
	b.see("form", "Sign in to Riffle")
	b.press("shop" + kb.Tab + "wrong" + kb.Enter)
	b.see(".problem", "Wrong password")
	b.shoot("sign-in")
	b.press("pw" + kb.Enter)
	b.see("main", "1 key", "cart:1", "Your user may not see this")
	b.shoot("denied-key")
	b.press("1")
	b.see("main", "'info' command")
	b.shoot("denied-overview")
	b.run("ACL DELUSER shop")
	b.press("4")
	b.see("form", "The session has ended.")
}
