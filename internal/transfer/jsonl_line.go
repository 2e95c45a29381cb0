package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
)

// A property is a name in a line's object.
type property int

const (
	keyProperty property = iota
	typeProperty
	valueProperty
	dbProperty
	expiresProperty
	ttlProperty
	partProperty
	moreProperty
	streamProperty
	propertyCount
)

var propertyNames = [propertyCount]string{"key", "type", "value", "db", "expires", "ttl", "part", "more", "stream"}

// A line is the JSON of each property: nil for one that is absent or null.
type line [propertyCount][]byte

func (l *line) set(name, value []byte) error {
	i := slices.Index(propertyNames[:], string(name))
	if i < 0 {
		i = slices.Index(propertyNames[:], strings.ToLower(string(name)))
	}
	switch {
	case i < 0:
		return fmt.Errorf("%.50q is not one of %s", name, strings.Join(propertyNames[:], ", "))
	case l[i] != nil:
		return fmt.Errorf("%q is given twice", name)
	case value[0] != 'n':
		l[i] = value
	}
	return nil
}

// split finds the properties in text, which is not empty and has no blanks around it.
func (p *valueParser) split(l *line, text []byte) error {
	*l = line{}
	if text[0] != '{' {
		return fmt.Errorf("%s is not a JSON object", describe(text))
	}
	rest, err := p.each(text, func(name, value []byte) error { return l.set(p.unquote(name), value) })
	syntax, bad := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the line ends before its object does")
	case bad && !utf8.Valid(text):
		return errors.New(`the text is not UTF-8: save the file as UTF-8, and write binary data as {"base64":"..."}`)
	case bad:
		return fmt.Errorf("column %d: %w", utf8.RuneCount(text[:min(int(syntax.ByteOffset), len(text))])+1, syntax.Err)
	case err != nil || len(rest) == 0:
		return err
	case rest[0] == '\r':
		return errors.New("the lines end in CR alone: save the file with LF or CRLF")
	}
	return fmt.Errorf("%q follows the object, which must be alone on its line", describe(bytes.TrimSpace(rest)))
}

func (p property) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", propertyNames[p], err)
}

// A heading is what a line says besides its elements.
type heading struct {
	rdb.Item
	part int64
	more bool
}

// heading interprets a line. A time to live counts from now.
func (p *valueParser) heading(h *heading, l *line, now func() object.Deadline) (err error) {
	*h = heading{Item: rdb.Item{Offset: h.Offset}, part: 1}
	if l[valueProperty] == nil {
		return errors.New(`"value" is missing`)
	}
	if err := p.kind(h, l); err != nil {
		return typeProperty.blame(err)
	}
	if l[keyProperty] == nil && h.Kind == rdb.Key {
		return errors.New(`"key" is missing`)
	}
	for i, raw := range l {
		if raw == nil {
			continue
		}
		if err := p.apply(h, property(i), raw, now); err != nil {
			return property(i).blame(err)
		}
	}
	return nil
}

func (p *valueParser) apply(h *heading, which property, raw []byte, now func() object.Deadline) (err error) {
	var n int64
	switch whole := h.Kind == rdb.Library || h.Type == object.String; {
	case which == typeProperty:
	case which == valueProperty:
		if whole {
			h.Text, err = p.text(raw)
		}
	case h.Kind == rdb.Library:
		return errors.New("a function library has none")
	case which == keyProperty:
		h.Key, err = p.text(raw)
	case which == dbProperty:
		n, err = p.integer(raw, 0, math.MaxInt32)
		h.DB = int(n)
	case which == expiresProperty:
		h.Deadline, err = p.deadline(raw)
	case which == ttlProperty:
		if h.Deadline != object.Never {
			return errors.New(`there is also "expires"`)
		}
		n, err = p.seconds(raw)
		h.Deadline = now() + object.Deadline(n)
	case whole, which == streamProperty && h.Type != object.Stream:
		return fmt.Errorf("a %v has none", h.Type)
	case which == partProperty:
		h.part, err = p.integer(raw, 1, math.MaxInt64)
	case which == moreProperty:
		if h.more = raw[0] == 't'; !h.more && raw[0] != 'f' {
			return fmt.Errorf("%s is neither true nor false", describe(raw))
		}
	case h.more:
		return errors.New("it belongs on the stream's last line")
	}
	return err
}

// kind settles what the line holds: what it says, or what its value looks like.
func (p *valueParser) kind(h *heading, l *line) error {
	if l[typeProperty] == nil {
		switch value := l[valueProperty]; value[0] {
		case '[':
			h.Type = object.List
		case '{':
			if _, binary := p.base64(value); binary {
				return errors.New(`it must say whether this is a binary "string" or a "hash"`)
			}
			h.Type = object.Hash
		default:
			h.Type = object.String
		}
		return nil
	}
	name, _ := p.text(l[typeProperty]) // What is not text names no type.
	for h.Type = object.String; h.Type <= object.Stream; h.Type++ {
		if string(name) == h.Type.String() || bytes.EqualFold(name, []byte(h.Type.String())) {
			return nil
		}
	}
	if h.Kind, h.Type = rdb.Library, object.None; !bytes.EqualFold(name, []byte(functionType)) {
		return fmt.Errorf("%s is not one of string, list, set, zset, hash, stream, %s", describe(l[typeProperty]), functionType)
	}
	return nil
}
