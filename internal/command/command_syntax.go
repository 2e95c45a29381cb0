package command

import (
	"regexp"
	"slices"
	"strings"
)

// An Argument is one part of a command's syntax: an operand, a keyword, a
// sequence or a choice.
type Argument struct {
	// Token is the keyword that starts it, if any.
	Token string
	// Name stands for what the caller supplies. A bare keyword has none.
	Name string
	// Parts follow one another or, if Choice is set, are alternatives.
	Parts              []Argument
	Choice             bool
	Optional, Multiple bool
}

// ParseSyntax parses the notation of [Command.Syntax]. Words in lower case are
// operands, and others are keywords; [ ] enclose what is optional, | separates
// alternatives, and "a b [a b ...]" is one or more of "a b".
//
// A keyword binds the operand after it, so "EX seconds|KEEPTTL" is one choice.
// Outside brackets, "BEFORE|AFTER pivot" is a choice and then an operand.
// < > enclose a part of several words, as in "<FROM x y|HERE>".
func ParseSyntax(syntax string) []Argument {
	p := syntaxParser{words: syntaxWord.FindAllString(syntax, -1)}
	arguments := p.sequence(false)
	if len(p.words) > 0 {
		panic("malformed syntax: " + syntax)
	}
	return arguments
}

var syntaxWord = regexp.MustCompile(`[][|<>]|[^][|<> ]+`)

type syntaxParser struct{ words []string }

func (p *syntaxParser) at(i int) string {
	if i < len(p.words) {
		return p.words[i]
	}
	return ""
}

func (p *syntaxParser) next() string {
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

func (p *syntaxParser) accept(word string) bool { return p.at(0) == word && p.next() == word }

func isOperand(word string) bool { return word != "" && 'a' <= word[0] && word[0] <= 'z' }

func (p *syntaxParser) sequence(bracketed bool) (arguments []Argument) {
	for !slices.Contains([]string{"", "]", ">", "..."}, p.at(0)) {
		if !p.accept("[") {
			arguments = append(arguments, p.choice(bracketed))
			continue
		}
		inner := p.sequence(true)
		multiple := p.accept("...")
		if !p.accept("]") {
			panic("malformed syntax: a bracket is not closed")
		}
		if start := len(arguments) - len(inner); multiple && start >= 0 && slices.EqualFunc(arguments[start:], inner, sameOperand) {
			repeated := joined(slices.Clone(arguments[start:]), false)
			repeated.Multiple = true
			arguments = append(arguments[:start], repeated)
			continue
		}
		optional := joined(inner, false)
		optional.Optional, optional.Multiple = true, optional.Multiple || multiple
		arguments = append(arguments, optional)
	}
	return arguments
}

func sameOperand(a, b Argument) bool { return a.Name != "" && a.Name == b.Name }

func (p *syntaxParser) choice(bracketed bool) Argument {
	alternatives := []Argument{p.term(true)}
	for p.accept("|") {
		alternatives = append(alternatives, p.term(bracketed || alternatives[0].Name != ""))
	}
	return joined(alternatives, true)
}

func (p *syntaxParser) term(bindsOperand bool) Argument {
	word := p.next()
	switch {
	case word == "<":
		return p.group()
	case isOperand(word):
		return Argument{Name: word}
	case !bindsOperand || !isOperand(p.at(0)):
		return Argument{Token: word}
	}
	// "SKIPME yes|no" is a keyword and one operand.
	names := []string{p.next()}
	for p.at(0) == "|" && isOperand(p.at(1)) {
		names = append(names, p.next(), p.next())
	}
	return Argument{Token: word, Name: strings.Join(names, "")}
}

// group parses alternatives that are each a sequence, and the > that ends them.
func (p *syntaxParser) group() Argument {
	var alternatives, terms []Argument
	for {
		terms = append(terms, p.term(true))
		if closed := p.accept(">"); closed || p.accept("|") {
			if alternatives, terms = append(alternatives, joined(terms, false)), nil; closed {
				return joined(alternatives, true)
			}
		}
	}
}

func joined(parts []Argument, choice bool) Argument {
	if len(parts) == 1 {
		return parts[0]
	}
	return Argument{Parts: parts, Choice: choice}
}
