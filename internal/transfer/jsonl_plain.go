package transfer

import "github.com/riffledb/riffle/internal/client"

// Most JSON that programs write is plain: strings of ASCII without escapes, whole
// numbers, and arrays and objects of those that are not empty, with at most a
// space before each. Finding its ends takes a third of the time that a decoder
// does. Whatever else there is, valid or not, is left to the decoder.

// plainDepth is how deep plain arrays and objects nest.
const plainDepth = 3

// eachPlain is like [valueParser.each] for as long as raw is plain. It returns the
// number of visits, and the length of the array or object if it came to the end.
func eachPlain(raw []byte, depth int, visit func(name, value []byte) error) (visits, length int, err error) {
	closer := raw[0] + ('}' - '{')
	for rest := raw[1:]; ; rest = rest[1:] {
		var name []byte
		if rest = pastSpace(rest); closer == '}' {
			n := plainString(rest)
			if n == 0 || n == len(rest) || rest[n] != ':' {
				return visits, 0, nil
			}
			name, rest = rest[:n], pastSpace(rest[n+1:])
		}
		n := plainString(rest)
		if n == 0 {
			n = plainOther(rest, depth)
		}
		if n == 0 || n == len(rest) || rest[n] != ',' && rest[n] != closer {
			return visits, 0, nil
		}
		if visits++; visit != nil {
			err = visit(name, rest[:n])
		}
		if rest = rest[n:]; err != nil || rest[0] == closer {
			return visits, len(raw) - len(rest) + 1, err
		}
	}
}

func pastSpace(raw []byte) []byte {
	if len(raw) > 0 && raw[0] == ' ' {
		return raw[1:]
	}
	return raw
}

// plainString returns the length of the plain string that raw starts with, or 0.
func plainString(raw []byte) int {
	if len(raw) == 0 || raw[0] != '"' {
		return 0
	}
	if end := 1 + client.PlainPrefix(raw[1:]); end < len(raw) && raw[end] == '"' {
		return end + 1
	}
	return 0
}

// plainOther is like plainString, for the other kinds of value.
func plainOther(raw []byte, depth int) (n int) {
	switch {
	case len(raw) == 0:
	case raw[0] == '0':
		return 1
	case raw[0] != '{' && raw[0] != '[':
		for n < len(raw) && '0' <= raw[n] && raw[n] <= '9' {
			n++
		}
	case depth < plainDepth:
		_, n, _ = eachPlain(raw, depth+1, nil) // Only a visit can fail.
	}
	return n
}
