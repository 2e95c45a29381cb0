package client

import (
	"errors"
	"strconv"
	"strings"
)

// A Kind is the type of a reply: the byte that starts it in RESP3.
type Kind byte

// The kinds of replies. RESP2's two nulls are both Null, and a bulk error is a Failure.
const (
	Status    Kind = '+'
	Failure   Kind = '-'
	Integer   Kind = ':'
	Bulk      Kind = '$'
	Null      Kind = '_'
	Double    Kind = ','
	Boolean   Kind = '#'
	BigNumber Kind = '('
	Verbatim  Kind = '='
	Array     Kind = '*'
	Map       Kind = '%'
	Set       Kind = '~'
	Push      Kind = '>'
)

// Nests reports whether replies of this kind have items rather than text.
func (k Kind) Nests() bool { return k == Array || k == Map || k == Set || k == Push }

// A Reply is a whole value from a server.
type Reply struct {
	Kind  Kind
	Text  string
	Items []Reply // In a map, keys and values alternate.
}

// Err returns r as an [Error] if it is one, or else nil.
func (r Reply) Err() error {
	if r.Kind != Failure {
		return nil
	}
	return Error(r.Text)
}

// Int returns the number that r spells, or 0.
func (r Reply) Int() int64 {
	n, _ := strconv.ParseInt(r.Text, 10, 64)
	return n
}

// Item returns the item at i, or the zero Reply if there are too few.
func (r Reply) Item(i int) Reply {
	if i >= len(r.Items) {
		return Reply{}
	}
	return r.Items[i]
}

// Field looks name up in a map, or in RESP2's array of names and values. It
// returns the zero Reply if the name is absent.
func (r Reply) Field(name string) Reply {
	for i := 0; i+1 < len(r.Items); i += 2 {
		if r.Items[i].Text == name {
			return r.Items[i+1]
		}
	}
	return Reply{}
}

// An Error is a server's refusal of a command. The connection is still good.
type Error string

func (e Error) Error() string { return string(e) }

// Code returns the first word of the server's refusal, such as "MOVED", or ""
// if err is anything else.
func Code(err error) string {
	refusal, _ := errors.AsType[Error](err)
	code, _, _ := strings.Cut(string(refusal), " ")
	return code
}

// Redirect returns the address in a MOVED or ASK error, and whether it is an ASK.
func Redirect(err error) (addr string, ask bool) {
	refusal, _ := errors.AsType[Error](err)
	words := strings.Fields(string(refusal))
	if len(words) != 3 || words[0] != "MOVED" && words[0] != "ASK" {
		return "", false
	}
	return words[2], words[0] == "ASK"
}
