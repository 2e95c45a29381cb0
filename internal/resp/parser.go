// Package resp reads requests and writes replies in Redis's protocol.
package resp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/words"
)

const (
	// MaxArgs is the most arguments that a request may have.
	MaxArgs = 1 << 24
	// MaxLine is the longest that an inline request or a length may be.
	MaxLine = 64 << 10
	// argCost is about the memory that it takes to run a command, for each argument.
	argCost = 96

	// A client that has yet to authenticate needs no more than these.
	guestArgs = 10
	guestBulk = 16 << 10
)

// Args is a request: a command's name and then its arguments. They point into
// the connection's buffer, and last only as long as the command.
type Args [][]byte

// ErrIncomplete means that a request has not wholly arrived. Every other error
// from a Parser is the reply for a client that must then be disconnected.
var ErrIncomplete = errors.New("incomplete request")

// ErrNoMemory is for a request that is too large for the memory that is left.
var ErrNoMemory = fmt.Errorf("OOM command not allowed: %w", process.ErrNoMemory)

// A Parser reads the requests of one connection, without copying them.
type Parser struct {
	// MaxBulk is the longest that an argument may be.
	MaxBulk int
	// Guest applies the small limits of a client that has not authenticated.
	Guest bool

	// A large request arrives in many pieces. These say how much of it has been
	// checked, and how many arguments remain, so that no piece is read twice
	// before the last one comes.
	checked, remaining int
	// reach is where the argument that is arriving will end.
	reach int
}

// Parse appends the first request in buf to args, and returns its length. An
// empty request appends nothing. After ErrIncomplete, the next buf must start
// with the same bytes, unless Reset is called.
func (p *Parser) Parse(buf []byte, args Args) (_ Args, length int, err error) {
	if len(buf) == 0 {
		return args, 0, ErrIncomplete
	}
	if buf[0] != '*' {
		return parseInline(buf, args)
	}
	if p.remaining > 0 {
		if _, _, err := p.parseBulks(buf, p.checked, p.remaining, args); err != nil {
			return args, 0, err
		}
		p.Reset()
	}
	count, at := shortLength(buf, 0)
	if at == 0 || p.Guest {
		if count, at, err = p.parseCount(buf); err != nil {
			return args, 0, err
		}
		arrived := max(min(count, len(buf)/len("$0\r\n\r\n")), 0)
		if !process.Affords(arrived * argCost) {
			return args, 0, ErrNoMemory
		}
		// Grown bit by bit, millions of arguments would leave five times their size behind.
		args = slices.Grow(args, arrived)
	}
	return p.parseBulks(buf, at, count, args)
}

// Reset forgets a request that was incomplete.
func (p *Parser) Reset() { p.remaining, p.reach = 0, 0 }

// Incoming returns a length that the incomplete request is sure to reach, or 0.
func (p *Parser) Incoming() int { return p.reach }

func (p *Parser) parseBulks(buf []byte, at, count int, args Args) (Args, int, error) {
	before := len(args)
	for ; count > 0; count-- {
		size, start := shortLength(buf, at)
		if start == 0 || buf[at] != '$' {
			var err error
			if size, start, err = p.parseBulkLength(buf, at); err != nil {
				p.checked, p.remaining = at, count
				return args[:before], 0, err
			}
		}
		end := start + size
		if end+2 > len(buf) {
			p.checked, p.remaining, p.reach = at, count, end+2
			return args[:before], 0, ErrIncomplete
		}
		args = append(args, buf[start:end:end])
		at = end + 2
	}
	return args, at, nil
}

// shortLength reads the line at buf[at] if it holds a length of one or two
// digits, as nearly all do. It returns where the next line starts, or else 0.
func shortLength(buf []byte, at int) (n, next int) {
	if at+5 <= len(buf) {
		line := (*[5]byte)(buf[at:])
		first, second := line[1]-'0', line[2]-'0'
		if first <= 9 && line[2] == '\r' {
			return int(first), at + 4
		}
		if first-1 < 9 && second <= 9 && line[3] == '\r' {
			return int(first*10 + second), at + 5
		}
	}
	return 0, 0
}

func (p *Parser) parseCount(buf []byte) (count, next int, err error) {
	line, next, err := lengthLine(buf, 0, "too big mbulk count string")
	if err != nil {
		return 0, 0, err
	}
	n, ok := number.ParseInt(line[1:])
	switch {
	case !ok || n > MaxArgs:
		return 0, 0, protocolError("invalid multibulk length")
	case p.Guest && n > guestArgs:
		return 0, 0, protocolError("unauthenticated multibulk length")
	}
	return int(n), next, nil
}

func (p *Parser) parseBulkLength(buf []byte, at int) (size, next int, err error) {
	line, next, err := lengthLine(buf, at, "too big bulk count string")
	if err != nil {
		return 0, 0, err
	}
	if buf[at] != '$' {
		return 0, 0, protocolError("expected '$', got '" + string(buf[at:at+1]) + "'")
	}
	n, ok := number.ParseInt(line[1:])
	switch {
	case !ok || n < 0 || n > int64(p.MaxBulk):
		return 0, 0, protocolError("invalid bulk length")
	case p.Guest && n > guestBulk:
		return 0, 0, protocolError("unauthenticated bulk length")
	}
	return int(n), next, nil
}

// lengthLine returns the line at buf[at], and where the next one starts.
func lengthLine(buf []byte, at int, tooLong string) (line []byte, next int, err error) {
	end := bytes.IndexByte(buf[at:], '\r')
	switch {
	case end < 0 && len(buf)-at > MaxLine, end > MaxLine:
		return nil, 0, protocolError(tooLong)
	case end < 0 || at+end+2 > len(buf):
		return nil, 0, ErrIncomplete
	}
	return buf[at : at+end], at + end + 2, nil
}

func parseInline(buf []byte, args Args) (Args, int, error) {
	end := bytes.IndexByte(buf, '\n')
	switch {
	case end < 0 && len(buf) > MaxLine, end > MaxLine:
		return args, 0, protocolError("too big inline request")
	case end < 0:
		return args, 0, ErrIncomplete
	}
	fields, err := words.Split(bytes.TrimSuffix(buf[:end], []byte("\r")))
	if err != nil {
		return args, 0, protocolError("unbalanced quotes in request")
	}
	return append(args, fields...), end + 1, nil
}

func protocolError(cause string) error { return fmt.Errorf("ERR Protocol error: %s", cause) }
