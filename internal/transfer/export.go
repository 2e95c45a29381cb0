package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/vbauerster/mpb/v8/decor"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/progress"
	"github.com/riffledb/riffle/internal/rdb"
)

// Export is the command `riffle export`.
type Export struct {
	File   string  `arg:"" help:"The file to write, or - for standard output."`
	Format string  `placeholder:"rdb|jsonl" help:"The format, if the file's name does not end in .rdb or .jsonl. Standard output gets JSON Lines."`
	Match  *string `placeholder:"PATTERN" help:"Export only the keys that match, and no functions."`
	Scan   bool    `help:"Read key by key, so that the server takes no snapshot. The export is then not of one instant."`

	client.Options `embed:""`
}

// Help is the long description.
func (*Export) Help() string {
	return "Writes the keys and functions of a server, or of its whole cluster, to a file. " +
		"All databases are exported unless -n names one. The file gets its name only when it is complete."
}

// Validate settles the format.
func (e *Export) Validate() error {
	name := e.Format
	if name == "" {
		name = strings.TrimPrefix(filepath.Ext(e.File), ".")
	}
	switch name = strings.ToLower(name); {
	case name == "rdb":
		e.Format = name
	case name == "jsonl", name == "ndjson", name == "json", name == "" && (e.File == standardStream || e.File == ""):
		e.Format = "jsonl"
	case e.Format != "":
		return errors.New("--format must be rdb or jsonl")
	default:
		return errors.New("name the file *.rdb or *.jsonl, or give --format")
	}
	return nil
}

// Run exports.
func (e *Export) Run() error {
	ctx, stop := untilSignal()
	defer stop()
	return e.run(ctx, os.Stdout, os.Stderr)
}

func (e *Export) run(ctx context.Context, stdout, stderr io.Writer) error {
	stream, err := await(ctx, func() (io.Writer, error) { return openStream(e.File, stdout) })
	if err != nil {
		return err
	}
	if e.Format == "rdb" && progress.IsTerminal(stream) {
		return errors.New("RDB is binary, and will not be written to a terminal")
	}
	x := &exporter{Export: e, selection: selectBy(e.DB, e.Match), Console: progress.To(stderr), onScreen: progress.IsTerminal(stream)}
	if stream != nil {
		stream = &pipe{ctx: ctx, to: stream}
	}
	if stream != nil && e.Format == "jsonl" {
		if err := x.export(ctx, stream); err != nil {
			return fmt.Errorf("%w; the output is incomplete", err)
		}
	} else if err := x.exportToFile(ctx, stream); err != nil {
		return fmt.Errorf("%w; nothing was exported", err)
	}
	x.Note("Exported %v, %s.", x.exported, x.consistency())
	return nil
}

// A format is a file being written.
type format interface {
	// write takes a library, or the key that w has just returned.
	write(w *rdb.Walker, it *rdb.Item) error
	Finish() error
}

type rdbFormat struct{ *rdb.Splicer }

func (f rdbFormat) write(w *rdb.Walker, it *rdb.Item) error {
	if it.Kind == rdb.Library {
		return f.Library(it.Text)
	}
	return f.Copy(w)
}

type exporter struct {
	*Export
	*progress.Console
	selection selection
	layout    layout
	file      format
	onScreen  bool // The output is, which leaves no room for a bar.

	libraries map[string]bool // Each shard of a cluster has them all.
	exported  census
	seen      int
	scanned   bool
}

func (x *exporter) exportToFile(ctx context.Context, stream io.Writer) error {
	out, err := createOutput(x.File, stream)
	if err != nil {
		return err
	}
	defer out.discard()
	if err := x.export(ctx, out); err != nil {
		return err
	}
	return out.publish()
}

func (x *exporter) export(ctx context.Context, out io.Writer) (err error) {
	defer func() {
		if x.Hide(); ctx.Err() != nil {
			err = errInterrupted
		}
	}()
	var sizes []int
	if x.layout, sizes, err = x.survey(ctx); err != nil {
		return err
	}
	x.start(out, sizes)
	for _, server := range x.layout.primaries {
		err := x.read(ctx, server)
		if ours, ok := errors.AsType[*fs.PathError](err); ok {
			return ours // Neither the server nor a key is at fault.
		} else if err != nil {
			return fmt.Errorf("%s: %w", server.Addr(), err)
		}
	}
	if x.layout.clustered() {
		if now, _, err := x.survey(ctx); err != nil {
			return err
		} else if !now.equal(x.layout) {
			return errResharding
		}
	}
	return x.file.Finish()
}

var errResharding = errors.New("the cluster's slots are changing hands, so keys could be missed or repeated: try again when it has settled")

// survey finds the servers to read, and the size of each database over them all.
func (x *exporter) survey(ctx context.Context) (l layout, sizes []int, err error) {
	err = visit(ctx, x.Options, func(c *client.Conn) (err error) {
		l, err = discover(c, x.Options)
		return err
	})
	for i := 0; i < len(l.primaries) && err == nil; i++ {
		err = visit(ctx, l.primaries[i], func(c *client.Conn) error {
			if l.clustered() && isMovingSlots(c) {
				return errResharding
			}
			own, err := countKeys(c)
			sizes = append(sizes, make([]int, max(len(own)-len(sizes), 0))...)
			for db, n := range own {
				sizes[db] += n
			}
			return err
		})
	}
	return l, sizes, err
}

func isMovingSlots(c *client.Conn) bool {
	nodes, _ := c.Do("CLUSTER", "NODES") // If this is refused, comparing layouts must do.
	return strings.Contains(nodes.Text, "->-")
}

func (x *exporter) start(out io.Writer, sizes []int) {
	total := 0
	for db := range sizes {
		if !x.selection.hasDB(db) {
			sizes[db] = 0
		}
		total += sizes[db]
	}
	if x.Match != nil {
		if sizes = nil; x.Scan {
			total = 0
		}
	}
	if x.libraries = map[string]bool{}; x.Format == "rdb" {
		x.file = rdbFormat{rdb.NewSplicer(out.(rdb.File), sizes)}
	} else {
		x.file = &lineWriter{out: out}
	}
	if !x.onScreen {
		x.Show("Exporting", int64(total), decor.CurrentNoUnit("%d keys"))
	}
}

func (x *exporter) read(ctx context.Context, server client.Options) error {
	return visit(ctx, server, func(c *client.Conn) error {
		if !x.Scan {
			err := x.sync(c)
			if client.Code(err) == "" {
				return err
			}
			x.Note("%s refuses SYNC (%v), so it is read key by key.", server.Addr(), err)
		}
		x.scanned = true
		return x.scan(c)
	})
}

// take exports the item that w has just returned, if it is wanted.
func (x *exporter) take(w *rdb.Walker, it *rdb.Item) error {
	const step = 1 << 10
	wanted := x.selection.has(it)
	if it.Kind == rdb.Library {
		if !wanted || x.libraries[string(it.Text)] {
			return nil
		}
		x.libraries[string(it.Text)] = true
	} else if x.selection.hasDB(it.DB) {
		if x.seen++; x.seen%step == 0 {
			x.Advance(step)
		}
	}
	if !wanted {
		return w.Skip()
	}
	x.exported.count(it.Kind)
	return x.file.write(w, it)
}

func (x *exporter) consistency() string {
	switch shards := len(x.layout.primaries); {
	case x.scanned:
		return "not of one instant: each key is as it was when it was read"
	case shards > 1:
		return fmt.Sprintf("not of one instant: each of the %d shards is of an instant of its own", shards)
	}
	return "as of one instant"
}
