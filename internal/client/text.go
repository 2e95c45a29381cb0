package client

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends text as a JSON string or, if it is not UTF-8, as
// {"base64":"..."}. The result holds no control character.
func AppendJSON(b, text []byte) []byte {
	if PlainPrefix(text) == len(text) {
		return append(append(append(b, '"'), text...), '"')
	}
	if !utf8.Valid(text) {
		return append(base64.StdEncoding.AppendEncode(append(b, `{"base64":"`...), text), `"}`...)
	}
	// JSON allows the controls above ASCII as they are, and terminals obey them.
	for b = append(b, '"'); ; {
		end := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && unicode.IsControl(r) })
		if end < 0 {
			return append(appendEscaped(b, text), '"')
		}
		r, size := utf8.DecodeRune(text[end:])
		b, text = fmt.Appendf(appendEscaped(b, text[:end]), `\u%04x`, r), text[end+size:]
	}
}

func appendEscaped(b, text []byte) []byte {
	quoted, _ := jsontext.AppendQuote(b, text) // It is valid UTF-8.
	return append(quoted[:len(b)], quoted[len(b)+1:len(quoted)-1]...)
}

// PlainPrefix returns how many bytes at the start of text are printable ASCII
// other than quotes and backslashes, and so are the same inside a JSON string.
func PlainPrefix(text []byte) (n int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(text); n += 8 {
		w := binary.LittleEndian.Uint64(text[n:])
		// A carry can flag a byte wrongly, but only after one that is flagged rightly.
		if flags := (w | (w + ones) | (w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) & tops; flags != 0 {
			return n + bits.TrailingZeros64(flags)/8
		}
	}
	for n < len(text) && isPlain[text[n]] {
		n++
	}
	return n
}

var isPlain = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// Printable returns text with whatever a terminal would obey or hide written as
// \xHH, except for tabs and the ends of lines.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case strings.HasPrefix(text, "\r\n"):
		case r == '\n' || r == '\t' || unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1):
			out.WriteString(text[:size])
		default:
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&out, `\x%02x`, b)
			}
		}
		text = text[size:]
	}
	return out.String()
}
