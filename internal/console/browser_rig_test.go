package console_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/riffledb/riffle/internal/redistest"
)

var shots = flag.String("shots", "", "save a screenshot of each view in this directory")

// A tab is a page in headless Chromium. An exception in it, or a breach of the
// content policy, fails the test.
type tab struct {
	*rig
	ctx context.Context
}

func startBrowser(t testing.TB) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(redistest.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

func (r *rig) openTab(browser context.Context) tab {
	ctx, cancel := chromedp.NewContext(browser)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error" && m.Source != "network") {
				r.t.Errorf("the page says: %s", m)
			}
		}
	}()
	r.t.Cleanup(func() { cancel(); <-done })
	b := tab{r, ctx}
	b.act(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b tab) act(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// eval returns "" if the page is being replaced.
func (b tab) eval(format string, args ...any) string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	return text
}

// visit goes to a view, such as "keys?key=a".
func (b tab) visit(view string) {
	if b.eval("location.protocol") == "http:" {
		b.eval("location.hash = %q", "#/"+view)
	} else {
		b.act(chromedp.Navigate(b.url + "/#/" + view))
	}
}

// await polls gently, since the browser needs the processor.
func await(holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(15 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			return false
		}
	}
	return true
}

const visible = "[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())"

// see waits until what the selector finds shows each of the texts.
func (b tab) see(selector string, texts ...string) {
	b.t.Helper()
	var shown string
	for _, text := range texts {
		if !await(func() bool {
			shown = b.eval(visible+".map(e => e.innerText).join('\\n')", selector)
			return strings.Contains(shown, text)
		}) {
			b.t.Fatalf("%s lacks %q, and shows %.600q", selector, text, shown)
		}
	}
}

// click presses the first element that the selector finds with the text in it.
func (b tab) click(selector, text string) {
	b.t.Helper()
	if !await(func() bool {
		return b.eval("!"+visible+".find(e => e.textContent.includes(%q)).click()", selector, text) == "true"
	}) {
		b.t.Fatalf("there is no %s with %q", selector, text)
	}
}

func (b tab) press(keys string, options ...chromedp.KeyOption) {
	b.t.Helper()
	b.act(chromedp.KeyEvent(keys, options...))
}

// find presses "/". Unlike a real key, chromedp's would also be typed into the field.
func (b tab) find() {
	b.eval("document.body.dispatchEvent(new KeyboardEvent('keydown', {key: '/', bubbles: true}))")
}

func (b tab) shoot(name string) {
	if *shots != "" {
		b.save(filepath.Join(*shots, name+".png"))
	}
}

func (b tab) save(path string) {
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(path, picture, 0o644)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}
