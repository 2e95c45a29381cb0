package resp

import "errors"

// The replies to arguments that a command cannot make out.
var (
	ErrSyntax     = errors.New("ERR syntax error")
	ErrNotInteger = errors.New("ERR value is not an integer or out of range")
)

// Is reports whether arg is word, in any case of ASCII. word must be in lower case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if b-'A' < 26 {
			b += 'a' - 'A'
		}
		if b != word[i] {
			return false
		}
	}
	return true
}
