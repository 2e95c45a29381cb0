package client

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/number"
)

const (
	bufferSize = 256 << 10
	maxDepth   = 1024
	maxLength  = 1 << 40

	bulkFailure Kind = '!'
	attribute   Kind = '|'
)

// ErrClosed means that the server hung up.
var ErrClosed = errors.New("the server closed the connection")

// A Reader reads RESP2 and RESP3 replies. It takes memory only for bytes that
// have arrived, whatever lengths they announce.
type Reader struct {
	*bufio.Reader
	// MaxText, unless zero, is how much of a string is kept. The rest is passed over.
	MaxText int
	long    []byte // Holds a string that is larger than the buffer.
}

// NewReader returns a Reader of the replies in r.
func NewReader(r io.Reader) *Reader { return &Reader{Reader: bufio.NewReaderSize(r, bufferSize)} }

// A Token is a scalar, or the start of an aggregate whose items come next.
type Token struct {
	Kind Kind
	Text []byte // Valid until the next read.
	Len  int    // The number of items; in a map, keys and values both count.
	// Omitted is the number of bytes beyond MaxText.
	Omitted int
}

// Token reads the next token, without allocating. Attributes are passed over.
func (r *Reader) Token() (Token, error) {
	for owed := 0; ; {
		t, err := r.token()
		switch {
		case err != nil:
			return Token{}, err
		case t.Kind == attribute:
			owed += t.Len
		case owed > 0:
			owed += t.Len - 1
		default:
			return t, nil
		}
	}
}

func (r *Reader) token() (Token, error) {
	line, err := r.line()
	if err != nil {
		return Token{}, err
	}
	t := Token{Kind: Kind(line[0]), Text: line[1:]}
	switch t.Kind {
	case Status, Failure, Integer, Null, Double, Boolean, BigNumber:
		return t, nil
	}
	n, ok := number.ParseInt(t.Text)
	switch {
	case !ok || n < -1 || n > maxLength:
	case n == -1 && (t.Kind == Bulk || t.Kind == Array):
		return Token{Kind: Null}, nil
	case n == -1:
	case t.Kind == Array || t.Kind == Set || t.Kind == Push:
		return Token{Kind: t.Kind, Len: int(n)}, nil
	case t.Kind == Map || t.Kind == attribute:
		return Token{Kind: t.Kind, Len: 2 * int(n)}, nil
	case t.Kind == Bulk || t.Kind == Verbatim || t.Kind == bulkFailure:
		return r.bulk(t.Kind, int(n))
	}
	return Token{}, notRESP(line)
}

// line returns a line that is not empty, without its end.
func (r *Reader) line() ([]byte, error) {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		start := slices.Clone(line)
		line, err = r.ReadBytes('\n')
		line = append(start, line...)
	}
	if err != nil {
		return nil, hungUp(err)
	}
	if len(line) < 3 || line[len(line)-2] != '\r' {
		return nil, notRESP(line)
	}
	return line[:len(line)-2], nil
}

func (r *Reader) bulk(kind Kind, n int) (Token, error) {
	t := Token{Kind: kind}
	if r.MaxText > 0 && n > r.MaxText {
		n, t.Omitted = r.MaxText, n-r.MaxText
	}
	text, err := r.take(n + 2)
	if err == nil && t.Omitted > 0 {
		text = slices.Clone(text)
		_, err = r.Discard(t.Omitted)
	}
	if err != nil {
		return Token{}, hungUp(err)
	}
	t.Text = text[:n]
	switch kind {
	case Verbatim:
		t.Text = t.Text[min(n, len("txt:")):]
	case bulkFailure:
		t.Kind = Failure
	}
	return t, nil
}

func (r *Reader) take(n int) ([]byte, error) {
	if n > r.Size() {
		long := bytes.NewBuffer(r.long[:0])
		_, err := io.CopyN(long, r.Reader, int64(n))
		r.long = long.Bytes()
		return r.long, err
	}
	text, err := r.Peek(n)
	if err == nil {
		_, err = r.Discard(n)
	}
	return text, err
}

// Reply reads the next reply whole.
func (r *Reader) Reply() (Reply, error) { return r.reply(0) }

func (r *Reader) reply(depth int) (Reply, error) {
	if depth > maxDepth {
		return Reply{}, fmt.Errorf("a reply is nested over %d deep", maxDepth)
	}
	t, err := r.Token()
	reply := Reply{Kind: t.Kind, Text: string(t.Text)}
	for i := 0; i < t.Len && err == nil; i++ {
		var item Reply
		item, err = r.reply(depth + 1)
		reply.Items = append(reply.Items, item)
	}
	return reply, err
}

func hungUp(err error) error {
	if errors.Is(err, io.EOF) {
		return ErrClosed
	}
	return err
}

func notRESP(line []byte) error {
	return fmt.Errorf("the server does not speak Redis's protocol: it sent %.40q", line)
}

// BulkHeader reads the start of a string that the caller will read itself, and
// returns what stands there for its length. An error reply is returned as an
// [Error]. Empty lines are passed over: they fill the wait for a snapshot.
func (r *Reader) BulkHeader() (string, error) {
	for next, _ := r.Peek(1); string(next) == "\n"; next, _ = r.Peek(1) {
		_, _ = r.Discard(1) // It is in the buffer.
	}
	switch line, err := r.line(); {
	case err != nil:
		return "", err
	case Kind(line[0]) == Failure:
		return "", Error(line[1:])
	case Kind(line[0]) != Bulk:
		return "", notRESP(line)
	default:
		return string(line[1:]), nil
	}
}
