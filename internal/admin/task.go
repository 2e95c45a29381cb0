package admin

import (
	"os"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// A task is a step that may take long. It is a line and, on a terminal, a bar below that.
type task struct {
	progress *mpb.Progress
	bar      *mpb.Bar
}

func (a *Admin) begin(title string) task {
	a.say("%s", title)
	if f, ok := a.Out.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return task{}
	}
	progress := mpb.New(mpb.WithOutput(a.Out), mpb.WithWidth(40))
	return task{progress, progress.AddBar(0, mpb.AppendDecorators(decor.Percentage(), decor.Elapsed(decor.ET_STYLE_GO, decor.WCSyncSpace)))}
}

func (t task) set(done, total int64) {
	if t.bar != nil {
		t.bar.SetTotal(total, false)
		t.bar.SetCurrent(min(done, total))
	}
}

// end removes the bar, and returns err.
func (t task) end(err error) error {
	if t.bar != nil {
		t.bar.Abort(true)
		t.progress.Wait()
	}
	return err
}
