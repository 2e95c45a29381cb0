package interop

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
)

// A logged is a command in an AOF.
type logged struct {
	offset int64
	args   resp.Args
}

// loadCommands applies the commands in source, which starts at the given offset
// of its file. It returns where the last whole command or transaction ends.
func (l *loader) loadCommands(source io.Reader, offset int64) (int64, error) {
	r := commandReader{source: source, offset: offset, parser: resp.Parser{MaxBulk: math.MaxInt32}}
	db := 0
	for {
		unit, err := r.nextUnit()
		if errors.Is(err, io.EOF) {
			return r.unitStart, nil
		} else if err != nil {
			return 0, fmt.Errorf("offset %d: %w", r.offset, err)
		}
		for _, c := range unit {
			if err := l.apply(&db, c.args); err != nil {
				return 0, fmt.Errorf("offset %d: %w", c.offset, err)
			}
		}
		l.pauseIfDue(r.offset)
	}
}

func (l *loader) apply(db *int, args resp.Args) error {
	if resp.Is(args[0], "select") && len(args) == 2 {
		n, ok := number.ParseInt(args[1])
		if !ok || n < 0 || n > math.MaxInt32 {
			return fmt.Errorf("%.100q is not the number of a database", args[1])
		}
		*db = int(n)
		return nil
	}
	if countsFromNow(args) {
		return l.replayer.Apply(*db, object.Deadline(time.Now().UnixMilli()), args)
	}
	return l.replayer.Apply(*db, longAgo, args)
}

// countsFromNow reports whether a command may give a time to live or an ID by the
// clock. Redis logs the outcome instead, but not in every version, and tools write AOFs too.
func countsFromNow(args resp.Args) bool {
	switch name, options := args[0], args[min(2, len(args)):]; {
	case resp.Is(name, "set"):
		return len(options) > 1 && hasAny(options[1:], "ex", "px")
	case resp.Is(name, "getex"), resp.Is(name, "msetex"), resp.Is(name, "increx"):
		return hasAny(options, "ex", "px")
	case resp.Is(name, "hsetex"), resp.Is(name, "hgetex"):
		fields := slices.IndexFunc(options, func(arg []byte) bool { return resp.Is(arg, "fields") })
		return hasAny(options[:max(fields, 0)], "ex", "px")
	case resp.Is(name, "xadd"):
		id := slices.IndexFunc(options, func(arg []byte) bool { return bytes.ContainsAny(arg, "*-") })
		return id >= 0 && string(options[id]) == "*"
	case resp.Is(name, "restore"):
		return !hasAny(options, "absttl")
	}
	return hasAny(args[:1], "expire", "pexpire", "setex", "psetex", "hexpire", "hpexpire", "eval", "evalsha", "fcall")
}

func hasAny(args resp.Args, words ...string) bool {
	return slices.ContainsFunc(args, func(arg []byte) bool {
		return slices.ContainsFunc(words, func(word string) bool { return resp.Is(arg, word) })
	})
}

// A commandReader reads the commands of an AOF.
type commandReader struct {
	source io.Reader
	parser resp.Parser
	buffer []byte
	// unparsed is the end of the buffer, which lies at offset in the file.
	unparsed  []byte
	offset    int64
	unitStart int64
	args      resp.Args
	unit      []logged
}

// nextUnit returns a command, or those between MULTI and EXEC, valid until the
// next call. It returns io.EOF if the file ends first, even part of the way.
func (r *commandReader) nextUnit() ([]logged, error) {
	r.unit, r.unitStart = r.unit[:0], r.offset
	for inMulti := false; ; {
		c, err := r.next()
		if !inMulti {
			r.unitStart = c.offset
		}
		switch {
		case err != nil:
			return nil, err
		case !inMulti && resp.Is(c.args[0], "multi"):
			inMulti = true
		case !inMulti:
			r.unit = append(r.unit, c)
			return r.unit, nil
		case resp.Is(c.args[0], "exec"):
			return r.unit, nil
		default:
			r.unit = append(r.unit, c.clone())
		}
	}
}

func (c logged) clone() logged {
	c.args = slices.Clone(c.args)
	for i, arg := range c.args {
		c.args[i] = bytes.Clone(arg)
	}
	return c
}

func (r *commandReader) next() (logged, error) {
	for {
		length, err := r.parse()
		if errors.Is(err, resp.ErrIncomplete) {
			err = r.fill()
		}
		c := logged{r.offset, r.args}
		r.unparsed, r.offset = r.unparsed[length:], r.offset+int64(length)
		if err != nil || len(c.args) > 0 {
			return c, err
		}
	}
}

// parse puts the next command in r.args, or nothing for an annotation.
func (r *commandReader) parse() (length int, err error) {
	switch r.args = r.args[:0]; {
	case len(r.unparsed) == 0:
	case r.unparsed[0] == '*':
		r.args, length, err = r.parser.Parse(r.unparsed, r.args)
		return length, err
	case r.unparsed[0] != '#':
		return 0, fmt.Errorf("expected a command, but found %.16q", r.unparsed)
	default:
		if end := bytes.IndexByte(r.unparsed, '\n'); end >= 0 {
			return end + 1, nil
		}
	}
	return 0, resp.ErrIncomplete
}

func (r *commandReader) fill() error {
	const leastRead = 256 << 10
	kept := len(r.unparsed)
	// The commands of a transaction are held until its end.
	if !process.Affords(2*kept + int(r.offset-r.unitStart)) {
		return process.ErrNoMemory
	}
	r.buffer = slices.Grow(append(r.buffer[:0], r.unparsed...), max(leastRead, kept))
	n, err := io.ReadAtLeast(r.source, r.buffer[kept:cap(r.buffer)], 1)
	r.unparsed = r.buffer[:kept+n]
	return err
}
