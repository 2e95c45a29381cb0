// Package pattern matches Lua 5.1 patterns, by backtracking.
//
// A pattern is not compiled: Lua reports a fault in one only if matching gets
// that far, and most are used once, on a short subject.
package pattern

import (
	"errors"
	"strings"
)

const (
	maxCaptures = 32
	// maxDepth bounds the captures and quantified items that one match passes through.
	maxDepth = 10_000
	// batch is how many steps are reported to the meter at once.
	batch = 512
)

var (
	errTrailingPercent = errors.New("malformed pattern (ends with '%')")
	errOpenSet         = errors.New("malformed pattern (missing ']')")
	errFrontier        = errors.New("missing '[' after '%f' in pattern")
	errBalance         = errors.New("unbalanced pattern")
	errTooManyCaptures = errors.New("too many captures")
	errNoOpenCapture   = errors.New("invalid pattern capture")
	errCaptureIndex    = errors.New("invalid capture index")
	errOpenCapture     = errors.New("unfinished capture")
	errTooComplex      = errors.New("pattern too complex")
)

// Meter is told of the work that matching does, which may be exponential. It
// can stop a match by panicking.
type Meter interface{ Spend(steps int) }

// Matcher searches one subject, shorter than 2 GiB, for one pattern.
type Matcher struct {
	Subject string
	Pattern string // Without the ^ that anchors it.
	Meter   Meter

	// Start and End bound the last match found.
	Start, End int

	captures [maxCaptures]struct{ start, length int32 }
	count    int
	steps    int
	err      error
}

// Lengths of captures that hold no text.
const (
	unfinished = -1
	position   = -2
)

// Results of match that are not the end of one.
const (
	noMatch = -1
	failed  = -2 // With m.err set.
)

// Find looks for the first match at or, unless anchored, after an offset.
func (m *Matcher) Find(from int, anchored bool) (bool, error) {
	literal := m.startsWithLiteral() && !anchored
	for start := from; start <= len(m.Subject); start++ {
		if literal {
			skip := strings.IndexByte(m.Subject[start:], m.Pattern[0])
			if skip < 0 {
				m.spend((len(m.Subject) - start) / 64)
				break
			}
			m.spend(skip / 64)
			start += skip
		}
		m.count = 0
		m.spend(1)
		if end := m.match(start, m.Pattern, 0); end != noMatch {
			m.Start, m.End = start, end
			return end != failed, m.err
		}
		if anchored {
			break
		}
	}
	return false, nil
}

// IsLiteral reports whether a pattern has no special byte before its first NUL.
func IsLiteral(pattern string) bool {
	for i := 0; i < len(pattern) && pattern[i] != 0; i++ {
		switch pattern[i] {
		case '^', '$', '*', '+', '?', '.', '(', '[', '%', '-':
			return false
		}
	}
	return true
}

func (m *Matcher) startsWithLiteral() bool {
	p := m.Pattern
	if p == "" || len(p) > 1 && (p[1] == '*' || p[1] == '?' || p[1] == '-') {
		return false
	}
	return p[0] != '%' && p[0] != '[' && p[0] != '.' && p[0] != '(' && p[0] != ')' && p[0] != '$'
}

// Captures returns how many captures the last match has.
func (m *Matcher) Captures() int { return m.count }

// Capture returns a capture of the last match, counting from zero: its text,
// or else a position, counting from one. Where there is none, the whole match
// serves as the first.
func (m *Matcher) Capture(i int) (text string, at int, err error) {
	if i >= m.count {
		if i > 0 {
			return "", 0, errCaptureIndex
		}
		return m.Subject[m.Start:m.End], 0, nil
	}
	switch c := m.captures[i]; c.length {
	case unfinished:
		return "", 0, errOpenCapture
	case position:
		return "", int(c.start) + 1, nil
	default:
		return m.Subject[c.start:][:c.length], 0, nil
	}
}

func (m *Matcher) fail(err error) int {
	m.err = err
	return failed
}

func (m *Matcher) spend(steps int) {
	if m.steps += steps; m.steps > batch {
		m.Meter.Spend(m.steps)
		m.steps = 0
	}
}

