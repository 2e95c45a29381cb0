package command

import (
	"errors"
	"strings"

	"github.com/riffledb/riffle/internal/resp"
)

// These are the answers of a server that has no modules.
var moduleCommands = []Command{
	{
		Name: "MODULE", Summary: "Say that there are no modules.", Arity: -2,
		Subcommands: []Command{
			{Name: "LIST", Summary: "Return an empty list.", Arity: 2, Flags: Admin | NoScript | Undoable, Serve: serveModuleList},
			refusedCommand("MODULE", "LOAD path [arg [arg ...]]", Admin|NoScript, errNoModules),
			refusedCommand("MODULE", "LOADEX path [arg [arg ...]]", Admin|NoScript, errNoModules),
			refusedCommand("MODULE", "UNLOAD name", Admin|NoScript, errNoModules),
		},
	},
}

var errNoModules = errors.New("ERR Riffle cannot load modules")

// refusedCommand declares a command that always fails. parent is "" unless it is a subcommand.
func refusedCommand(parent, usage string, flags Flags, cause error) Command {
	name, syntax, _ := strings.Cut(usage, " ")
	required, _, optional := strings.Cut(usage, "[")
	arity := len(strings.Fields(parent + " " + required))
	if optional {
		arity = -arity
	}
	return Command{
		Name: name, Syntax: syntax, Summary: "Fail: " + strings.TrimPrefix(cause.Error(), "ERR ") + ".", Arity: arity, Flags: flags,
		Serve: func(*Session, resp.Args, *resp.Writer) error { return cause },
	}
}

func serveModuleList(_ *Session, _ resp.Args, w *resp.Writer) error {
	w.Array(0)
	return nil
}
