package glob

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
