// Package glob matches byte strings against the patterns of KEYS, SCAN and
// CONFIG GET.
//
// A star matches any bytes, ? one byte, and [...] one byte of a class; a
// backslash takes the next byte literally. Every pattern is valid, and odd ones
// mean what they do to Redis on x86:
//
//   - A class that is never closed runs to the end of the pattern.
//   - A range may be written backwards, and orders bytes as signed numbers.
//   - The empty string matches only the empty pattern and a lone star.
//   - Nothing matches a pattern in which over 1000 stars have text after them.
//
// The stars cut a pattern into runs of fixed width. The first and last run are
// pinned to the ends of the string, and it is always safe to put each of the
// others at the earliest place it fits. Matching thus never backtracks, and
// costs at worst the product of the two lengths.
package glob

import "bytes"

// maxRuns is how many runs may follow a star.
const maxRuns = 1000

// A Pattern is a compiled glob, safe for concurrent use. The zero value is the
// empty pattern.
type Pattern struct {
	shape  shape
	head   run   // Before the first star.
	middle []run // Between stars.
	tail   run   // After the last star.
}

type shape uint8

const (
	starless shape = iota
	everything
	nothing
	prefix // literal*
	suffix // *literal
	infix  // *literal*
	general
)

// Compile prepares pattern for matching. The result may alias pattern.
func Compile(pattern []byte) Pattern { return compile(pattern, false) }

// MatchFold reports whether s matches pattern, ignoring ASCII case.
func MatchFold(pattern, s string) bool {
	p := compile([]byte(pattern), true)
	return p.Match([]byte(s))
}

func compile(pattern []byte, fold bool) Pattern {
	if string(pattern) == "*" {
		return Pattern{shape: everything}
	}
	var p Pattern
	if p.head, pattern = cutRun(pattern, fold); len(pattern) == 0 {
		return p
	}
	for {
		p.tail, pattern = cutRun(bytes.TrimLeft(pattern, "*"), fold)
		if p.tail.width > 0 && len(p.middle) == maxRuns {
			return Pattern{shape: nothing}
		}
		if len(pattern) == 0 {
			p.shape = p.starredShape()
			return p
		}
		p.middle = append(p.middle, p.tail)
	}
}

func (p *Pattern) starredShape() shape {
	hasHead, hasTail := p.head.width > 0, p.tail.width > 0
	switch {
	case hasHead && p.head.literal && len(p.middle) == 0 && !hasTail:
		return prefix
	case !hasHead && len(p.middle) == 0 && hasTail && p.tail.literal:
		return suffix
	case !hasHead && len(p.middle) == 1 && p.middle[0].literal && !hasTail:
		return infix
	}
	return general
}

// MatchesAll reports whether every string matches, the empty one included.
func (p *Pattern) MatchesAll() bool { return p.shape == everything }

// Literal returns the one string that matches a pattern without wildcards.
func (p *Pattern) Literal() ([]byte, bool) {
	if p.shape != starless || !p.head.literal && p.head.width > 0 {
		return nil, false
	}
	return p.head.text, true
}

// Match reports whether all of s matches.
func (p *Pattern) Match(s []byte) bool {
	switch p.shape {
	case everything:
		return true
	case prefix:
		return bytes.HasPrefix(s, p.head.text)
	case suffix:
		return bytes.HasSuffix(s, p.tail.text)
	case infix:
		return bytes.Contains(s, p.middle[0].text)
	case starless:
		return len(s) == p.head.width && p.head.starts(s)
	case general:
		return p.matchRuns(s)
	}
	return false
}

func (p *Pattern) matchRuns(s []byte) bool {
	end := len(s) - p.tail.width
	if len(s) == 0 || end < p.head.width || !p.head.starts(s) || !p.tail.starts(s[end:]) {
		return false
	}
	s = s[p.head.width:end]
	for i := range p.middle {
		r := &p.middle[i]
		at := r.index(s)
		if at < 0 {
			return false
		}
		s = s[at+r.width:]
	}
	return true
}

// Prefix returns bytes that every match starts with: the pattern's, up to its
// first wildcard.
func (p *Pattern) Prefix() (prefix []byte) {
	if p.head.literal {
		return p.head.text
	}
	for text := p.head.text; len(text) > 0 && text[0] != '?' && text[0] != '['; {
		var c byte
		c, text = cutByte(text)
		prefix = append(prefix, c)
	}
	return prefix
}
