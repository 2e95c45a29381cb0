package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/client"
)

// A piece is a part of a command's syntax: a keyword, a value, a sequence of
// pieces or a choice among them.
type piece struct {
	keyword, value   string
	sequence, choice syntax
	// A piece that repeats is also optional.
	optional, repeats bool
}

// A syntax is the pieces that are yet to be typed.
type syntax []piece

// parseSyntax reads the arguments in COMMAND DOCS.
func parseSyntax(arguments client.Reply) (s syntax) {
	for _, a := range arguments.Items {
		flag := func(name string) bool {
			return slices.ContainsFunc(a.Field("flags").Items, func(r client.Reply) bool { return r.Text == name })
		}
		var head, body syntax
		if token := oneLine(a.Field("token").Text); token != "" {
			head = syntax{{keyword: token}}
		}
		switch a.Field("type").Text {
		case "pure-token":
		case "oneof":
			body = syntax{{choice: parseSyntax(a.Field("arguments"))}}
		case "block":
			body = parseSyntax(a.Field("arguments"))
		default:
			body = syntax{{value: oneLine(cmp.Or(a.Field("display_text").Text, a.Field("name").Text))}}
		}
		all := slices.Concat(head, body)
		if flag("multiple_token") || flag("multiple") && body == nil {
			body = all
		}
		if flag("multiple") {
			all = append(all, piece{sequence: body, optional: true, repeats: true})
		}
		t := piece{sequence: all}
		if len(all) == 1 && !all[0].optional {
			t = all[0]
		}
		t.optional = flag("optional")
		s = append(s, t)
	}
	return s
}

func oneLine(text string) string { return strings.Join(strings.Fields(client.Printable(text)), " ") }

func (s syntax) String() string { return s.join(" ") }

func (s syntax) join(separator string) string {
	spelled := make([]string, len(s))
	for i, t := range s {
		spelled[i] = t.String()
	}
	return strings.Join(spelled, separator)
}

func (t piece) String() string {
	text := t.keyword + t.value + t.sequence.String() + t.choice.join(" | ")
	switch {
	case t.repeats:
		return "[" + text + " ...]"
	case t.optional:
		return "[" + text + "]"
	case t.choice != nil:
		return "<" + text + ">"
	}
	return text
}

// open returns the pieces that the next word can belong to.
func (s syntax) open() syntax {
	if i := slices.IndexFunc(s, func(t piece) bool { return !t.optional }); i >= 0 {
		return s[:i+1]
	}
	return s
}

// keywords returns those that can come next.
func (s syntax) keywords() (all []string) {
	for _, t := range s.open() {
		if t.keyword != "" {
			all = append(all, t.keyword)
		}
		all = append(all, t.sequence.keywords()...)
		for i := range t.choice {
			all = append(all, t.choice[i:i+1].keywords()...)
		}
	}
	return all
}

// after returns what remains once the words are typed: nothing, if they do not fit.
func (s syntax) after(words []string) syntax {
	for _, word := range words {
		rest, ok := s.take(func(t piece) bool { return t.keyword != "" && strings.EqualFold(t.keyword, word) }, true)
		if !ok {
			rest, _ = s.take(func(t piece) bool { return t.value != "" }, false)
		}
		s = rest
	}
	return s
}

// take removes the first open piece that fits. Options come in any order, so one
// that is a keyword leaves in place those that it has passed.
func (s syntax) take(fits func(piece) bool, isKeyword bool) (syntax, bool) {
	for i, t := range s.open() {
		inside, ok := t.take(fits, isKeyword)
		if !ok {
			continue
		}
		var passed syntax
		if isKeyword && t.optional {
			passed = slices.DeleteFunc(slices.Clone(s[:i]), func(t piece) bool { return syntax{t}.keywords() == nil })
		}
		if t.repeats {
			passed = append(passed, t)
		}
		return slices.Concat(inside, passed, s[i+1:]), true
	}
	return nil, false
}

func (t piece) take(fits func(piece) bool, isKeyword bool) (syntax, bool) {
	for _, option := range t.choice {
		if inside, ok := option.take(fits, isKeyword); ok {
			return inside, true
		}
	}
	if t.sequence != nil {
		return t.sequence.take(fits, isKeyword)
	}
	return nil, fits(t)
}
