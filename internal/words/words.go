// Package words splits a line into arguments by the quoting rules that Redis
// applies to inline commands and to redis.conf.
//
// Blanks separate words. Double quotes admit the escapes \n, \r, \t, \b, \a
// and \xHH, and a backslash before any other byte stands for that byte. Single
// quotes admit only \'. A quote may open in the middle of a word, but the
// closing quote must end it. A NUL byte ends the line.
package words

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
)

// ErrUnbalancedQuotes reports a quote that is never closed, or a closing quote
// with more of the word after it.
var ErrUnbalancedQuotes = errors.New("unbalanced quotes")

// Each letter, after a backslash, stands for the control at the same index.
const (
	escapeLetters  = "nrtba"
	escapeControls = "\n\r\t\b\a"
)

// Split returns the words of line, which they do not alias.
func Split(line []byte) ([][]byte, error) {
	line, _, _ = bytes.Cut(line, []byte{0})
	var words [][]byte
	free := make([]byte, 0, len(line)) // Unquoting never lengthens a word.
	for {
		if line = TrimBlanks(line); len(line) == 0 {
			return words, nil
		}
		word, rest, err := appendWord(free, line)
		if err != nil {
			return nil, err
		}
		words = append(words, word[:len(word):len(word)])
		free, line = word[len(word):], rest
	}
}

// Cut returns the word that line starts with, and the text after it.
func Cut(line []byte) (word, rest []byte, err error) { return appendWord(nil, line) }

// TrimBlanks returns line without the blanks that it starts with.
func TrimBlanks(line []byte) []byte {
	for len(line) > 0 && isBlank(line[0]) {
		line = line[1:]
	}
	return line
}

func isBlank(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

// appendWord appends the word that line starts with to dst.
func appendWord(dst, line []byte) (word, rest []byte, err error) {
	for i, c := range line {
		switch c {
		case ' ', '\t', '\n', '\r': // Unlike the other blanks, \v and \f may be inside a word.
			return append(dst, line[:i]...), line[i:], nil
		case '"', '\'':
			return appendQuoted(append(dst, line[:i]...), line[i+1:], c)
		}
	}
	return append(dst, line...), nil, nil
}

// appendQuoted appends the text before the closing quote to dst.
func appendQuoted(dst, text []byte, quote byte) (word, rest []byte, err error) {
	for len(text) > 0 && text[0] != quote {
		c, size := text[0], 1
		if c == '\\' && len(text) > 1 && (quote == '"' || text[1] == quote) {
			c, size = unescape(text)
		}
		dst, text = append(dst, c), text[size:]
	}
	if len(text) == 0 || len(text) > 1 && !isBlank(text[1]) {
		return nil, nil, ErrUnbalancedQuotes
	}
	return dst, text[1:], nil
}

// unescape decodes the escape that text starts with.
func unescape(text []byte) (c byte, size int) {
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return escapeControls[i], 2
	}
	return text[1], 2
}

// Quote returns s in double quotes, as printable ASCII that [Split] reads back
// as the one word s.
func Quote(s string) string {
	out := append(make([]byte, 0, len(s)+2), '"')
	for _, c := range []byte(s) {
		switch control := strings.IndexByte(escapeControls, c); {
		case control >= 0:
			out = append(out, '\\', escapeLetters[control])
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ' || c > '~':
			out = hex.AppendEncode(append(out, `\x`...), []byte{c})
		default:
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}
