package console

import (
	"errors"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/client"
)

// These bound what is passed on of the replies to one request. The rest is
// counted, so that a page can say how much it lacks.
const (
	maxText  = 256 << 10
	maxBytes = 2 << 20
	maxItems = 10_000
	maxDepth = 32
	// minText is how much of each string is kept once maxBytes is spent.
	minText = 256
)

// octets are any bytes. In JSON they are a string with one character, from
// U+0000 to U+00FF, for each.
type octets string

func (o octets) MarshalText() ([]byte, error) {
	text := make([]byte, 0, len(o))
	for i := range len(o) {
		text = utf8.AppendRune(text, rune(o[i]))
	}
	return text, nil
}

func (o *octets) UnmarshalText(text []byte) error {
	bytes := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r > 0xff {
			return errors.New("a string of bytes has a character above U+00FF")
		}
		bytes = append(bytes, byte(r))
	}
	*o = octets(bytes)
	return nil
}

// A reply is as much of the server's as a page is given.
type reply struct {
	Kind  string  `json:"kind"` // RESP3's type byte.
	Text  octets  `json:"text"`
	Items []reply `json:"items,omitempty"`
	// Omitted counts the bytes or items that were left off the end.
	Omitted int `json:"omitted,omitempty"`
}

// An allowance is what may still be kept.
type allowance struct{ bytes, items int }

func newAllowance() *allowance { return &allowance{maxBytes, maxItems} }

func (a *allowance) read(in *client.Reader, depth int) (reply, error) {
	t, err := in.Token()
	if err != nil {
		return reply{}, err
	}
	kept := min(len(t.Text), max(a.bytes, minText))
	a.bytes, a.items = a.bytes-kept, a.items-1
	r := reply{Kind: string(rune(t.Kind)), Text: octets(t.Text[:kept]), Omitted: t.Omitted + len(t.Text) - kept}
	for i := range t.Len {
		betweenEntries := t.Kind != client.Map || i%2 == 0
		if depth == maxDepth || a.items <= 0 && betweenEntries {
			r.Omitted = t.Len - i
			return r, skip(in, r.Omitted)
		}
		item, err := a.read(in, depth+1)
		if err != nil {
			return reply{}, err
		}
		r.Items = append(r.Items, item)
	}
	return r, nil
}

func skip(in *client.Reader, replies int) error {
	for ; replies > 0; replies-- {
		t, err := in.Token()
		if err != nil {
			return err
		}
		replies += t.Len
	}
	return nil
}
