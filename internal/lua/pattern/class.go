package pattern

// The classes of the C locale, a bit each.
const (
	lower = 1 << iota
	upper
	digit
	hex
	space
	control
	punctuation
	zero
)

var (
	classOfLetter = [256]uint8{
		'a': lower | upper, 'c': control, 'd': digit, 'l': lower, 'p': punctuation,
		's': space, 'u': upper, 'w': lower | upper | digit, 'x': hex, 'z': zero,
	}
	classesOfByte = func() (classes [256]uint8) {
		for class, ranges := range map[uint8]string{
			lower: "az", upper: "AZ", digit: "09", hex: "09afAF", space: "\t\r  ",
			control: "\x00\x1f\x7f\x7f", punctuation: "!/:@[`{~", zero: "\x00\x00",
		} {
			for ; ranges != ""; ranges = ranges[2:] {
				for c := ranges[0]; c <= ranges[1]; c++ {
					classes[c] |= class
				}
			}
		}
		return classes
	}()
)

// inClass reports whether c matches a percent sign followed by letter.
func inClass(c, letter byte) bool {
	class := classOfLetter[letter|0x20]
	if class == 0 {
		return c == letter
	}
	return (classesOfByte[c]&class != 0) == (letter >= 'a')
}

// inSet reports whether c matches a set, given with its brackets.
func inSet(c byte, set string) bool {
	members, negated := set[1:len(set)-1], set[1] == '^'
	if negated {
		members = members[1:]
	}
	for i := 0; i < len(members); i++ {
		switch first := members[i]; {
		case first == '%':
			letter := byte(']')
			if i++; i < len(members) {
				letter = members[i]
			}
			if inClass(c, letter) {
				return !negated
			}
		case i+2 < len(members) && members[i+1] == '-':
			if i += 2; first <= c && c <= members[i] {
				return !negated
			}
		case first == c:
			return !negated
		}
	}
	return negated
}

// accepts reports whether c matches an item: a literal, a dot, a class or a set.
func accepts(item string, c byte) bool {
	switch item[0] {
	case '.':
		return true
	case '%':
		return inClass(c, item[1])
	case '[':
		return inSet(c, item)
	}
	return item[0] == c
}

// firstItem returns the item that starts a pattern.
func firstItem(pattern string) (string, error) {
	switch pattern[0] {
	case '%':
		if len(pattern) == 1 {
			return "", errTrailingPercent
		}
		return pattern[:2], nil
	case '[':
		start := 1
		if len(pattern) > 1 && pattern[1] == '^' {
			start++
		}
		for i := start; i < len(pattern); i++ {
			if pattern[i] == '%' {
				i++
			} else if pattern[i] == ']' && i > start {
				return pattern[:i+1], nil
			}
		}
		return "", errOpenSet
	}
	return pattern[:1], nil
}
