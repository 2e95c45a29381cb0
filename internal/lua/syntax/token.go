package syntax

import "strconv"

// Token is a kind of lexical token. One of a single character is that byte.
type Token int

// The tokens longer than one character.
const (
	And Token = iota + 256
	tokBreak
	tokDo
	tokElse
	tokElseif
	tokEnd
	tokFalse
	tokFor
	tokFunction
	tokIf
	tokIn
	tokLocal
	tokNil
	Not
	Or
	tokRepeat
	tokReturn
	tokThen
	tokTrue
	tokUntil
	tokWhile
	Concat
	tokDots
	Equal
	GreaterEqual
	LessEqual
	NotEqual
	tokNumber
	tokName
	tokString
	tokEOF
)

var tokenNames = [...]string{
	"and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in",
	"local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while",
	"..", "...", "==", ">=", "<=", "~=", "<number>", "<name>", "<string>", "<eof>",
}

var keywords = func() map[string]Token {
	m := make(map[string]Token)
	for t := And; t <= tokWhile; t++ {
		m[t.String()] = t
	}
	return m
}()

func (t Token) String() string {
	switch {
	case t >= And:
		return tokenNames[t-And]
	case t < ' ' || t == 0x7f:
		return "char(" + strconv.Itoa(int(t)) + ")"
	}
	return string([]byte{byte(t)})
}
