package resp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// parseAll feeds input to a parser step bytes at a time, and returns the
// requests and the error that ended them.
func parseAll(p Parser, input []byte, step int) (requests []string, err error) {
	for at, arrived := 0, 0; ; {
		args, length, err := p.Parse(input[at:arrived], nil)
		switch {
		case err == nil:
			requests, at = append(requests, fmt.Sprintf("%q", args)), at+length
		case !errors.Is(err, ErrIncomplete) || arrived == len(input):
			return requests, err
		default:
			arrived = min(arrived+step, len(input))
		}
	}
}

func TestParse(t *testing.T) {
	long := strings.Repeat("9", MaxLine+1)
	for _, c := range []struct {
		input string
		guest bool
		want  []string
		cause string // Empty for input that is merely incomplete.
	}{
		{input: "*2\r\n$3\r\nGET\r\n$0\r\n\r\n", want: []string{`["GET" ""]`}},
		{input: "*1\r\n$12\r\nline\r\nbreaks\r\n*1\r\n$1", want: []string{`["line\r\nbreaks"]`}},
		{input: "*0\r\n*-1\r\n\r\n", want: []string{"[]", "[]", "[]"}},
		{input: "SET k \"a b\"\nPING\r\n", want: []string{`["SET" "k" "a b"]`, `["PING"]`}},
		{input: "*16777216\r\n$1048576\r\n"},
		{input: "*16777217\r\n", cause: "invalid multibulk length"},
		{input: "*x\r\n", cause: "invalid multibulk length"},
		{input: "*\r\n", cause: "invalid multibulk length"},
		{input: "*1\r\n$1048577\r\n", cause: "invalid bulk length"},
		{input: "*1\r\n$-1\r\n", cause: "invalid bulk length"},
		{input: "*1\r\n$03\r\nabc\r\n", cause: "invalid bulk length"},
		{input: "*1\r\n:1\r\nx\r\n", cause: "expected '$', got ':'"},
		{input: "*1\r\n\r\n", cause: "expected '$', got '\r'"},
		{input: "GET \"k\r\n", cause: "unbalanced quotes in request"},
		{input: long, cause: "too big inline request"},
		{input: "*" + long, cause: "too big mbulk count string"},
		{input: "*1\r\n$" + long, cause: "too big bulk count string"},
		{input: "*11\r\n$1\r\n", guest: true, cause: "unauthenticated multibulk length"},
		{input: "*1\r\n$16385\r\n", guest: true, cause: "unauthenticated bulk length"},
	} {
		wantErr := ErrIncomplete
		if c.cause != "" {
			wantErr = protocolError(c.cause)
		}
		for _, step := range []int{1 + len(c.input)/100, len(c.input)} {
			got, err := parseAll(Parser{MaxBulk: 1 << 20, Guest: c.guest}, []byte(c.input), step)
			if !slices.Equal(got, c.want) || err.Error() != wantErr.Error() {
				t.Errorf("%.40q, %d at a time: got %v, %q; want %v, %q", c.input, step, got, err, c.want, wantErr)
			}
		}
	}
}

// FuzzParse checks that how the bytes are divided into reads makes no difference.
func FuzzParse(f *testing.F) {
	f.Add([]byte("*2\r\n$3\r\nGET\r\n$10\r\n0123456789\r\nPING 'a'\n*1\r\n$100\r\n"), uint8(2))
	f.Fuzz(func(t *testing.T, input []byte, step uint8) {
		p := Parser{MaxBulk: 1 << 20}
		whole, wholeErr := parseAll(p, input, len(input))
		pieces, piecesErr := parseAll(p, input, int(step)+1)
		if !slices.Equal(whole, pieces) || wholeErr.Error() != piecesErr.Error() {
			t.Fatalf("whole: %v, %v\nin pieces: %v, %v", whole, wholeErr, pieces, piecesErr)
		}
	})
}
