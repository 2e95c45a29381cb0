package stdlib

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
)

// maxItem bounds a formatted item: the largest float with 99 decimals fits.
const maxItem = 512

// directive is one conversion of C's printf.
type directive struct {
	left, plus, space, alternate, zeros bool

	width     int
	precision int // Negative if not given.
	verb      byte
}

func format(c lua.Call) lua.Value {
	rest, arg := c.String(1), 1
	b := c.NewBuilder()
	for {
		literal, after, found := strings.Cut(rest, "%")
		b.Add(literal)
		if !found {
			return b.Finish()
		}
		if strings.HasPrefix(after, "%") {
			b.AddByte('%')
			rest = after[1:]
			continue
		}
		if arg++; arg > len(c.Args) {
			c.ArgError(arg, "no value")
		}
		var d directive
		rest = d.parse(c, after)
		d.format(c, arg, b)
	}
}

func (d *directive) parse(c lua.Call, s string) (rest string) {
	flags := 0
	for ; flags < len(s) && d.setFlag(s[flags]); flags++ {
	}
	if flags > 5 {
		c.Errorf("invalid format (repeated flags)")
	}
	d.width, s = twoDigits(s[flags:])
	d.precision = -1
	if strings.HasPrefix(s, ".") {
		d.precision, s = twoDigits(s[1:])
	}
	if s == "" {
		return ""
	}
	if d.verb = s[0]; d.verb-'0' <= 9 {
		c.Errorf("invalid format (width or precision too long)")
	}
	return s[1:]
}

func (d *directive) setFlag(flag byte) bool {
	switch flag {
	case '-':
		d.left = true
	case '+':
		d.plus = true
	case ' ':
		d.space = true
	case '#':
		d.alternate = true
	case '0':
		d.zeros = true
	default:
		return false
	}
	return true
}

func twoDigits(s string) (n int, rest string) {
	for i := 0; i < 2 && s != "" && s[0]-'0' <= 9; i++ {
		n, s = n*10+int(s[0]-'0'), s[1:]
	}
	return n, s
}

func (d *directive) format(c lua.Call, arg int, b lua.Builder) {
	switch d.verb {
	case 's':
		s := c.String(arg)
		if d.precision < 0 && len(s) >= 100 {
			b.Add(s)
			return
		}
		if d.precision >= 0 {
			s = s[:min(len(s), d.precision)]
		}
		b.Commit(d.pad(append(b.Room(maxItem), lua.CString(s)...), 0, ' '))
	case 'c':
		var code byte
		if n := number.Int(c.Number(arg)); n == int64(int32(n)) {
			code = byte(n)
		}
		item, _, _ := bytes.Cut(d.pad(append(b.Room(maxItem), code), 0, ' '), []byte{0})
		b.Commit(item)
	case 'd', 'i':
		n := number.Int(c.Number(arg))
		magnitude := uint64(n)
		if n < 0 {
			magnitude = -magnitude
		}
		b.Commit(d.integer(d.sign(b.Room(maxItem), n < 0), magnitude))
	case 'o', 'u', 'x', 'X':
		n := number.Uint(c.Number(arg))
		b.Commit(d.integer(b.Room(maxItem), n))
	case 'e', 'E', 'f', 'g', 'G':
		f := c.Number(arg)
		b.Commit(d.float(d.sign(b.Room(maxItem), math.Signbit(f)), math.Abs(f)))
	case 'q':
		quote(b, c.String(arg))
	default:
		c.Errorf("invalid option '%%%s' to 'format'", lua.CString(string([]byte{d.verb})))
	}
}

func (d *directive) sign(item []byte, negative bool) []byte {
	switch {
	case negative:
		return append(item, '-')
	case d.plus:
		return append(item, '+')
	case d.space:
		return append(item, ' ')
	}
	return item
}

// integer appends digits to an item that holds only a sign, and pads it.
func (d *directive) integer(item []byte, n uint64) []byte {
	base := 10
	switch d.verb {
	case 'o':
		base = 8
	case 'x', 'X':
		if base = 16; d.alternate && n != 0 {
			item = append(item, "0x"...)
		}
	}
	prefix := len(item)
	if n != 0 || d.precision != 0 {
		item = strconv.AppendUint(item, n, base)
	}
	item = insertRun(item, prefix, '0', d.precision-(len(item)-prefix))
	if base == 8 && d.alternate && !bytes.HasPrefix(item, []byte{'0'}) {
		item = insertRun(item, 0, '0', 1)
	}
	return d.padNumber(item, prefix, d.precision < 0)
}

// float appends digits to an item that holds only a sign, and pads it.
func (d *directive) float(item []byte, f float64) []byte {
	prefix, verb, precision := len(item), d.verb|0x20, d.precision
	if precision < 0 {
		precision = 6
	}
	if verb == 'g' {
		precision = max(precision, 1)
	}
	switch {
	case !number.IsFinite(f):
		return d.padNumber(number.Append(item, f), prefix, false)
	case d.alternate:
		item = appendAlternate(item, f, verb, precision)
	default:
		item = strconv.AppendFloat(item, f, verb, precision, 64)
	}
	return d.padNumber(item, prefix, true)
}

// appendAlternate keeps the decimal point and trailing zeros.
func appendAlternate(item []byte, f float64, verb byte, precision int) []byte {
	if verb == 'g' {
		verb, precision = 'e', precision-1
		_, text, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision, 64), "e")
		if exponent, _ := strconv.Atoi(text); exponent >= -4 && exponent <= precision {
			verb, precision = 'f', precision-exponent
		}
	}
	return fmt.Appendf(item, "%#.*"+string(verb), precision, f)
}

func (d *directive) padNumber(item []byte, prefix int, zerosAllowed bool) []byte {
	if d.verb < 'a' {
		copy(item, bytes.ToUpper(item))
	}
	if d.zeros && zerosAllowed {
		return d.pad(item, prefix, '0')
	}
	return d.pad(item, 0, ' ')
}

// pad widens an item, by default with the given byte at the given place.
func (d *directive) pad(item []byte, at int, fill byte) []byte {
	if d.left {
		at, fill = len(item), ' '
	}
	return insertRun(item, at, fill, d.width-len(item))
}

// insertRun inserts count copies of fill, within the capacity of item.
func insertRun(item []byte, at int, fill byte, count int) []byte {
	if count <= 0 {
		return item
	}
	item = item[:len(item)+count]
	copy(item[at+count:], item[at:])
	for i := range count {
		item[at+i] = fill
	}
	return item
}

func quote(b lua.Builder, s string) {
	b.AddByte('"')
	for i := range len(s) {
		switch s[i] {
		case '\r':
			b.Add(`\r`)
		case 0:
			b.Add(`\000`)
		case '"', '\\', '\n':
			b.AddByte('\\')
			fallthrough
		default:
			b.AddByte(s[i])
		}
	}
	b.AddByte('"')
}
