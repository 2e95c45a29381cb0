package transfer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/vbauerster/mpb/v8/decor"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/progress"
	"github.com/riffledb/riffle/internal/rdb"
)

// Import is the command `riffle import`.
type Import struct {
	File      string  `arg:"" help:"An RDB or JSON Lines file, or - for standard input."`
	Match     *string `placeholder:"PATTERN" help:"Import only the keys that match, and no functions."`
	FromDB    *int    `name:"from-db" placeholder:"N" help:"Import only the keys that the file has in this database."`
	Replace   bool    `help:"Overwrite the keys and function libraries that exist already."`
	MaxErrors uint    `default:"100" placeholder:"N" help:"Stop after this many bad lines and refused keys (default: 100). 0 never stops."`

	client.Options `embed:""`
}

// Help is the long description.
func (*Import) Help() string {
	return "Adds the keys and functions in a file to a server, or to its whole cluster. " +
		"Each key goes to the database that the file names, unless -n names another. " +
		"The status is 1 if a line is bad or a key is refused; the others are still imported."
}

// Run imports.
func (i *Import) Run() error {
	ctx, stop := untilSignal()
	defer stop()
	return i.run(ctx, os.Stdin, os.Stderr)
}

func (i *Import) run(ctx context.Context, stdin io.Reader, stderr io.Writer) error {
	in, err := await(ctx, func() (*input, error) { return openInput(ctx, i.File, stdin) })
	if err != nil {
		return fmt.Errorf("%w; nothing was imported", err)
	}
	defer in.close() //nolint:errcheck // It has only been read.
	t := &tally{Console: progress.To(stderr), byLine: !in.isRDB, maxErrors: int(i.MaxErrors)}
	lastCall, hangUp := afterGrace(ctx)
	defer hangUp()
	l, err := await(ctx, func() (*loader, error) { return newLoader(lastCall, i, t) })
	if err != nil {
		return fmt.Errorf("%w; nothing was imported", err)
	}
	defer context.AfterFunc(ctx, func() { t.stop(errInterrupted) })()
	if in.isEmpty {
		t.Note("The input is empty.")
	}
	t.Show("Importing", in.size, decor.Current(decor.SizeB1000(0), "% .1f"))
	if source := (meter{in, t.Console}); in.isRDB {
		err = in.readRDB(source, l)
	} else {
		err = readLines(source, l)
	}
	l.finish()
	t.Hide()
	return t.report(err)
}

// An input is a file to import.
type input struct {
	io.Reader
	close                    func() error
	size                     int64 // Or 0, for a pipe.
	isEmpty, isRDB, verified bool
}

func openInput(ctx context.Context, name string, stdin io.Reader) (*input, error) {
	in := &input{Reader: stdin, close: func() error { return nil }}
	if name != standardStream {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		in.Reader, in.close = f, f.Close
	}
	if err := in.examine(ctx, name); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), in.close())
	}
	return in, nil
}

// examine finds the format. It verifies an RDB file, whose checksum would
// otherwise come only after its keys had been sent.
func (in *input) examine(ctx context.Context, name string) error {
	f, _ := in.Reader.(*os.File)
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		in.size = info.Size()
	} else {
		in.Reader = &pipe{ctx: ctx, from: in.Reader}
	}
	buffered := bufio.NewReader(in.Reader)
	start, err := buffered.Peek(rdb.HeaderSize)
	in.Reader, in.isEmpty, in.isRDB = buffered, len(start) == 0, rdb.HasMagic(start)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case !in.isRDB && strings.EqualFold(filepath.Ext(name), ".rdb"):
		return rdb.ErrNotRDB
	case in.isRDB && in.size > 0:
		in.verified = true
		return rdb.Verify(f, in.size)
	}
	return nil
}

func (in *input) readRDB(source io.Reader, l *loader) error {
	w, err := rdb.NewWalker(source, cmp.Or(in.size, rdb.UnknownSize), in.verified)
	if err != nil {
		return err
	}
	err = eachItem(w, l.Note, func(it *rdb.Item) error {
		if err := l.stopped(); err != nil {
			return fmt.Errorf("offset %d: %w", it.Offset, err)
		}
		return decode(l, w, it)
	})
	if err != nil {
		return fmt.Errorf("stopped at %w", err)
	}
	return w.End()
}

// A meter moves the bar as it is read.
type meter struct {
	io.Reader
	console *progress.Console
}

func (m meter) Read(b []byte) (int, error) {
	n, err := m.Reader.Read(b)
	m.console.Advance(n)
	return n, err
}
