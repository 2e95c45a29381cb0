package script

import (
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/resp"
)

// In a cluster the scripts that EVAL has cached are logged too, so that EVALSHA
// still finds them after a failover.

const cacheCommand = "SCRIPT-CACHE"

// LogCommands returns the commands that only a cluster's log may give.
func (h *Host) LogCommands() []command.Command {
	return []command.Command{{Name: cacheCommand, Arity: 2, Flags: holdsTurn, Serve: h.replayCache}}
}

func (h *Host) replayCache(s *command.Session, args resp.Args, _ *resp.Writer) error {
	found, err := h.cache.obtain(s, args[1])
	if err == nil {
		h.cache.use(found)
		h.cache.noteShared(found)
	}
	return err
}

// share logs a transient script that followers may lack. They evict in the order
// of the log, so one that stays in use is logged again before they would.
func (h *Host) share(s *command.Session, found *script) {
	c := &h.cache
	if found.recency == nil || found.shared && c.shares-found.sharedAt < maxTransient/2 {
		return
	}
	if s.Engine().Paused() || s.AdmitWrite(len(found.source)) != nil {
		return
	}
	s.Tx().NoteChange()
	s.Tx().Record([]byte(cacheCommand), resp.Args{[]byte(found.source)})
	c.noteShared(found)
}

func (c *cache) noteShared(s *script) {
	c.shares++
	s.shared, s.sharedAt = true, c.shares
}

// recreateShared returns the commands that cache the shared transient scripts, oldest first.
func (c *cache) recreateShared() (commands []resp.Args) {
	for e := c.transient.Back(); e != nil; e = e.Prev() {
		if s := e.Value.(*script); s.shared {
			commands = append(commands, resp.Args{[]byte(cacheCommand), []byte(s.source)})
		}
	}
	return commands
}
