package transfer

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/riffledb/riffle/internal/client"
)

// A console is where a transfer speaks: in lines and, on a terminal, by a bar.
type console struct {
	mu  sync.Mutex
	out io.Writer

	progress *mpb.Progress
	bar      *mpb.Bar
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// note prints a line, above the bar if there is one.
func (c *console) note(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := c.out
	if c.progress != nil {
		out = c.progress
	}
	fmt.Fprintln(out, client.Printable(fmt.Sprintf(format, args...)))
}

// show starts a bar, on which amount says how much is done. A total of 0 is unknown.
func (c *console) show(verb string, total int64, amount decor.Decorator) {
	if !isTerminal(c.out) {
		return
	}
	c.progress = mpb.New(mpb.WithOutput(c.out), mpb.WithWidth(40))
	var style mpb.BarFillerBuilder = mpb.SpinnerStyle().PositionLeft()
	after := []decor.Decorator{amount}
	if total > 0 {
		style = mpb.BarStyle()
		after = append(after, decor.Percentage(decor.WCSyncSpace), decor.AverageETA(decor.ET_STYLE_GO, decor.WCSyncSpace))
	}
	// Only a bar that starts without a total stays open when it gets there.
	c.bar = c.progress.New(0, style, mpb.PrependDecorators(decor.Name(verb)), mpb.AppendDecorators(after...))
	c.bar.SetTotal(total, false)
}

func (c *console) advance(n int) {
	if c.bar != nil {
		c.bar.IncrBy(n)
	}
}

// hide removes the bar.
func (c *console) hide() {
	if c.bar != nil {
		c.bar.Abort(true)
		c.progress.Wait()
		c.progress, c.bar = nil, nil
	}
}
