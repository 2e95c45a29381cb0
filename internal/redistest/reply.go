package redistest

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	lineKinds  = "+-:,(#_"  // Types whose first line is all there is.
	sizedKinds = "$=!*~>%|" // Types whose first line gives a length.
)

// A Reply is one RESP2 or RESP3 value.
type Reply struct {
	Kind  byte    // The type byte, such as '+', '$' or '%'.
	Text  string  // A scalar's content.
	Items []Reply // An aggregate's elements; in a map, keys and values alternate.
	Raw   string  // The bytes received.
}

// IsNil reports whether r is a null of either protocol.
func (r Reply) IsNil() bool {
	return r.Kind == '_' || r.Raw == "$-1\r\n" || r.Raw == "*-1\r\n"
}

// IsError reports whether r is an error.
func (r Reply) IsError() bool {
	return r.Kind == '-' || r.Kind == '!'
}

// Strings returns the text of each item.
func (r Reply) Strings() []string {
	return mapItems(r.Items, func(item Reply) string { return item.Text })
}

// String renders r on one line, for transcripts.
func (r Reply) String() string {
	if r.IsNil() {
		if r.Kind == '*' {
			return "(nil array)"
		}
		return "(nil)"
	}
	items := mapItems(r.Items, Reply.String)
	switch r.Kind {
	case '$':
		return strconv.Quote(r.Text)
	case '=':
		return "(verbatim) " + strconv.Quote(r.Text)
	case '!':
		return "(error) " + strconv.Quote(r.Text)
	case '-':
		return "(error) " + r.Text
	case ':':
		return "(integer) " + r.Text
	case ',':
		return "(double) " + r.Text
	case '(':
		return "(big number) " + r.Text
	case '#':
		return "(" + strconv.FormatBool(r.Text == "t") + ")"
	case '*':
		return "[" + strings.Join(items, ", ") + "]"
	case '~', '>':
		return string(r.Kind) + "[" + strings.Join(items, ", ") + "]"
	case '%':
		return "{" + joinPairs(items) + "}"
	case '|':
		last := len(items) - 1
		return "|{" + joinPairs(items[:last]) + "} " + items[last]
	}
	return r.Text
}

func mapItems(items []Reply, f func(Reply) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = f(item)
	}
	return texts
}

func joinPairs(items []string) string {
	var pairs []string
	for i := 0; i < len(items); i += 2 {
		pairs = append(pairs, items[i]+": "+items[i+1])
	}
	return strings.Join(pairs, ", ")
}

// ReadReply reads one reply. An attribute ('|') comes with the value that it
// describes as its last item.
func ReadReply(in *bufio.Reader) (Reply, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	header, ok := strings.CutSuffix(line[1:], "\r\n")
	if !ok || !strings.ContainsRune(lineKinds+sizedKinds, rune(line[0])) {
		return Reply{}, fmt.Errorf("malformed reply line %.80q", line)
	}
	r := Reply{Kind: line[0], Raw: line}
	if r.IsNil() {
		return r, nil
	}
	if strings.ContainsRune(lineKinds, rune(r.Kind)) {
		r.Text = header
		return r, nil
	}
	n, err := strconv.Atoi(header)
	if err != nil || n < 0 {
		return Reply{}, fmt.Errorf("malformed length in %.80q", line)
	}
	switch r.Kind {
	case '$', '=', '!':
		err = r.readText(in, n)
	case '%':
		err = r.readItems(in, 2*n)
	case '|':
		err = r.readItems(in, 2*n+1)
	default:
		err = r.readItems(in, n)
	}
	return r, err
}

func (r *Reply) readText(in *bufio.Reader, length int) error {
	body := make([]byte, length+2)
	if _, err := io.ReadFull(in, body); err != nil {
		return err
	}
	var ok bool
	if r.Text, ok = strings.CutSuffix(string(body), "\r\n"); !ok {
		return fmt.Errorf("string %.80q does not end after %d bytes", body, length)
	}
	r.Raw += string(body)
	return nil
}

func (r *Reply) readItems(in *bufio.Reader, count int) error {
	for range count {
		item, err := ReadReply(in)
		if err != nil {
			return fmt.Errorf("item %d of %q: %w", len(r.Items), r.Raw, err)
		}
		r.Items = append(r.Items, item)
	}
	r.Raw += strings.Join(mapItems(r.Items, func(item Reply) string { return item.Raw }), "")
	return nil
}
