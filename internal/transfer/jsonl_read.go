package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/stream"
)

const (
	readSize = 256 << 10
	// longestLine holds the largest string that servers accept by default, in base64.
	longestLine = 1 << 30
)

// A lineSink is a sink that also hears of bad lines.
type lineSink interface {
	sink
	// reject drops the collection that has begun, if there is one, for a fault in
	// the given line. The key is nil if it is unknown.
	reject(line int64, key []byte, cause error)
	// stopped returns why no more should be read, or nil.
	stopped() error
	now() object.Deadline
}

// A lineReader reads JSON Lines.
type lineReader struct {
	sink   lineSink
	now    func() object.Deadline
	parser valueParser
	line   line
	head   heading
	batch  []element.Element

	// open is the heading of a collection that goes on in the next line, if its
	// more is set. The sink has dropped it if spoiled is.
	open    heading
	spoiled bool
	size    int
	nodes   nodeMaker
}

// readLines returns an error only if it stops before the end.
func readLines(source io.Reader, s lineSink) error {
	lines := bufio.NewScanner(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, readSize), longestLine)
	r, first := &lineReader{sink: s, now: s.now}, true
	for lines.Scan() && lines.Err() == nil { // A failure cuts the last line short.
		r.head.Offset++
		// Files that have been joined have byte order marks inside.
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(text) == 0 {
			continue
		}
		if first {
			if err := misfit(text); err != nil {
				return err
			}
		}
		first = false
		if r.read(text); s.stopped() != nil {
			return fmt.Errorf("stopped after line %d: %w", r.head.Offset, s.stopped())
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("stopped at line %d: it is longer than 1 GiB", r.head.Offset+1)
	case err != nil:
		return fmt.Errorf("stopped after line %d: %w", r.head.Offset, err)
	}
	r.breakOff()
	return nil
}

// misfit recognizes, by its first line, a file in some other format.
func misfit(first []byte) error {
	switch {
	case bytes.HasPrefix(first, []byte("\x1f\x8b")):
		return errors.New("the file is compressed with gzip: pipe it through zcat, and import -")
	case first[0] == '[':
		return errors.New("the file is a JSON array, not JSON Lines: jq -c '.[]' converts it")
	case string(first) == "{":
		return errors.New("the file has objects that span lines, and JSON Lines has one on each: jq -c . converts it")
	case first[0] == '*', bytes.HasPrefix(first, []byte("#TS:")):
		return errors.New("the file holds Redis commands, which redis-cli --pipe sends")
	case bytes.HasPrefix(first, []byte("{\x00")), bytes.HasPrefix(first, []byte("\x00{")):
		return errors.New("the file is UTF-16 without a byte order mark: save it as UTF-8")
	}
	return nil
}

func (r *lineReader) read(text []byte) {
	h := &r.head
	r.parser.reset()
	h.Key = nil
	err := r.parser.split(&r.line, text)
	if err == nil {
		err = r.parser.heading(h, &r.line, r.now)
	}
	switch {
	case err == nil:
		err = r.take(h)
	case r.open.more && !r.spoiled && (h.Key == nil || bytes.Equal(h.Key, r.open.Key)):
		h.Key = r.open.Key
	case !r.spoiled:
		r.breakOff()
		r.open.Type = object.None
	}
	if err != nil {
		r.sink.reject(h.Offset, h.Key, err)
		r.spoiled = true
	}
}

// breakOff rejects a collection whose next part has not come.
func (r *lineReader) breakOff() {
	if r.open.more && !r.spoiled {
		r.sink.reject(r.open.Offset, r.open.Key, fmt.Errorf(`"more" is true, but part %d does not follow`, r.open.part+1))
	}
	r.open.more = false
}

func (r *lineReader) take(h *heading) error {
	open := &r.open
	if h.part > 1 {
		same := h.DB == open.DB && h.Type == open.Type && bytes.Equal(h.Key, open.Key)
		if same && r.spoiled {
			open.more = h.more
			return nil // The key has been reported.
		}
		if !same || !open.more || h.part != open.part+1 {
			if !same {
				r.breakOff()
			}
			r.remember(h)
			return fmt.Errorf("part %d does not follow part %d", h.part, h.part-1)
		}
		open.Offset, open.part, open.more = h.Offset, h.part, h.more
		return r.takeElements()
	}
	if r.breakOff(); h.Kind == rdb.Library || h.Type == object.String {
		return r.sink.add(&h.Item)
	}
	r.remember(h)
	r.spoiled, r.size, r.nodes = false, 0, nodeMaker{node: r.nodes.node[:0], pairs: r.nodes.pairs}
	if err := r.sink.begin(&open.Item); err != nil {
		return err
	}
	return r.takeElements()
}

func (r *lineReader) remember(h *heading) {
	r.open, r.open.Key = *h, append(r.open.Key[:0], h.Key...)
}

func (r *lineReader) takeElements() (err error) {
	kind, value := r.open.Type, r.line[valueProperty]
	if kind == object.Stream {
		err = valueProperty.blame(r.takeEntries(value))
	} else if r.batch, err = r.parser.elements(r.batch[:0], kind, value); err != nil {
		err = valueProperty.blame(err)
	} else if r.size += len(r.batch); len(r.batch) > 0 {
		err = r.sink.Elements(r.batch)
	}
	switch {
	case err != nil || r.open.more:
		return err
	case kind == object.Stream:
		err = r.nodes.finish(r.sink, r.line[streamProperty])
	case r.size == 0:
		err = fmt.Errorf("a %v cannot be empty", kind)
	}
	if err != nil {
		return err
	}
	return r.sink.end()
}

func (r *lineReader) takeEntries(value []byte) error {
	if value[0] != '{' {
		return fmt.Errorf(`%s is not an object such as {"1-0":{"field":"value"}}`, describe(value))
	}
	_, err := r.parser.each(value, func(name, fields []byte) (err error) {
		var id streamID
		if err := id.UnmarshalText(r.parser.unquote(name)); err != nil {
			return err
		}
		if r.batch, err = r.parser.elements(r.batch[:0], object.Stream, fields); err != nil {
			return err
		}
		return r.nodes.add(r.sink, stream.ID(id), r.batch)
	})
	return err
}
