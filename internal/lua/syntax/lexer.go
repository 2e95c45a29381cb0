package syntax

import (
	"fmt"
	"strings"

	"github.com/riffledb/riffle/internal/lua/number"
)

// Error is a fault in the source.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Message) }

// Catch turns a panic with an [*Error] into a returned error. Defer it.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

// lexer holds one token of the source. A copy of it can look further ahead.
type lexer struct {
	src      string
	pos      int
	line     int // Where the current token ends.
	lastLine int // Where the token before it ended.

	token  Token
	text   string // Of a name or number; of a string, its value.
	quote  string // What opened a string.
	number float64
}

const endOfSource = -1

func (l *lexer) peek(ahead int) int {
	if l.pos+ahead < len(l.src) {
		return int(l.src[l.pos+ahead])
	}
	return endOfSource
}

func (l *lexer) failNear(message, near string) {
	near, _, _ = strings.Cut(near, "\x00")
	panic(&Error{l.line, message + " near '" + near + "'"})
}

// fail reports an error at the current token.
func (l *lexer) fail(message string) {
	switch l.token {
	case 0:
		panic(&Error{l.line, message})
	case tokName, tokNumber:
		l.failNear(message, l.text)
	case tokString:
		l.failNear(message, l.quote+l.text+strings.ReplaceAll(l.quote, "[", "]"))
	}
	l.failNear(message, l.token.String())
}

func (l *lexer) next() {
	l.lastLine = l.line
	l.skipBlanks()
	l.token = l.scan()
}

func isNewline(c int) bool  { return c == '\n' || c == '\r' }
func isDigit(c int) bool    { return '0' <= c && c <= '9' }
func isNameChar(c int) bool { return c == '_' || c >= 0 && number.Digit(byte(c)) < 36 }

// skipNewline passes one line break: CR, LF, or both in either order.
func (l *lexer) skipNewline() {
	if isNewline(l.peek(1)) && l.peek(1) != l.peek(0) {
		l.pos++
	}
	l.pos++
	l.line++
}

func (l *lexer) skipBlanks() {
	for {
		switch c := l.peek(0); {
		case isNewline(c):
			l.skipNewline()
		case c == ' ' || c == '\t' || c == '\v' || c == '\f':
			l.pos++
		case c == '-' && l.peek(1) == '-':
			l.pos += 2
			l.skipComment()
		default:
			return
		}
	}
}

func (l *lexer) skipComment() {
	if opener, ok := l.longOpener(); ok {
		l.longText(opener, "comment")
		return
	}
	for c := l.peek(0); c != endOfSource && !isNewline(c); c = l.peek(0) {
		l.pos++
	}
}

func (l *lexer) scan() Token {
	c := l.peek(0)
	switch {
	case c == endOfSource:
		return tokEOF
	case isDigit(c) || c == '.' && isDigit(l.peek(1)):
		l.scanNumber()
		return tokNumber
	case isNameChar(c):
		l.text = l.src[l.pos : l.pos+l.span(0, isNameChar)]
		l.pos += len(l.text)
		if keyword, ok := keywords[l.text]; ok {
			return keyword
		}
		return tokName
	case c == '"' || c == '\'':
		l.scanQuoted()
		return tokString
	case c == '[':
		opener, ok := l.longOpener()
		if ok {
			l.quote, l.text = opener, l.longText(opener, "string")
			return tokString
		}
		if opener != "[" {
			l.failNear("invalid long string delimiter", opener)
		}
	case c == '.' || l.peek(1) == '=':
		for _, t := range [...]Token{tokDots, Concat, Equal, GreaterEqual, LessEqual, NotEqual} {
			if strings.HasPrefix(l.src[l.pos:], t.String()) {
				l.pos += len(t.String())
				return t
			}
		}
	}
	l.pos++
	return Token(c)
}

// span returns the first offset, from the given one on, of a byte not accepted.
func (l *lexer) span(from int, accept func(int) bool) int {
	for accept(l.peek(from)) {
		from++
	}
	return from
}

func (l *lexer) scanNumber() {
	n := l.span(0, func(c int) bool { return isDigit(c) || c == '.' })
	if l.peek(n)|0x20 == 'e' && (l.peek(n+1) == '+' || l.peek(n+1) == '-') {
		n += 2
	}
	l.text = l.src[l.pos : l.pos+l.span(n, isNameChar)]
	l.pos += len(l.text)
	var ok bool
	if l.number, ok = number.Parse(l.text); !ok {
		l.failNear("malformed number", l.text)
	}
}

func (l *lexer) scanQuoted() {
	quote := l.peek(0)
	text := []byte{byte(quote)}
	for l.pos++; l.peek(0) != quote; {
		switch c := l.peek(0); {
		case c == endOfSource:
			l.failNear("unfinished string", tokEOF.String())
		case isNewline(c):
			l.failNear("unfinished string", string(text))
		case c == '\\':
			l.pos++
			text = l.appendEscape(text)
		default:
			text = append(text, byte(c))
			l.pos++
		}
	}
	l.quote, l.text = l.src[l.pos:l.pos+1], string(text[1:])
	l.pos++
}

func (l *lexer) appendEscape(text []byte) []byte {
	c := l.peek(0)
	switch {
	case c == endOfSource:
		return text
	case isNewline(c):
		l.skipNewline()
		return append(text, '\n')
	case isDigit(c):
		code := 0
		for n := 0; n < 3 && isDigit(l.peek(0)); n++ {
			code = code*10 + l.peek(0) - '0'
			l.pos++
		}
		if code > 255 {
			l.failNear("escape sequence too large", string(text))
		}
		return append(text, byte(code))
	}
	l.pos++
	if i := strings.IndexByte("abfnrtv", byte(c)); i >= 0 {
		return append(text, "\a\b\f\n\r\t\v"[i])
	}
	return append(text, byte(c))
}

// longOpener returns as much of an opening long bracket as comes next, and
// whether it is complete.
func (l *lexer) longOpener() (string, bool) {
	if l.peek(0) != '[' {
		return "", false
	}
	n := l.span(1, func(c int) bool { return c == '=' })
	if l.peek(n) == '[' {
		return l.src[l.pos : l.pos+n+1], true
	}
	return l.src[l.pos : l.pos+n], false
}

func (l *lexer) longText(opener, what string) string {
	closer := strings.ReplaceAll(opener, "[", "]")
	l.pos += len(opener)
	if isNewline(l.peek(0)) {
		l.skipNewline()
	}
	var text []byte
	for !strings.HasPrefix(l.src[l.pos:], closer) {
		switch c := l.peek(0); {
		case c == endOfSource:
			l.failNear("unfinished long "+what, tokEOF.String())
		case isNewline(c):
			l.skipNewline()
			text = append(text, '\n')
		default:
			text = append(text, byte(c))
			l.pos++
		}
	}
	l.pos += len(closer)
	return string(text)
}
