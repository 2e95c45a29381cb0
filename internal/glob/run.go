package glob

import "bytes"

// A run is a stretch of pattern without a star.
type run struct {
	text    []byte
	width   int  // The length of the strings it matches.
	literal bool // text is the very bytes to match, with escapes removed.
	fold    bool
}

// cutRun splits pattern before its first star.
func cutRun(pattern []byte, fold bool) (r run, rest []byte) {
	r = run{literal: !fold, fold: fold}
	for rest = pattern; len(rest) > 0 && rest[0] != '*'; r.width++ {
		if rest[0] == '?' || rest[0] == '[' {
			r.literal = false
		}
		_, rest = step(rest, 0, false)
	}
	r.text = pattern[:len(pattern)-len(rest)]
	if r.literal && r.width < len(r.text) {
		r.text = unescape(r.text, r.width)
	}
	return r, rest
}

func unescape(text []byte, width int) []byte {
	out := make([]byte, width)
	for i := range out {
		out[i], text = cutByte(text)
	}
	return out
}

// cutByte takes one byte, escaped or not, off the front of text. A final
// backslash stands for itself.
func cutByte(text []byte) (c byte, rest []byte) {
	if text[0] == '\\' && len(text) > 1 {
		return text[1], text[2:]
	}
	return text[0], text[1:]
}

// starts reports whether s, which is at least as wide, begins with a match.
func (r *run) starts(s []byte) bool {
	s = s[:r.width]
	if r.literal {
		return bytes.Equal(s, r.text)
	}
	text, ok := r.text, true
	for i := 0; ok && i < len(s); i++ {
		ok, text = step(text, s[i], r.fold)
	}
	return ok
}

// index returns where in s the first match is, or -1.
func (r *run) index(s []byte) int {
	if r.literal {
		return bytes.Index(s, r.text)
	}
	for i := range len(s) - r.width + 1 {
		if r.starts(s[i:]) {
			return i
		}
	}
	return -1
}

// step matches c against the first element of text.
func step(text []byte, c byte, fold bool) (ok bool, rest []byte) {
	switch text[0] {
	case '?':
		return true, text[1:]
	case '[':
		return stepClass(text[1:], c, fold)
	}
	want, rest := cutByte(text)
	return rank(want, fold) == rank(c, fold), rest
}

// stepClass matches c against a class, given what follows its opening bracket.
func stepClass(class []byte, c byte, fold bool) (ok bool, rest []byte) {
	class, negated := bytes.CutPrefix(class, []byte("^"))
	folded := rank(c, fold)
	for len(class) > 0 && class[0] != ']' {
		switch {
		case class[0] == '\\': // Keeps its case, and starts no range.
			var member byte
			member, class = cutByte(class)
			ok = ok || member == c
		case len(class) > 2 && class[1] == '-': // Even ']' can end a range.
			a, b := int8(class[0]), int8(class[2])
			ok = ok || rank(byte(min(a, b)), fold) <= folded && folded <= rank(byte(max(a, b)), fold)
			class = class[3:]
		default:
			ok = ok || rank(class[0], fold) == folded
			class = class[1:]
		}
	}
	return ok != negated, bytes.TrimPrefix(class, []byte("]"))
}

// rank returns the number by which c is compared.
func rank(c byte, fold bool) int8 {
	if fold && 'A' <= c && c <= 'Z' {
		c += 'a' - 'A'
	}
	return int8(c)
}
