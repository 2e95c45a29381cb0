package command

import "bytes"

// An answer is the unread part of the answer to an errand. Once something is
// found to be malformed it is nil, and every read returns nothing.
type answer []byte

// head reads the first line of a reply, and returns its type and its number.
func (a *answer) head() (kind byte, n int) {
	b := *a
	end := bytes.IndexByte(b, '\n')
	if end < 2 {
		*a = nil
		return 0, 0
	}
	for _, digit := range b[1 : end-1] {
		if digit-'0' > 9 {
			n = -1
			break
		}
		n = n*10 + int(digit-'0')
	}
	*a = b[end+1:]
	return b[0], n
}

// number reads an integer, or the length of an array.
func (a *answer) number() int {
	_, n := a.head()
	return n
}

// bulk reads a string, which is nil for a null.
func (a *answer) bulk() []byte {
	if kind, size := a.head(); kind == '$' && size >= 0 {
		return a.take(size)
	}
	return nil
}

func (a *answer) take(size int) []byte {
	b := *a
	if size > len(b)-2 {
		*a = nil
		return nil
	}
	*a = b[size+2:]
	return b[:size]
}

// raw reads one whole reply, and returns it as it was encoded.
func (a *answer) raw() []byte {
	start := *a
	for left := 1; left > 0 && *a != nil; left-- {
		switch kind, n := a.head(); {
		case n < 0:
		case kind == '$':
			a.take(n)
		case kind == '*':
			left += n
		case kind == '%':
			left += 2 * n
		}
	}
	return start[:len(start)-len(*a)]
}
