package command

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
)

const aboutClient = NoScript | Loading | Stale

var clientCommands = []Command{{
	Name: "CLIENT", Summary: "Inspect and manage connections.", Arity: -2,
	Subcommands: []Command{
		{
			Name: "ID", Summary: "Return the connection's id.",
			Arity: 2, Flags: aboutClient | Undoable, Serve: serveClientID,
		},
		{
			Name: "GETNAME", Summary: "Return the connection's name.",
			Arity: 2, Flags: aboutClient | Undoable, Serve: serveClientGetName,
		},
		{
			Name: "SETNAME", Syntax: "name", Summary: "Name the connection.",
			Arity: 3, Flags: aboutClient, Serve: serveClientSetName,
		},
		{
			Name: "SETINFO", Syntax: "LIB-NAME libname|LIB-VER libver", Summary: "Say which library the client uses.",
			Arity: 4, Flags: aboutClient, Serve: serveClientSetInfo,
		},
		{
			Name: "INFO", Summary: "Describe the connection.",
			Arity: 2, Flags: aboutClient | Undoable, Serve: serveClientInfo,
		},
		{
			Name: "LIST", Syntax: "[TYPE type] [ID id [id ...]]", Summary: "Describe the connections.",
			Arity: -2, Flags: Admin | aboutClient | Undoable, Serve: serveClientList,
		},
		{
			Name: "KILL", Syntax: "[address] [ID id] [TYPE type] [USER username] [ADDR address] [LADDR address] [SKIPME yes|no] [MAXAGE seconds]",
			Summary: "Close the connections that pass every filter.",
			Arity:   -3, Flags: Admin | aboutClient, Serve: serveClientKill,
		},
		{
			Name: "PAUSE", Syntax: "milliseconds [WRITE|ALL]", Summary: "Hold back all commands, or those that may write, for a time.",
			Arity: -3, Flags: Admin | aboutClient | Roaming, Serve: serveClientPause,
		},
		{
			Name: "UNPAUSE", Summary: "End a pause of writes.",
			Arity: 2, Flags: Admin | aboutClient, Serve: serveClientUnpause,
		},
		{
			Name: "REPLY", Syntax: "ON|OFF|SKIP", Summary: "Send replies, drop them, or drop the next.",
			Arity: 3, Flags: aboutClient, Serve: serveClientReply,
		},
		{
			Name: "NO-EVICT", Syntax: "ON|OFF", Summary: "Exempt the connection from maxmemory-clients.",
			Arity: 3, Flags: Admin | aboutClient, Serve: switchMode(noEvict),
		},
		{
			Name: "NO-TOUCH", Syntax: "ON|OFF", Summary: "Keep the connection's commands, but for TOUCH, from counting as uses of keys.",
			Arity: 3, Flags: aboutClient, Serve: switchMode(noTouch),
		},
		clientUnblockCommand,
		clientTrackingCommand, clientCachingCommand, clientGetRedirCommand, clientTrackingInfoCommand,
	},
}}

var (
	errClientName   = errors.New("ERR Client names cannot contain spaces, newlines or special characters.")
	errClientID     = errors.New("ERR Invalid client ID")
	errKillID       = errors.New("ERR client-id should be greater than 0")
	errKillAge      = errors.New("ERR maxage is not an integer or out of range")
	errKillAgeRange = errors.New("ERR maxage should be greater than 0")
	errNoSuchClient = errors.New("ERR No such client")
)

// isLabel reports whether text can stand in a line of CLIENT LIST.
func isLabel(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < '!' || b > '~' })
}

// relabel returns labels that the session may change.
func (s *Session) relabel() *labels {
	fresh := *s.labels
	s.labels = &fresh
	return s.labels
}

func serveClientID(s *Session, _ resp.Args, w *resp.Writer) error {
	w.Int64(s.id)
	return nil
}

func serveClientGetName(s *Session, _ resp.Args, w *resp.Writer) error {
	w.BulkOrNull([]byte(s.name), s.name != "")
	return nil
}

func serveClientSetName(s *Session, args resp.Args, w *resp.Writer) error {
	if !isLabel(args[2]) {
		return errClientName
	}
	s.relabel().name = string(args[2])
	w.OK()
	return nil
}

func serveClientSetInfo(s *Session, args resp.Args, w *resp.Writer) error {
	attribute := quotableWhole(args[2])
	switch {
	case !is(args[2], "lib-name") && !is(args[2], "lib-ver"):
		return fmt.Errorf("ERR Unrecognized option '%s'", attribute)
	case !isLabel(args[3]):
		return fmt.Errorf("ERR %s cannot contain spaces, newlines or special characters.", attribute)
	case is(args[2], "lib-name"):
		s.relabel().libName = string(args[3])
	default:
		s.relabel().libVersion = string(args[3])
	}
	w.OK()
	return nil
}

func serveClientInfo(s *Session, _ resp.Args, w *resp.Writer) error {
	s.writeClients(w, []*Session{s})
	return nil
}

func serveClientList(s *Session, args resp.Args, w *resp.Writer) error {
	sessions := s.engine.clients.all()
	switch {
	case len(args) == 2:
	case len(args) == 4 && is(args[2], "type"):
		passes, err := typeFilter(args[3])
		if err != nil {
			return err
		}
		sessions = selectClients(sessions, passes)
	case len(args) > 3 && is(args[2], "id"):
		wanted := map[int64]bool{}
		for _, arg := range args[3:] {
			id, err := parseInt(arg)
			if err != nil {
				return errClientID
			}
			wanted[id] = true
		}
		sessions = selectClients(sessions, func(c *Session) bool { return wanted[c.id] })
	default:
		return errSyntax
	}
	s.writeClients(w, sessions)
	return nil
}

