package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/glob"
	"github.com/riffledb/riffle/internal/resp"
)

var introspectCommands = []Command{{
	Name: "COMMAND", Summary: "Describe every command.",
	Arity: -1, Flags: Loading | Stale | Undoable, Categories: AtConnection, Serve: serveCommandInfo,
	Subcommands: []Command{
		{
			Name: "COUNT", Summary: "Count the commands.",
			Arity: 2, Flags: Loading | Stale | Undoable, Serve: serveCommandCount,
		},
		{
			Name: "INFO", Syntax: "[command-name [command-name ...]]",
			Summary: "Return the arity, flags, keys and categories of commands.",
			Arity:   -2, Flags: Loading | Stale | Undoable, Serve: serveCommandInfo,
		},
		{
			Name: "DOCS", Syntax: "[command-name [command-name ...]]",
			Summary: "Return the summaries and arguments of commands.",
			Arity:   -2, Flags: Loading | Stale | Undoable, Serve: serveCommandDocs,
		},
		{
			Name: "LIST", Syntax: "[FILTERBY MODULE module-name|ACLCAT category|PATTERN pattern]",
			Summary: "Return the names of commands.",
			Arity:   -2, Flags: Loading | Stale | Undoable, Serve: serveCommandList,
		},
		{
			Name: "GETKEYS", Syntax: "command [arg [arg ...]]",
			Summary: "Return the keys among a command's arguments.",
			Arity:   -3, Flags: Loading | Stale | Undoable, Serve: serveCommandGetKeys,
		},
		{
			Name: "GETKEYSANDFLAGS", Syntax: "command [arg [arg ...]]",
			Summary: "Return the keys among a command's arguments, and what it does to each.",
			Arity:   -3, Flags: Loading | Stale | Undoable, Serve: serveCommandGetKeys,
		},
	},
}}

var (
	errGetKeysCommand   = errors.New("ERR Invalid command specified")
	errGetKeysKeyless   = errors.New("ERR The command has no key arguments")
	errGetKeysArity     = errors.New("ERR Invalid number of arguments specified for command")
	errGetKeysArguments = errors.New("ERR Invalid arguments specified for command")
)

func (c *Command) subcommands() []*Command {
	if c.children == nil {
		return nil
	}
	return c.children.all()
}

// withSubcommands puts each command's subcommands after it, and leaves out nils.
func withSubcommands(commands []*Command) (all []*Command) {
	for _, c := range commands {
		if c != nil {
			all = append(append(all, c), c.subcommands()...)
		}
	}
	return all
}

// lookUp returns the commands with names such as "get" and "config|get", with
// nil for each that is unknown. No names at all stand for every command.
func (t *Table) lookUp(names resp.Args) []*Command {
	if len(names) == 0 {
		return t.names.all()
	}
	commands := make([]*Command, len(names))
	for i, name := range names {
		parent, child, nested := strings.Cut(string(name), "|")
		switch c := t.names.find([]byte(parent)); {
		case !nested:
			commands[i] = c
		case c != nil && c.children != nil:
			commands[i] = c.children.find([]byte(child))
		}
	}
	return commands
}

func serveCommandCount(s *Session, _ resp.Args, w *resp.Writer) error {
	w.Int(len(s.engine.table.names.all()))
	return nil
}

func serveCommandInfo(s *Session, args resp.Args, w *resp.Writer) error {
	writeInfos(w, s.engine.table.lookUp(args[min(2, len(args)):]))
	return nil
}

func serveCommandDocs(s *Session, args resp.Args, w *resp.Writer) error {
	writeDocs(w, slices.DeleteFunc(s.engine.table.lookUp(args[2:]), func(c *Command) bool { return c == nil }))
	return nil
}

func serveCommandList(s *Session, args resp.Args, w *resp.Writer) error {
	wanted, err := parseCommandFilter(args[2:])
	if err != nil {
		return err
	}
	var names []string
	for _, c := range withSubcommands(s.engine.table.names.all()) {
		if wanted(c) {
			names = append(names, c.fullName)
		}
	}
	w.Array(len(names))
	for _, name := range names {
		w.BulkString(name)
	}
	return nil
}

func parseCommandFilter(args resp.Args) (wanted func(*Command) bool, err error) {
	if len(args) == 0 {
		return func(*Command) bool { return true }, nil
	}
	if len(args) != 3 || !is(args[0], "filterby") {
		return nil, errSyntax
	}
	switch operand := string(args[2]); {
	case is(args[1], "module"):
		return func(*Command) bool { return false }, nil // Riffle loads no modules.
	case is(args[1], "aclcat"):
		category := "@" + lowerASCII(operand)
		return func(c *Command) bool { return slices.Contains(c.categoryNames(), category) }, nil
	case is(args[1], "pattern"):
		return func(c *Command) bool { return glob.MatchFold(operand, c.fullName) }, nil
	}
	return nil, errSyntax
}

func serveCommandGetKeys(s *Session, args resp.Args, w *resp.Writer) error {
	call, withFlags := args[2:], is(args[1], "getkeysandflags")
	c, ok := s.engine.table.Resolve(call)
	switch {
	case c == nil:
		return errGetKeysCommand
	case len(c.Keys) == 0:
		return errGetKeysKeyless
	case !ok:
		return errGetKeysArity
	}
	mark, count := w.Len(), 0
	for _, spec := range c.Keys {
		first, end := spec.span(call)
		if first == end && spec.Locate == nil && !c.Is(NoMandatoryKeys) {
			return errGetKeysArguments
		}
		for k := first; k < end; k += spec.Step {
			if count++; withFlags {
				w.Array(2)
				w.Bulk(call[k])
				writeStatusSet(w, c.keyUseIn(call, spec.Use).names())
			} else {
				w.Bulk(call[k])
			}
		}
	}
	if count == 0 && !c.Is(NoMandatoryKeys) {
		return errGetKeysArguments
	}
	insertArray(w, mark, count)
	return nil
}

// keyUseIn narrows a declared use that has VariableFlags to that of one call.
func (c *Command) keyUseIn(call resp.Args, declared KeyUse) KeyUse {
	switch {
	case c.fullName == "set" && !hasStringOption(call[3:], optGet|optComparison):
		return OW | Update
	case c.fullName == "set" && !hasStringOption(call[3:], optGet):
		return RW | Update
	case c.fullName == "bitfield" && !bitFieldWrites(call[2:]):
		return RO | Access
	case c.fullName == "delex" && !hasStringOption(call[2:], optComparison):
		return RM | Delete
	}
	return declared &^ (VariableFlags | Incomplete)
}

func hasStringOption(args resp.Args, options stringOption) bool {
	return slices.ContainsFunc(args, func(arg []byte) bool {
		rule := findStringOption(arg)
		return rule != nil && rule.option&options != 0
	})
}
