package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/words"
)

var monitorCommand = Command{
	Name: "MONITOR", Summary: "Receive every command that the server runs.",
	Arity: 1, Flags: administrative, Serve: serveMonitor,
}

var (
	errNestedMonitor = errors.New("ERR MONITOR isn't allowed for DENY BLOCKING client")
	errMonitorKeys   = errors.New("ERR Replica can't interact with the keyspace")
)

// monitors are the sessions that have sent MONITOR.
type monitors struct {
	count    atomic.Int32
	mu       sync.Mutex
	sessions []*Session
}

func (m *monitors) any() bool { return m.count.Load() > 0 }

func (m *monitors) change(change func([]*Session) []*Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sessions = change(m.sessions)
	m.count.Store(int32(len(m.sessions)))
}

func serveMonitor(s *Session, _ resp.Args, w *resp.Writer) error {
	if s.nested {
		return errNestedMonitor
	}
	if s.modes&monitoring == 0 {
		s.modes |= monitoring
		s.engine.monitors.change(func(all []*Session) []*Session { return append(all, s) })
		w.OK()
	}
	return nil
}

func (s *Session) stopMonitoring() {
	if s.modes&monitoring != 0 {
		s.modes &^= monitoring
		s.engine.monitors.change(func(all []*Session) []*Session {
			return slices.DeleteFunc(all, func(other *Session) bool { return other == s })
		})
	}
}

// tellMonitors shows a call. Its shards are locked, so calls that touch the
// same key are shown in the order that they ran.
func (s *Session) tellMonitors(c *Command, args resp.Args) {
	if s.scrutinized && s.engine.monitors.any() && !c.Is(Admin) {
		s.engine.monitors.tell(s.monitorLine(c, args))
	}
}

func (m *monitors) tell(line string) {
	frame := Frame{Write: func(w *resp.Writer) { w.Status(line) }}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, monitor := range m.sessions {
		monitor.Post(&frame, 0)
	}
}

func (s *Session) monitorLine(c *Command, args resp.Args) string {
	source := s.peer.Addr
	if s.scripting {
		source = "lua"
	} else if s.peer.Unix {
		source = "unix:" + strings.TrimSuffix(source, ":0")
	}
	now := s.engine.options.Clock().UnixMicro()
	var line strings.Builder
	fmt.Fprintf(&line, "%d.%06d [%d %s]", now/1e6, now%1e6, s.db, source)
	for _, arg := range redact(c, args) {
		line.WriteByte(' ')
		line.WriteString(words.Quote(string(arg)))
	}
	return line.String()
}
