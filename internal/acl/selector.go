package acl

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/glob"
)

// Access is what a command needs of a key, or a pattern grants. A command that
// needs neither reading nor writing, such as EXISTS, is content with either.
type Access uint8

// The kinds of access.
const (
	Read Access = 1 << iota
	Write
)

// A Selector is one set of permissions. A command may run if a single selector
// allows it together with all its keys and channels.
type Selector struct {
	commands commandSet
	// firstArgs let a command that is otherwise denied run with these.
	firstArgs map[CommandID][]string
	// commandRules is how commands came about: +@all or -@all, and what followed.
	commandRules   []string
	keys, channels patterns
}

// patterns is a list of globs, in the order given.
type patterns struct {
	all   bool
	list  []pattern
	index map[string]int // Into list, by text.
}

type pattern struct {
	text   string
	glob   glob.Pattern
	access Access
}

func (ps *patterns) add(text string, access Access) {
	if i, ok := ps.index[text]; ok {
		ps.list[i].access |= access
		return
	}
	if ps.index == nil {
		ps.index = map[string]int{}
	}
	ps.index[text] = len(ps.list)
	ps.list = append(ps.list, pattern{text, glob.Compile([]byte(text)), access})
}

func (ps *patterns) match(name []byte, need Access) bool {
	for i := range ps.list {
		if p := &ps.list[i]; p.access&need == need && p.glob.Match(name) {
			return true
		}
	}
	return ps.all
}

func (ps *patterns) clone() patterns {
	return patterns{ps.all, slices.Clone(ps.list), maps.Clone(ps.index)}
}

func (s *Selector) clone() Selector {
	return Selector{
		slices.Clone(s.commands), maps.Clone(s.firstArgs), slices.Clone(s.commandRules), s.keys.clone(), s.channels.clone(),
	}
}

// AllowsCommand reports whether the command may run, keys and channels aside.
// args include its name.
func (s *Selector) AllowsCommand(id CommandID, args [][]byte) bool {
	return s.commands.has(id) || len(args) > 1 && s.allowsFirstArg(id, args[1])
}

func (s *Selector) allowsFirstArg(id CommandID, arg []byte) bool {
	return slices.ContainsFunc(s.firstArgs[id], func(allowed string) bool {
		return len(arg) == len(allowed) && lower(string(arg)) == allowed
	})
}

// AllowsKey reports whether a pattern grants all of the access that is needed.
func (s *Selector) AllowsKey(key []byte, need Access) bool { return s.keys.match(key, need) }

// AllowsPrefix reports whether one pattern plainly grants access to every key
// that starts with prefix.
func (s *Selector) AllowsPrefix(prefix []byte, need Access) bool {
	return s.keys.all || slices.ContainsFunc(s.keys.list, func(p pattern) bool {
		literal := p.glob.Prefix()
		return p.access&need == need && p.text == string(literal)+"*" && bytes.HasPrefix(prefix, literal)
	})
}

// AllowsChannel reports whether a channel may be used. If name is a pattern to
// subscribe to, the selector must have that very pattern.
func (s *Selector) AllowsChannel(name []byte, isPattern bool) bool {
	if isPattern {
		_, listed := s.channels.index[string(name)]
		return listed || s.channels.all
	}
	return s.channels.match(name, 0)
}

// CommandRules returns rules that yield the selector's commands.
func (s *Selector) CommandRules() []string { return s.commandRules }

// KeyRules returns rules that yield the selector's key patterns.
func (s *Selector) KeyRules() (rules []string) {
	if s.keys.all {
		return []string{"~*"}
	}
	for i, p := range s.keys.list {
		sign := [...]string{Read: "%R~", Write: "%W~", Read | Write: "~"}[p.access]
		if sign+p.text == "~*" && i < len(s.keys.list)-1 {
			sign = "%RW~" // No pattern may follow ~*.
		}
		rules = append(rules, sign+p.text)
	}
	return rules
}

// ChannelRules returns rules that yield the selector's channel patterns.
func (s *Selector) ChannelRules() (rules []string) {
	if s.channels.all {
		return []string{"&*"}
	}
	for _, p := range s.channels.list {
		rules = append(rules, "&"+p.text)
	}
	return rules
}

// rules yield the same selector whatever acl-pubsub-default is.
func (s *Selector) rules() []string {
	rules := s.KeyRules()
	if !s.channels.all {
		rules = append(rules, "resetchannels")
	}
	return slices.Concat(rules, s.ChannelRules(), s.commandRules)
}

// lower changes only ASCII letters, and leaves bytes that are not UTF-8 alone.
func lower(s string) string {
	text := []byte(s)
	for i, b := range text {
		if 'A' <= b && b <= 'Z' {
			text[i] += 'a' - 'A'
		}
	}
	return string(text)
}

const blanks = " \t\n\v\f\r"

// isWord reports whether s would stay in one piece in a file.
func isWord(s string) bool { return !strings.ContainsAny(s, blanks+"\x00") }
