package transfer

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
)

// A valueParser takes apart the JSON of one line. What it returns is valid until reset.
type valueParser struct {
	kept []byte
	// cursors holds one for each depth of nesting, of which depth are in use.
	cursors []*cursor
	depth   int
}

type cursor struct {
	jsontext.Decoder
	source bytes.Buffer
}

var repeatsAllowed = []jsontext.Options{jsontext.AllowDuplicateNames(true)}

func (p *valueParser) reset() { p.kept = p.kept[:0] }

// each calls visit for the items of the array, or the members of the object,
// that raw starts with. It returns what follows that. Names are still JSON.
func (p *valueParser) each(raw []byte, visit func(name, value []byte) error) (rest []byte, err error) {
	visits, length, err := eachPlain(raw, 1, visit)
	if length > 0 {
		return raw[length:], err
	}
	return p.decode(raw, visits, visit)
}

// decode is each for any JSON. It passes over the items that have been visited.
func (p *valueParser) decode(raw []byte, visited int, visit func(name, value []byte) error) (rest []byte, err error) {
	if p.depth == len(p.cursors) {
		p.cursors = append(p.cursors, new(cursor))
	}
	c := p.cursors[p.depth]
	p.depth++
	defer func() { p.depth-- }()
	c.source = *bytes.NewBuffer(raw)
	c.Reset(&c.source, repeatsAllowed...)
	next := func() (value []byte) {
		if err == nil {
			value, err = c.ReadValue()
		}
		end := c.InputOffset() // The decoder's own slice lasts only until its next call.
		return raw[end-int64(len(value)) : end]
	}
	for _, err = c.ReadToken(); err == nil; visited-- {
		var name []byte
		if kind := c.PeekKind(); kind == '}' || kind == ']' {
			_, err = c.ReadToken()
			break
		}
		if raw[0] == '{' {
			name = next()
		}
		if value := next(); err == nil && visited <= 0 {
			err = visit(name, value)
		}
	}
	return raw[c.InputOffset():], err
}

func describe(raw []byte) string {
	if len(raw) > 50 {
		return strings.ToValidUTF8(string(raw[:47]), "") + "..."
	}
	return string(raw)
}

// unquote returns the content of a valid JSON string.
func (p *valueParser) unquote(raw []byte) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	start := len(p.kept)
	p.kept, _ = jsontext.AppendUnquote(p.kept, raw)
	return p.kept[start:]
}

// text returns the bytes that raw stands for. A number or a truth value stands
// for its own spelling.
func (p *valueParser) text(raw []byte) ([]byte, error) {
	switch raw[0] {
	case '"':
		return p.unquote(raw), nil
	case '{':
		if encoded, ok := p.base64(raw); ok {
			start := len(p.kept)
			var err error
			if p.kept, err = base64.RawStdEncoding.AppendDecode(p.kept, bytes.TrimRight(encoded, "=")); err != nil {
				return nil, fmt.Errorf("%s is not base64", describe(encoded))
			}
			return p.kept[start:], nil
		}
	case '[', 'n':
	default:
		return raw, nil
	}
	return nil, fmt.Errorf(`%s is not a string, a number or {"base64":"..."}`, describe(raw))
}

// base64 returns the string in raw, if that is {"base64":"..."}.
func (p *valueParser) base64(raw []byte) (encoded []byte, ok bool) {
	_, err := p.each(raw, func(name, value []byte) error {
		if ok || !bytes.EqualFold(name, []byte(`"base64"`)) || value[0] != '"' {
			return errors.ErrUnsupported
		}
		encoded, ok = p.unquote(value), true
		return nil
	})
	return encoded, ok && err == nil
}

// parseWhole also accepts what programs write that have only floating point.
func parseWhole(digits []byte) (int64, bool) {
	return number.ParseInt(bytes.TrimSuffix(digits, []byte(".0")))
}

