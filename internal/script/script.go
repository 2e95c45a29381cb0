// Package script binds Lua to commands: EVAL, FCALL, and the scripts and
// function libraries that they run.
//
// # One at a time
//
// A script may touch any key, so its command is [command.Roaming] and holds the
// keyspace's turn. So does every command that reads or changes what is loaded.
// The turn is therefore the only lock that the VM, the cache and the catalog
// need. Commands that are not scripts go on meanwhile, on the shards that the
// script has not touched.
//
// The exceptions are a few counts for INFO, and what KILL and FUNCTION STATS must
// see of a script that holds the turn. The [watchdog] keeps that, and only for
// a script that runs long.
package script

import (
	"slices"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/resp"
)

// The limits of a script, besides those of the language.
const (
	maxMemory = 1 << 30
	// maxSource keeps compiling within about the memory that running may take.
	maxSource = 16 << 20
	// maxWrites bounds the bytes of a script's writes, which the journal takes
	// only when it ends.
	maxWrites = 1 << 30
)

// A Host holds and runs the scripts and functions of one server. The zero
// value has none loaded.
type Host struct {
	cache   cache
	catalog catalog
	runner  runner
}

// Commands returns the scripting commands, bound to h.
func (h *Host) Commands() command.Group {
	return command.Group{
		Name: "scripting", Title: "Scripts and functions", Categories: command.AtScripting,
		Commands: slices.Concat(h.evalCommands(), h.functionCommands()),
	}
}

// Report gives the fields of INFO that count what is loaded.
func (h *Host) Report(field func(name string, value any)) {
	field("number_of_cached_scripts", h.cache.count.Load())
	field("number_of_functions", h.catalog.functionCount.Load())
	field("number_of_libraries", h.catalog.libraryCount.Load())
}

// Recreate returns the commands that give an empty host the scripts and
// libraries that were loaded into h. The caller must hold the turn.
func (h *Host) Recreate() (commands []resp.Args) {
	for _, s := range h.cache.loaded() {
		commands = append(commands, resp.Args{[]byte("SCRIPT"), []byte("LOAD"), []byte(s.source)})
	}
	commands = append(commands, h.cache.recreateShared()...)
	for _, source := range h.Libraries() {
		commands = append(commands, resp.Args{[]byte("FUNCTION"), []byte("LOAD"), source})
	}
	return commands
}
