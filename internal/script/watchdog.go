package script

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
)

const (
	// yieldAfter is how long a script may keep an event loop to itself.
	yieldAfter = time.Millisecond
	// stopGrace is how long a script that has written may run if the server is stopping.
	stopGrace = 5 * time.Second
	// loadTimeout is how long a library may take to register its functions.
	loadTimeout = 500 * time.Millisecond
)

var (
	errBusyScript   = errors.New("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
	errBusyFunction = errors.New("BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.")
	errNotBusy      = errors.New("NOTBUSY No scripts in execution right now.")
	errUnkillable   = errors.New("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
		"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")
	errKilled      = errors.New("ERR Script killed by user with SCRIPT KILL...")
	errStopping    = errors.New("ERR Script stopped because the server is shutting down.")
	errWrites      = fmt.Errorf("ERR Script stopped because its writes exceed the limit of %d bytes.", maxWrites)
	errMemory      = fmt.Errorf("OOM Script stopped because %w.", process.ErrNoMemory)
	errLoadTimeout = errors.New("ERR FUNCTION LOAD timeout")
)

// pace is how far a job has come on its way to being a runaway.
type pace struct {
	// started is the time of the first check, some microseconds into the job.
	// A short job is never checked, and so never reads the clock.
	started       time.Time
	yielded       time.Duration // After started, when it last let others run.
	watched, busy bool
}

// check is the VM's hook. It ends the job if it returns an error.
func (r *runner) check() error {
	if r.started.IsZero() {
		r.started = time.Now()
		return nil
	}
	elapsed, engine := time.Since(r.started), r.session.Engine()
	if elapsed < yieldAfter {
		return nil
	}
	if !r.watched && r.routine != nil {
		r.watched = true
		lasting := r.wrote && !r.session.Tx().Tentative()
		r.watchdog.watch(suspect{routine: r.routine, request: r.request, started: r.started, wrote: lasting})
	}
	if elapsed-r.yielded >= yieldAfter {
		r.yielded = elapsed
		r.session.Tx().Yield()
		runtime.Gosched() // On one core, the loop would otherwise wait for preemption.
		if !process.Affords(r.appetite()) {
			return errMemory
		}
	}
	switch threshold := engine.Config().BusyReplyThreshold; {
	case engine.Stopping() && !r.halfway():
		return errStopping
	case engine.Stopping() && (r.busy || elapsed > stopGrace):
		engine.Log().Warn("stopped a script halfway, so none of its writes are kept")
		r.session.Tx().Abandon()
		return errStopping
	case r.session.Tx().Unlogged()+r.session.Tx().UndoSize() > maxWrites:
		return errWrites
	case r.loading != nil:
		// One that has been accepted must load again, however slow this server is now.
		if elapsed > loadTimeout && !r.session.Tx().Replaying() {
			return errLoadTimeout
		}
	case r.watchdog.killed():
		engine.Log().Warn("killed a script", "script", r.routine.name)
		return errKilled
	case !r.busy && threshold > 0 && elapsed >= threshold:
		r.busy = true
		engine.Log().Warn("a slow script is making the server answer BUSY", "script", r.routine.name, "elapsed", elapsed)
		r.session.Tx().DeclareBusy(r.routine.busyError())
	}
	return nil
}

// appetite is the memory that the job may need before it is next asked: a few
// milliseconds' worth, and room for its writes to grow and to be logged.
func (r *runner) appetite() int {
	const drip, logCopies = 8 << 20, 3
	return drip + logCopies*r.session.Tx().Unlogged() + r.session.Tx().UndoSize()
}

// halfway reports whether ending the job now would leave part of a script or
// MULTI block done.
func (r *runner) halfway() bool { return r.wrote && !r.session.Tx().Tentative() || r.session.Nested() }

// busyError tells others which command kills the routine.
func (what *routine) busyError() error {
	if what.callback != nil {
		return errBusyFunction
	}
	return errBusyScript
}

// A watchdog shows a long job to other clients, and lets them kill it.
type watchdog struct {
	mu      sync.Mutex
	suspect *suspect // Nil while no job is running long.
}

// A suspect is a job that may be a runaway.
//
// Invariant: it is never both written and killed, whichever comes first.
// Otherwise a killed script would leave half its writes behind. Writes that
// will be undone if it fails do not count.
type suspect struct {
	routine       *routine
	request       resp.Args
	started       time.Time
	wrote, killed bool
}

func (d *watchdog) watch(s suspect) {
	d.inspect(func(*suspect) { d.suspect = &s })
}

func (d *watchdog) release() {
	d.inspect(func(*suspect) { d.suspect = nil })
}

// inspect calls look with the suspect, or nil. The job cannot end meanwhile.
func (d *watchdog) inspect(look func(*suspect)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	look(d.suspect)
}

func (d *watchdog) killed() (killed bool) {
	d.inspect(func(s *suspect) { killed = s.killed })
	return killed
}

// allowWrite makes the suspect unkillable, unless it has been killed.
func (d *watchdog) allowWrite() (allowed bool) {
	d.inspect(func(s *suspect) { s.wrote, allowed = !s.killed, !s.killed })
	return allowed
}

// serveKill returns the handler that kills routines with the given busy error.
func (h *Host) serveKill(kind error) func(*command.Session, resp.Args, *resp.Writer) error {
	return func(_ *command.Session, _ resp.Args, w *resp.Writer) (err error) {
		h.runner.watchdog.inspect(func(s *suspect) {
			switch {
			case s == nil:
				err = errNotBusy
			case s.wrote:
				err = errUnkillable
			case !errors.Is(s.routine.busyError(), kind):
				err = s.routine.busyError()
			default:
				s.killed = true
				w.OK()
			}
		})
		return err
	}
}