func (p *valueParser) integer(raw []byte, least, most int64) (int64, error) {
	digits, err := p.text(raw)
	if n, ok := parseWhole(digits); err == nil && ok && least <= n && n <= most {
		return n, nil
	}
	return 0, fmt.Errorf("%s is not a whole number from %d to %d", describe(raw), least, most)
}

// timeLayouts are accepted besides RFC 3339.
var timeLayouts = []string{"2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z0700"}

// leastMillis is in 1973. As seconds, it is further off than anybody means.
const leastMillis = 1e11

func (p *valueParser) deadline(raw []byte) (object.Deadline, error) {
	if raw[0] == 'n' {
		return object.Never, nil
	}
	spelling, _ := p.text(raw) // What is not text is not a time.
	if millis, ok := parseWhole(spelling); ok {
		if millis < leastMillis {
			return 0, fmt.Errorf("%d is too small for a Unix time in milliseconds", millis)
		}
		return object.Deadline(millis), nil
	}
	var t time.Time
	err := t.UnmarshalText(spelling)
	for i := 0; i < len(timeLayouts) && err != nil; i++ {
		t, err = time.Parse(timeLayouts[i], string(spelling))
	}
	if err == nil {
		return object.Deadline(max(t.UnixMilli(), 1)), nil
	}
	return 0, fmt.Errorf(`%s is neither a time with a zone, such as "2030-12-31T23:59:59Z", nor Unix milliseconds`, describe(raw))
}

// elements appends those of a list, set, sorted set or hash.
func (p *valueParser) elements(batch []element.Element, kind object.Type, raw []byte) ([]element.Element, error) {
	paired := kind != object.List && kind != object.Set
	if raw[0] != '[' && (raw[0] != '{' || !paired) {
		if paired {
			return batch, fmt.Errorf("%s is neither an object nor an array of pairs", describe(raw))
		}
		return batch, fmt.Errorf("%s is not an array", describe(raw))
	}
	_, err := p.each(raw, func(name, value []byte) (err error) {
		batch = append(batch, element.Element{})
		switch e := &batch[len(batch)-1]; {
		case !paired:
			e.Name, err = p.text(value)
			return err
		case raw[0] == '{':
			return p.pair(e, kind, name, value)
		default:
			return p.tuple(e, kind, value)
		}
	})
	return batch, err
}

func (p *valueParser) pair(e *element.Element, kind object.Type, name, value []byte) (err error) {
	var badName error
	e.Name, badName = p.text(name)
	if e.Value, err = p.text(value); err != nil || kind != object.ZSet {
		return cmp.Or(badName, err)
	}
	score, ok := number.ParseFloat(e.Value)
	if !ok || math.IsNaN(score) {
		return fmt.Errorf("the score %s is not a number", describe(value))
	}
	*e = element.Scored(e.Name, score)
	return badName
}

// tuple parses [name, value], or for a hash [field, value, deadline].
func (p *valueParser) tuple(e *element.Element, kind object.Type, raw []byte) (err error) {
	items := make([][]byte, 0, 3)
	if raw[0] == '[' {
		_, err = p.each(raw, func(_, item []byte) error {
			items = append(items, item)
			return nil
		})
	}
	if dated := len(items) == 3 && kind == object.Hash; err != nil || len(items) != 2 && !dated {
		return fmt.Errorf("%s is not a pair", describe(raw))
	}
	if err = p.pair(e, kind, items[0], items[1]); err == nil && len(items) == 3 {
		e.Deadline, err = p.deadline(items[2])
	}
	return err
}

// seconds parses a time to live.
func (p *valueParser) seconds(raw []byte) (millis int64, err error) {
	spelling, _ := p.text(raw) // What is not text is not a number.
	seconds, err := strconv.ParseFloat(string(spelling), 64)
	if err != nil || !(seconds > 0 && seconds < 1e15) {
		return 0, fmt.Errorf("%s is not a positive number of seconds", describe(raw))
	}
	return int64(math.Ceil(seconds * 1000)), nil
}
