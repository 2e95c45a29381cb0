package command

import (
	"iter"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var xinfoCommand = Command{
	Name: "XINFO", Summary: "Describe a stream, its groups or their consumers.", Arity: -2,
	Subcommands: []Command{
		xinfoSubcommand("STREAM", "key [FULL [COUNT count]]", "Describe a stream, and with FULL its contents too.", -3, streamReport.writeStream),
		xinfoSubcommand("GROUPS", "key", "Describe a stream's groups.", 3, streamReport.writeGroups),
		xinfoSubcommand("CONSUMERS", "key group", "Describe a group's consumers.", 4, streamReport.writeConsumers),
	},
}

// A streamReport writes XINFO's replies.
type streamReport struct {
	*resp.Writer
	tx     *keyspace.Tx
	stream stream.Stream
	// most is how many entries FULL shows of each list.
	most int
}

func xinfoSubcommand(name, syntax, summary string, arity int, write func(streamReport, resp.Args) error) Command {
	return Command{
		Name: name, Syntax: syntax, Summary: summary, Arity: arity, Keys: KeyAt(2, RO|Access), Flags: ReadOnly,
		Run: func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
			s, err := tx.Stream(args[2])
			if err != nil {
				return err
			} else if !s.Exists() {
				return errNoSuchKey
			}
			return write(streamReport{Writer: w, tx: tx, stream: s}, args)
		},
	}
}

func (r streamReport) text(name string, text []byte) {
	r.BulkString(name)
	r.Bulk(text)
}

func (r streamReport) count(name string, n int) { r.number(name, int64(n)) }

func (r streamReport) number(name string, n int64) {
	r.BulkString(name)
	r.Int64(n)
}

func (r streamReport) numberIf(known bool, name string, n int64) {
	if r.BulkString(name); known {
		r.Int64(n)
	} else {
		r.Null()
	}
}

func (r streamReport) id(name string, id stream.ID) {
	r.BulkString(name)
	writeID(r.Writer, id)
}

func (r streamReport) entry(name string, e stream.Entry) {
	if r.BulkString(name); e.ID.IsZero() {
		r.Null()
	} else {
		writeEntry(r.Writer, &e)
	}
}

func (r streamReport) list(name string, n int) {
	r.BulkString(name)
	r.Array(n)
}

func (r streamReport) writeStream(args resp.Args) error {
	const stateFields, usualMost = 13, 10
	options, s := args[3:], r.stream
	if len(options) == 0 {
		r.Map(stateFields + 3)
		r.writeState()
		r.count("groups", s.GroupCount())
		r.entry("first-entry", s.First())
		r.entry("last-entry", s.Last())
		return nil
	}
	if !is(options[0], "full") || len(options) > 1 && (len(options) != 3 || !is(options[1], "count")) {
		return errSubcommandArity("XINFO", args[1])
	}
	if r.most = usualMost; len(options) > 1 {
		switch count, err := parseInt(options[2]); {
		case err != nil:
			return err
		case count == 0:
			r.most = math.MaxInt
		case count > 0:
			r.most = int(count)
		}
	}
	r.Map(stateFields + 2)
	r.writeState()
	r.BulkString("entries")
	writeEntries(r.tx, r.Writer, s, stream.ID{}, stream.MaxID, r.most, false)
	r.list("groups", s.GroupCount())
	for g := range s.Groups {
		r.writeFullGroup(g)
	}
	return nil
}

func (r streamReport) writeState() {
	s, state := r.stream, r.stream.State()
	receipts, producers := s.CountReceipts(int64(r.tx.Now()))
	r.count("length", s.Len())
	// There is no radix tree, but one without branches would have these counts.
	r.count("radix-tree-keys", s.Nodes())
	r.count("radix-tree-nodes", s.Nodes()+1)
	r.id("last-generated-id", state.Last)
	r.id("max-deleted-entry-id", state.MaxDeleted)
	r.number("entries-added", state.Added)
	r.id("recorded-first-entry-id", s.First().ID)
	r.number("idmp-duration", state.Window.Seconds)
	r.number("idmp-maxsize", state.Window.Size)
	r.count("pids-tracked", producers)
	r.count("iids-tracked", receipts)
	r.number("iids-added", state.Receipted)
	r.number("iids-duplicates", state.Duplicates)
}

func (r streamReport) writeProgress(g stream.Group) {
	p := g.Progress()
	lag, known := g.Lag()
	r.id("last-delivered-id", p.Last)
	r.numberIf(p.Read != stream.Unknown, "entries-read", p.Read)
	r.numberIf(known, "lag", lag)
}

func (r streamReport) writeFullGroup(g stream.Group) {
	r.Map(8)
	r.text("name", g.Name())
	r.writeProgress(g)
	r.count("pel-count", g.PendingCount())
	r.count("nacked-count", g.UnheldCount())
	r.writePending(g.PendingFrom(stream.ID{}), g.PendingCount(), true)
	r.list("consumers", g.ConsumerCount())
	for c := range g.Consumers {
		r.Map(5)
		r.text("name", c.Name())
		r.number("seen-time", c.Activity().Seen)
		r.number("active-time", c.Activity().Active)
		r.count("pel-count", c.PendingCount())
		r.writePending(c.PendingFrom(stream.ID{}), c.PendingCount(), false)
	}
}

func (r streamReport) writePending(all iter.Seq[stream.Pending], count int, withOwner bool) {
	left, fields := min(count, r.most), 3
	if r.list("pending", left); withOwner {
		fields++
	}
	if left > longStreamWork {
		r.tx.Yield()
	}
	for p := range all {
		r.Array(fields)
		if writeID(r.Writer, p.ID()); withOwner {
			r.Bulk(p.Owner().Name())
		}
		r.Int64(p.Delivery().Time)
		r.Int64(p.Delivery().Count)
		if left--; left == 0 {
			break
		}
	}
}

func (r streamReport) writeGroups(resp.Args) error {
	r.Array(r.stream.GroupCount())
	for g := range r.stream.Groups {
		r.Map(6)
		r.text("name", g.Name())
		r.count("consumers", g.ConsumerCount())
		r.count("pending", g.PendingCount())
		r.writeProgress(g)
	}
	return nil
}

func (r streamReport) writeConsumers(args resp.Args) error {
	g, now := r.stream.Group(args[3]), int64(r.tx.Now())
	if !g.Exists() {
		return errNoGroup(args[2], args[3])
	}
	r.Array(g.ConsumerCount())
	for c := range g.Consumers {
		inactive := int64(stream.Unknown)
		if active := c.Activity().Active; active != stream.Unknown {
			inactive = max(now-active, 0)
		}
		r.Map(4)
		r.text("name", c.Name())
		r.count("pending", c.PendingCount())
		r.number("idle", max(now-c.Activity().Seen, 0))
		r.number("inactive", inactive)
	}
	return nil
}
