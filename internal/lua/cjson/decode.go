package cjson

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
)

// decoder keeps the parts of unfinished tables on the VM's stack, where the
// memory limit sees them.
type decoder struct {
	lua.Call
	*settings
	text string
	pos  int

	expected  string // What a fault in a token is reported to be in place of.
	arrayMeta *lua.Table
}

func (j *codec) decode(c lua.Call) lua.Value {
	needOneArgument(c)
	d := decoder{Call: c, settings: &j.settings, text: c.String(1), expected: "value"}
	c.Spend(len(d.text) / 16)
	if len(d.text) >= 2 && (d.text[0] == 0 || d.text[1] == 0) {
		c.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	v := d.value(1)
	if d.peek() != 0 {
		d.unexpected("the end")
	}
	return v
}

// peek skips white space and returns the next byte. A NUL ends the text.
func (d *decoder) peek() byte {
	for ; d.pos < len(d.text); d.pos++ {
		if c := d.text[d.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (d *decoder) accept(c byte) bool {
	if d.peek() != c {
		return false
	}
	d.pos++
	return true
}

func (d *decoder) fail(found string, at int) lua.Value {
	return d.Errorf("Expected %s but found %s at character %d", d.expected, found, at+1)
}

var punctuation = map[byte]string{
	'{': "T_OBJ_BEGIN", '}': "T_OBJ_END", '[': "T_ARR_BEGIN", ']': "T_ARR_END",
	':': "T_COLON", ',': "T_COMMA", 0: "T_END",
}

// unexpected reports the next token, or the fault within it.
func (d *decoder) unexpected(expected string) lua.Value {
	d.expected = expected
	found, ok := punctuation[d.peek()]
	at := d.pos
	if !ok {
		found = map[lua.Kind]string{
			lua.KindString: "T_STRING", lua.KindNumber: "T_NUMBER", lua.KindBool: "T_BOOLEAN", lua.KindUserdata: "T_NULL",
		}[d.value(1).Kind()]
	}
	return d.fail(found, at)
}

func (d *decoder) value(depth int) lua.Value {
	d.Spend(2)
	c := d.peek()
	switch rest := d.text[d.pos:]; {
	case c == '"':
		return d.string()
	case c-'0' <= 9 || c == '-':
		if d.decodeInvalid == off && isNonstandard(rest) {
			d.fail("invalid number", d.pos)
		}
		return d.number()
	case c == '{':
		return d.object(depth)
	case c == '[':
		return d.array(depth)
	case strings.HasPrefix(rest, "true"):
		d.pos += len("true")
		return lua.True
	case strings.HasPrefix(rest, "false"):
		d.pos += len("false")
		return lua.False
	case strings.HasPrefix(rest, "null"):
		d.pos += len("null")
		return lua.Null
	case d.decodeInvalid == on && isNonstandard(rest):
		return d.number()
	case punctuation[c] != "":
		return d.unexpected("value")
	}
	return d.fail("invalid token", d.pos)
}

// isNonstandard reports whether s starts with a number that C knows and JSON does not.
func isNonstandard(s string) bool {
	if strings.HasPrefix(s, "+") {
		return true
	}
	s = strings.TrimPrefix(s, "-")
	if len(s) > 1 && s[0] == '0' {
		return s[1]|0x20 == 'x' || s[1]-'0' <= 9
	}
	return number.HasPrefixFold(s, "inf") || number.HasPrefixFold(s, "nan")
}

func (d *decoder) number() lua.Value {
	f, n := number.ParsePrefix(d.text[d.pos:])
	if n == 0 {
		d.fail("invalid number", d.pos)
	}
	d.pos += n
	return lua.Number(f)
}

// plainRun passes and returns the bytes of a string up to its end or its next escape.
func (d *decoder) plainRun() string {
	rest := d.text[d.pos:]
	for i := range len(rest) {
		if c := rest[i]; c == '"' || c == '\\' {
			d.pos += i
			return rest[:i]
		} else if c == 0 {
			d.fail("unexpected end of string", d.pos+i)
		}
	}
	d.fail("unexpected end of string", len(d.text))
	return ""
}

func (d *decoder) string() lua.Value {
	d.pos++
	run := d.plainRun()
	if d.text[d.pos] == '"' {
		d.pos++
		return d.NewString(run)
	}
	b := d.NewBuilder()
	for b.Add(run); d.text[d.pos] != '"'; b.Add(d.plainRun()) {
		d.unescape(b)
	}
	d.pos++
	return b.Finish()
}

func (d *decoder) unescape(b lua.Builder) {
	rest := d.text[d.pos:]
	if !strings.HasPrefix(rest, `\u`) {
		i := -1
		if len(rest) > 1 {
			i = strings.IndexByte(escapeLetters, rest[1])
		}
		if i < 0 {
			d.fail("invalid escape code", d.pos)
		}
		b.AddByte(escaped[i])
		d.pos += 2
		return
	}
	r, length := codeUnit(rest), unitLength
	if utf16.IsSurrogate(r) {
		length *= 2
		if r = utf16.DecodeRune(r, codeUnit(rest[unitLength:])); r == utf8.RuneError {
			r = -1
		}
	}
	if r < 0 {
		d.fail("invalid unicode escape code", d.pos)
	}
	b.Commit(utf8.AppendRune(b.Room(utf8.UTFMax), r))
	d.pos += length
}

const unitLength = len(`\u0000`)

// codeUnit returns the value of the \u escape that starts s, or -1.
func codeUnit(s string) rune {
	if len(s) < unitLength || !strings.HasPrefix(s, `\u`) {
		return -1
	}
	n, err := strconv.ParseUint(s[2:unitLength], 16, 16)
	if err != nil {
		return -1
	}
	return rune(n)
}

// open passes the bracket that starts a table.
func (d *decoder) open(depth int) {
	if d.pos++; depth > min(d.decodeDepth, maxDepth) {
		d.Errorf("Found too many nested data structures (%d) at character %d", depth, d.pos)
	}
}

func (d *decoder) object(depth int) lua.Value {
	d.open(depth)
	count := 0
	for !d.closes('}', count, "comma or object end") {
		if d.expected = "object key string"; d.peek() != '"' {
			d.unexpected(d.expected)
		}
		d.Push(d.string())
		d.expected = "value"
		if !d.accept(':') {
			d.unexpected("colon")
		}
		d.Push(d.value(depth + 1))
		count++
	}
	return d.PopFields(count).Value()
}

func (d *decoder) array(depth int) lua.Value {
	d.open(depth)
	count := 0
	for !d.closes(']', count, "comma or array end") {
		d.Push(d.value(depth + 1))
		count++
	}
	t := d.PopItems(count)
	if d.markArrays == on {
		d.SetMetatable(t, d.arrayMetatable())
	}
	return t.Value()
}

// closes passes what follows count elements: the closing bracket, or else any comma due.
func (d *decoder) closes(bracket byte, count int, expected string) bool {
	if d.accept(bracket) {
		return true
	}
	if count > 0 && !d.accept(',') {
		d.unexpected(expected)
	}
	return false
}

func (d *decoder) arrayMetatable() *lua.Table {
	if d.arrayMeta == nil {
		d.arrayMeta = d.NewTable(0, 1)
		d.SetField(d.arrayMeta, arrayMark, lua.True)
		d.Seal(d.arrayMeta)
	}
	return d.arrayMeta
}
