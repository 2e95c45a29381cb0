package command

import (
	"runtime/debug"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/resp"
)

var memoryCommand = Command{
	Name: "MEMORY", Summary: "Look at the server's memory.", Arity: -2,
	Subcommands: []Command{
		{
			Name: "PURGE", Summary: "Give unused memory back to the system.",
			Arity: 2, Serve: serveMemoryPurge,
		},
	},
}

func serveMemoryPurge(s *Session, _ resp.Args, w *resp.Writer) error {
	s.tx.Yield()
	debug.FreeOSMemory()
	arena.Purge()
	w.OK()
	return nil
}
