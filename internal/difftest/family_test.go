package difftest

import (
	"maps"
	"slices"
	"strings"
)

// A family says how to test some related commands.
type family struct {
	name string
	// keys is the three-letter prefix of the keys that it mostly uses. A family
	// without one uses those of the others.
	keys string
	// templates are commands in the notation of command.ParseSyntax. Operands
	// come from words or commonWords. Repeating a template makes it likelier.
	templates []string
	words     vocabulary
	// rules are the exceptions to "send anything, and compare the bytes", by
	// command name in capitals.
	rules map[string]rule
}

// A rule adapts the test to one command. Its functions must cope with mangled
// arguments. Any of its fields may be left out.
type rule struct {
	// agree compares two replies that are not errors and whose bytes differ.
	agree comparison
	// avoid keeps a call from being sent, if its outcome is open or it is too costly.
	avoid func(args []string) bool
	// neverQueued keeps the command out of MULTI blocks, and onlyQueued in them.
	neverQueued, onlyQueued bool
	// before returns a command that must come first for the outcome to be certain, or nil.
	before func(args []string) []string
	// then returns a command that makes the data equal again after a random change.
	then func(args []string) []string
	// cursorAt is the index of the cursor, if the command is followed to the
	// end of its walk. The pages are then compared as one array.
	cursorAt int
}

var (
	families []*family
	rules    = map[string]rule{}
)

// register adds a family to the test. Its result lets a file call it from a declaration.
func register(f family) bool {
	families = append(families, &f)
	maps.Copy(rules, f.rules)
	return true
}

func ruleFor(args []string) rule { return rules[strings.ToUpper(args[0])] }

// hasWord reports whether any of args is word, in any case.
func hasWord(args []string, word string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(arg, word) })
}