// match returns where a match of pattern that starts at an offset ends.
func (m *Matcher) match(at int, pattern string, depth int) int {
	if depth > maxDepth {
		return m.fail(errTooComplex)
	}
	for pattern != "" && at >= 0 {
		switch c := pattern[0]; {
		case c == '(':
			return m.openCapture(at, pattern[1:], depth+1)
		case c == ')':
			return m.closeCapture(at, pattern[1:], depth+1)
		case c == '$' && len(pattern) == 1:
			if at < len(m.Subject) {
				return noMatch
			}
			return at
		case c == '%' && len(pattern) > 1 && (pattern[1] == 'b' || pattern[1] == 'f' || pattern[1]-'0' <= 9):
			at, pattern = m.matchSpecial(at, pattern[1], pattern[2:])
			continue
		}
		item, err := firstItem(pattern)
		if err != nil {
			return m.fail(err)
		}
		m.spend(len(item))
		if pattern = pattern[len(item):]; pattern != "" {
			switch quantifier, rest := pattern[0], pattern[1:]; quantifier {
			case '?':
				return m.matchGreedy(at, item, at, min(at+1, len(m.Subject)), rest, depth+1)
			case '*':
				return m.matchGreedy(at, item, at, len(m.Subject), rest, depth+1)
			case '+':
				return m.matchGreedy(at, item, at+1, len(m.Subject), rest, depth+1)
			case '-':
				return m.matchLazy(at, item, rest, depth+1)
			}
		}
		if at == len(m.Subject) || !accepts(item, m.Subject[at]) {
			return noMatch
		}
		at++
	}
	return at
}

// matchGreedy tries runs of item that end from most down to least.
func (m *Matcher) matchGreedy(at int, item string, least, most int, rest string, depth int) int {
	for at < most && accepts(item, m.Subject[at]) {
		m.spend(len(item))
		at++
	}
	for ; at >= least; at-- {
		if end := m.match(at, rest, depth); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *Matcher) matchLazy(at int, item, rest string, depth int) int {
	for ; ; at++ {
		if end := m.match(at, rest, depth); end != noMatch {
			return end
		}
		if at == len(m.Subject) || !accepts(item, m.Subject[at]) {
			return noMatch
		}
		m.spend(len(item))
	}
}

func (m *Matcher) openCapture(at int, rest string, depth int) int {
	if m.count == maxCaptures {
		return m.fail(errTooManyCaptures)
	}
	c := &m.captures[m.count]
	c.start, c.length = int32(at), unfinished
	if rest != "" && rest[0] == ')' {
		c.length, rest = position, rest[1:]
	}
	m.count++
	end := m.match(at, rest, depth)
	if end < 0 {
		m.count--
	}
	return end
}

func (m *Matcher) closeCapture(at int, rest string, depth int) int {
	for i := m.count - 1; i >= 0; i-- {
		if c := &m.captures[i]; c.length == unfinished {
			c.length = int32(at) - c.start
			end := m.match(at, rest, depth)
			if end < 0 {
				c.length = unfinished
			}
			return end
		}
	}
	return m.fail(errNoOpenCapture)
}

// matchSpecial matches %b, %f or a back reference, and returns what is left of the pattern.
func (m *Matcher) matchSpecial(at int, kind byte, pattern string) (end int, rest string) {
	m.spend(1)
	switch kind {
	case 'b':
		if len(pattern) < 2 {
			return m.fail(errBalance), ""
		}
		return m.matchBalanced(at, pattern[0], pattern[1]), pattern[2:]
	case 'f':
		if !strings.HasPrefix(pattern, "[") {
			return m.fail(errFrontier), ""
		}
		set, err := firstItem(pattern)
		if err != nil {
			return m.fail(err), ""
		}
		m.spend(len(set))
		if inSet(m.byteAt(at-1), set) || !inSet(m.byteAt(at), set) {
			return noMatch, ""
		}
		return at, pattern[len(set):]
	}
	return m.matchAgain(at, int(kind)-'1'), pattern
}

// byteAt takes the subject to have a NUL on either side.
func (m *Matcher) byteAt(i int) byte {
	if uint(i) < uint(len(m.Subject)) {
		return m.Subject[i]
	}
	return 0
}

func (m *Matcher) matchBalanced(at int, opener, closer byte) int {
	if m.byteAt(at) != opener {
		return noMatch
	}
	for i, open := at+1, 1; i < len(m.Subject); i++ {
		m.spend(1)
		switch m.Subject[i] {
		case closer:
			if open--; open == 0 {
				return i + 1
			}
		case opener:
			open++
		}
	}
	return noMatch
}

func (m *Matcher) matchAgain(at, capture int) int {
	if capture < 0 || capture >= m.count || m.captures[capture].length == unfinished {
		return m.fail(errCaptureIndex)
	}
	text, position, _ := m.Capture(capture)
	m.spend(len(text) / 64)
	if position > 0 || !strings.HasPrefix(m.Subject[at:], text) {
		return noMatch
	}
	return at + len(text)
}
