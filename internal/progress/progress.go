// Package progress is how the command-line tools say what they are doing.
package progress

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

// A Console is where a tool speaks: in lines and, on a terminal, by a bar.
type Console struct {
	mu  sync.Mutex
	out io.Writer

	progress *mpb.Progress
	bar      *mpb.Bar
}

// To returns a console that writes to out.
func To(out io.Writer) *Console { return &Console{out: out} }

// IsTerminal reports whether w is one.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Note prints a line, above the bar if there is one.
func (c *Console) Note(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := c.out
	if c.progress != nil {
		out = c.progress
	}
	fmt.Fprintln(out, client.Printable(fmt.Sprintf(format, args...)))
}

// Show starts a bar, on which amount says how much is done. A total of 0 is unknown.
func (c *Console) Show(verb string, total int64, amount decor.Decorator) {
	if !IsTerminal(c.out) {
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

// Advance moves the bar on by n.
func (c *Console) Advance(n int) {
	if c.bar != nil {
		c.bar.IncrBy(n)
	}
}

// Set puts the bar at done of a total that may have changed.
func (c *Console) Set(done, total int64) {
	if c.bar != nil && total > 0 {
		c.bar.SetTotal(total, false)
		c.bar.SetCurrent(min(done, total))
	}
}

// Hide removes the bar.
func (c *Console) Hide() {
	if c.bar != nil {
		c.bar.Abort(true)
		c.progress.Wait()
		c.progress, c.bar = nil, nil
	}
}