func (s *Session) writeClients(w *resp.Writer, sessions []*Session) {
	s.show(w)
	now := s.engine.options.Clock()
	var text strings.Builder
	for _, c := range sessions {
		c.describe(&text, now)
	}
	w.Verbatim(text.String())
}

// describe writes a line of CLIENT LIST. It may be called from any goroutine.
func (s *Session) describe(text *strings.Builder, now time.Time) {
	p, output, last := s.lastShown(), s.Output(), "NULL"
	if p.last != nil {
		last = p.last.fullName
	}
	fmt.Fprintf(text, "id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d ",
		s.id, s.peer.Addr, s.peer.LocalAddr, s.peer.FD, p.name, s.age(now), max(0, now.UnixMilli()-s.lastActive.Load())/1000, s.flags(p), p.db)
	fmt.Fprintf(text, "sub=%d psub=%d ssub=%d multi=%d watch=%d ",
		p.subscriptions[pubsub.Channel], p.subscriptions[pubsub.Pattern], p.subscriptions[pubsub.ShardChannel], p.queued, p.watched)
	// Libraries insist on the fields that are zero. They measure buffers that no client has here.
	fmt.Fprintf(text, "qbuf=%d qbuf-free=0 argv-mem=0 multi-mem=%d obl=0 oll=0 omem=%d tot-mem=%d ",
		p.unread, p.queuedBytes, output, sessionSize+p.unread+p.queuedBytes+output)
	fmt.Fprintf(text, "cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s tot-net-in=%d tot-net-out=%d tot-cmds=%d\n",
		last, s.user().Name(), s.trackingMode().redirectID(), protocolVersion(p.resp3), p.libName, p.libVersion, p.received, s.sent.Load(), p.commands)
}

var sessionSize = int(reflect.TypeFor[Session]().Size())

func (s *Session) flags(p profile) string {
	letters := func(traits ...trait) string { return strings.Join(applying(traits), "") }
	return cmp.Or(
		letters(trait{"O", p.modes&monitoring != 0}, trait{"S", p.modes&feeding != 0}, trait{"M", p.modes&fromPrimary != 0})+
			letters(trait{"P", s.subscribed.Load()}, trait{"x", p.queued >= 0}, trait{"b", s.waitingIn() != nil})+
			s.trackingMode().flags()+
			letters(trait{"d", s.watch.Touched()}, trait{"U", s.peer.Unix}, trait{"r", p.modes&readsStale != 0},
				trait{"e", p.modes&noEvict != 0}, trait{"T", p.modes&noTouch != 0}),
		"N")
}

func (s *Session) age(now time.Time) int64 { return max(0, int64(now.Sub(s.opened)/time.Second)) }

type clientFilter func(*Session) bool

func selectClients(sessions []*Session, passes clientFilter) []*Session {
	return slices.DeleteFunc(sessions, func(c *Session) bool { return !passes(c) })
}

func typeFilter(name []byte) (clientFilter, error) {
	kind := lowerASCII(string(name))
	if !slices.Contains([]string{"normal", "master", "replica", "slave", "pubsub"}, kind) {
		return nil, fmt.Errorf("ERR Unknown client type '%s'", quotableWhole(name))
	}
	if kind == "slave" {
		kind = "replica"
	}
	return func(c *Session) bool { return c.kind() == kind }, nil
}

func serveClientKill(s *Session, args resp.Args, w *resp.Writer) error {
	filters, byAddress := args[2:], len(args) == 3
	if byAddress {
		filters = resp.Args{[]byte("addr"), args[2], []byte("skipme"), []byte("no")}
	}
	victims, skipMe := s.engine.clients.all(), true
	for ; len(filters) > 1; filters = filters[2:] {
		name, value := filters[0], filters[1]
		if is(name, "skipme") && (is(value, "yes") || is(value, "no")) {
			skipMe = is(value, "yes")
			continue
		}
		passes, err := s.killFilter(name, value)
		if err != nil {
			return err
		}
		victims = selectClients(victims, passes)
	}
	if len(filters) > 0 {
		return errSyntax
	}
	victims = selectClients(victims, func(c *Session) bool { return c != s || !skipMe })
	for _, c := range victims {
		s.disconnect(c)
	}
	switch {
	case !byAddress:
		w.Int(len(victims))
	case len(victims) == 0:
		return errNoSuchClient
	default:
		w.OK()
	}
	return nil
}

func (s *Session) killFilter(name, value []byte) (clientFilter, error) {
	switch {
	case is(name, "id"):
		id, err := parseIntIn(value, 1, math.MaxInt, errKillID)
		return func(c *Session) bool { return c.id == int64(id) }, err
	case is(name, "maxage"):
		age, err := parseIntIn(value, math.MinInt, math.MaxInt, errKillAge)
		if err == nil && age <= 0 {
			err = errKillAgeRange
		}
		now := s.engine.options.Clock()
		return func(c *Session) bool { return c.age(now) >= int64(age) }, err
	case is(name, "type"):
		return typeFilter(value)
	case is(name, "addr"):
		return func(c *Session) bool { return c.peer.Addr == string(value) }, nil
	case is(name, "laddr"):
		return func(c *Session) bool { return c.peer.LocalAddr == string(value) }, nil
	case is(name, "user"):
		if account := s.engine.users.Find(value); account != nil {
			return func(c *Session) bool { return c.account.Load() == account }, nil
		}
		return nil, fmt.Errorf("ERR No such user '%s'", quotableWhole(value))
	}
	return nil, errSyntax
}
