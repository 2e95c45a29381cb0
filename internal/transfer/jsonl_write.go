package transfer

import (
	"io"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/types/element"
)

const (
	writeSize = 256 << 10
	// lineSize is the length after which a stream goes on in another line. Other
	// collections get a line for each batch.
	lineSize = 64 << 10
	// functionType is the "type" of a library of functions.
	functionType = "function"
)

// A lineWriter writes JSON Lines.
type lineWriter struct {
	out io.Writer
	buf []byte

	// The collection being written. Its last line is left open, until it is known
	// whether another follows.
	item    *rdb.Item
	lines   int
	outline *streamOutline
	pairs   []element.Element
	names   nameChecker
	lineAt  int
}

func (l *lineWriter) write(w *rdb.Walker, it *rdb.Item) error { return decode(l, w, it) }

// Finish writes what is left in the buffer.
func (l *lineWriter) Finish() error {
	_, err := l.out.Write(l.buf)
	l.buf = l.buf[:0]
	return err
}

func (l *lineWriter) endLine() error {
	if l.buf = append(l.buf, "}\n"...); len(l.buf) < writeSize {
		return nil
	}
	return l.Finish()
}

// startLine writes up to the value. Parts are numbered from 1.
func (l *lineWriter) startLine(it *rdb.Item, part int) {
	b := client.AppendJSON(append(l.buf, `{"key":`...), it.Key)
	b = append(append(append(b, `,"type":"`...), it.Type.String()...), '"')
	if it.DB != 0 {
		b = strconv.AppendInt(append(b, `,"db":`...), int64(it.DB), 10)
	}
	if part > 1 {
		b = strconv.AppendInt(append(b, `,"part":`...), int64(part), 10)
	} else if it.Deadline != object.Never {
		b = appendTime(append(b, `,"expires":`...), int64(it.Deadline))
	}
	b = append(b, `,"value":`...)
	l.buf = b
}

func (l *lineWriter) add(it *rdb.Item) error {
	if it.Kind == rdb.Library {
		l.buf = append(l.buf, `{"type":"`+functionType+`","value":`...)
	} else {
		l.startLine(it, 1)
	}
	l.buf = client.AppendJSON(l.buf, it.Text)
	return l.endLine()
}

func (l *lineWriter) begin(it *rdb.Item) error {
	if l.item, l.lines, l.outline = it, 0, nil; it.Type == object.Stream {
		l.outline = new(streamOutline)
		return l.nextStreamLine()
	}
	return nil
}

func (l *lineWriter) nextLine() (err error) {
	if l.lines++; l.lines > 1 {
		l.buf = append(l.buf, `,"more":true`...)
		err = l.endLine()
	}
	l.startLine(l.item, l.lines)
	return err
}

// Elements writes a batch as a line.
func (l *lineWriter) Elements(batch []element.Element) error {
	err := l.nextLine()
	if kind := l.item.Type; kind == object.Hash || kind == object.ZSet {
		l.buf = appendMapping(l.buf, kind, batch, fitsObject(batch))
		return err
	}
	for i := range batch {
		l.buf = client.AppendJSON(append(l.buf, "[,"[min(i, 1)]), batch[i].Name)
	}
	l.buf = append(l.buf, ']')
	return err
}

func (l *lineWriter) end() error {
	if l.lines == 0 { // Old files can hold empty collections.
		return nil
	}
	return l.endLine()
}

// fitsObject reports whether pairs can be written as the members of an object.
func fitsObject(pairs []element.Element) bool {
	for i := range pairs {
		if pairs[i].Deadline != object.Never || !utf8.Valid(pairs[i].Name) {
			return false
		}
	}
	return true
}

// appendMapping appends {name:value,...} or else [[name,value],...].
func appendMapping(b []byte, kind object.Type, pairs []element.Element, asObject bool) []byte {
	brackets, between := "[]", byte(',')
	if asObject {
		brackets, between = "{}", ':'
	}
	b = append(b, brackets[0])
	for i := range pairs {
		if i > 0 {
			b = append(b, ',')
		}
		if !asObject {
			b = append(b, '[')
		}
		e := &pairs[i]
		if b = append(client.AppendJSON(b, e.Name), between); kind == object.ZSet {
			b = appendScore(b, e.Score())
		} else {
			b = client.AppendJSON(b, e.Value)
		}
		if e.Deadline != object.Never {
			b = appendTime(append(b, ','), int64(e.Deadline))
		}
		if !asObject {
			b = append(b, ']')
		}
	}
	return append(b, brackets[1])
}

func appendScore(b []byte, score float64) []byte {
	if math.IsInf(score, 0) || math.IsNaN(score) {
		return append(number.AppendFloat(append(b, '"'), score), '"')
	}
	return number.AppendFloat(b, score)
}

// appendTime appends a date, or Unix milliseconds if the year has five digits.
func appendTime(b []byte, millis int64) []byte {
	const year10000 = 253402300800000
	if millis >= year10000 {
		return strconv.AppendInt(b, millis, 10)
	}
	return append(time.UnixMilli(millis).UTC().AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
}
