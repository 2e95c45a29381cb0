package transfer

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var errInterrupted = errors.New("interrupted")

// grace is how long an import that has been interrupted waits for the server to
// confirm what it was sent.
const grace = 2 * time.Second

// untilSignal ends at SIGINT, SIGTERM or SIGHUP. A second one ends the process at once.
func untilSignal() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// afterGrace returns a context that ends some time after ctx does.
func afterGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, cancel
}

// await returns what op does, or leaves op behind if ctx ends first. Nothing else
// ends the wait for a pipe or a terminal.
func await[T any](ctx context.Context, op func() (T, error)) (none T, _ error) {
	if ctx.Err() != nil {
		return none, errInterrupted
	}
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = op()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, errInterrupted
	}
}

// A pipe reads or writes a stream until ctx ends. It has a buffer of its own, which
// a call that was left behind may go on using.
type pipe struct {
	ctx    context.Context
	from   io.Reader
	to     io.Writer
	buffer []byte
}

func (p *pipe) Read(b []byte) (int, error) {
	if len(p.buffer) < len(b) {
		p.buffer = make([]byte, len(b))
	}
	own := p.buffer[:len(b)]
	n, err := await(p.ctx, func() (int, error) { return p.from.Read(own) })
	return copy(b, own[:n]), err
}

func (p *pipe) Write(b []byte) (int, error) {
	if p.ctx.Err() != nil {
		return 0, errInterrupted
	}
	p.buffer = append(p.buffer[:0], b...)
	return await(p.ctx, func() (int, error) { return p.to.Write(p.buffer) })
}
