package replica

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
)

const (
	// readSize is applied in about the time that a client may be kept waiting for a shard.
	readSize = 64 << 10
	// longestUnit bounds a command, or a transaction, which is held whole.
	longestUnit = math.MaxInt32 / 3 * 2
)

// A batch is whole commands and transactions of the stream.
type batch struct {
	text    []byte
	effects []keyspace.Effect
	// db is the database that is selected afterwards.
	db       int
	wantsAck bool
}

// A streamReader cuts a primary's stream into batches.
type streamReader struct {
	source io.Reader
	// accepts says why a command cannot be applied, if it cannot.
	accepts func(db int, args resp.Args) error
	parser  resp.Parser

	// buf[:taken] was the last batch, and buf[:parsed] is whole commands.
	buf           []byte
	taken, parsed int
	// effects are those of the commands that have been parsed, and args their arguments.
	effects []keyspace.Effect
	args    resp.Args
	// given counts the effects of the last batch.
	given   int
	db      int
	inMulti bool
}

func newStreamReader(source io.Reader, db int, accepts func(int, resp.Args) error) *streamReader {
	return &streamReader{source: source, accepts: accepts, db: db, parser: resp.Parser{MaxBulk: math.MaxInt32}}
}

// next reads once, and returns what is then whole, which lasts until the next
// call. An error lies after the batch that comes with it.
func (r *streamReader) next() (b batch, err error) {
	// The buffer grows by half, and what it holds is copied to the journal and the backlog.
	if unit := len(r.buf) - r.taken; cap(r.buf)-len(r.buf) < readSize/4 && !process.Affords(3*unit) {
		return b, haltError{fmt.Errorf("the primary sent a command or transaction of more than %d bytes: %w", unit, process.ErrNoMemory)}
	}
	if r.makeRoom(); len(r.buf) > longestUnit {
		return b, haltError{fmt.Errorf("the primary sent a command or transaction of more than %d bytes", longestUnit)}
	}
	n, err := io.ReadAtLeast(r.source, r.buf[len(r.buf):min(len(r.buf)+readSize, cap(r.buf))], 1)
	for r.buf = r.buf[:len(r.buf)+n]; err == nil; {
		if err = r.parse(&b); err == nil && !r.inMulti {
			r.taken, r.given, b.db = r.parsed, len(r.effects), r.db
		}
	}
	if b.text, b.effects = r.buf[:r.taken], r.effects[:r.given]; errors.Is(err, resp.ErrIncomplete) {
		err = nil
	}
	return b, err
}

// makeRoom drops the last batch. The effects of an unfinished transaction point
// into the buffer, so while there are any it is replaced, and never overwritten.
func (r *streamReader) makeRoom() {
	const keptArgs = 1 << 16
	rest := r.buf[r.taken:]
	r.effects = slices.Delete(r.effects, 0, r.given)
	switch reusable := len(r.effects) == 0; {
	case reusable && r.taken > 0 && len(rest)+readSize <= cap(r.buf) && cap(r.buf) <= 8*readSize:
		r.buf = append(r.buf[:0], rest...)
	case cap(rest)-len(rest) >= readSize/4 && (r.taken == 0 || !reusable):
		r.buf = rest
	default:
		r.buf = append(make([]byte, 0, len(rest)+max(len(rest)/2, 4*readSize)), rest...)
	}
	if len(r.effects) == 0 {
		clear(r.args) // Or they would keep old buffers alive.
	}
	if r.args = r.args[:0]; len(r.effects) > 0 || cap(r.args) > keptArgs {
		r.args = nil
	}
	if len(r.effects) == 0 && cap(r.effects) > keptArgs {
		r.effects = nil
	}
	r.parsed, r.taken, r.given = r.parsed-r.taken, 0, 0
}

// parse takes in one command.
func (r *streamReader) parse(b *batch) error {
	first := len(r.args)
	all, length, err := r.parser.Parse(r.buf[r.parsed:], r.args)
	if r.args = all; errors.Is(err, resp.ErrIncomplete) {
		return err
	}
	if err == nil && len(all) > first {
		err = r.interpret(all[first:len(all):len(all)], b)
	}
	if err != nil {
		return haltError{err}
	}
	r.parsed += length
	return nil
}

func (r *streamReader) interpret(args resp.Args, b *batch) error {
	switch name := args[0]; {
	case resp.Is(name, "ping"):
	case resp.Is(name, "multi"), resp.Is(name, "exec"):
		if r.inMulti == resp.Is(name, "multi") {
			return fmt.Errorf("the primary sent %s out of turn", name)
		}
		r.inMulti = !r.inMulti
	case resp.Is(name, "replconf"):
		b.wantsAck = b.wantsAck || len(args) > 1 && resp.Is(args[1], "getack")
	case resp.Is(name, "select") && len(args) == 2:
		db, err := parseIntIn(args[1], 0, math.MaxInt32)
		if r.db = int(db); err != nil {
			return fmt.Errorf("the primary selected database %.100q", args[1])
		}
	default:
		if resp.Is(name, "restore-asking") { // A slot is moving to the primary.
			args[0] = name[:len("restore")]
		}
		if err := r.accepts(r.db, args); err != nil {
			return fmt.Errorf("cannot apply the primary's next write: %w", err)
		}
		r.effects = append(r.effects, keyspace.Effect{DB: r.db, Now: command.Timeless, Args: args})
	}
	return nil
}
