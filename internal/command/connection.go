package command

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/resp"
)

const handshake = NoScript | Loading | Stale | Fast | NoAuth | AllowBusy

var connectionCommands = []Command{
	{
		Name: "PING", Syntax: "[message]", Summary: "Answer PONG, or the message.",
		Arity: -1, Flags: Fast | Undoable | WhileSubscribed, Serve: servePing,
	},
	{
		Name: "ECHO", Syntax: "message", Summary: "Answer the message.",
		Arity: 2, Flags: Loading | Stale | Fast | Undoable, Serve: serveEcho,
	},
	{
		Name: "SELECT", Syntax: "index", Summary: "Switch to another database.",
		Arity: 2, Flags: Loading | Stale | Fast | Undoable, Serve: serveSelect,
	},
	{
		Name: "AUTH", Syntax: "[username] password", Summary: "Authenticate the connection.",
		Arity: -2, Flags: handshake, Serve: serveAuth,
	},
	{
		Name: "HELLO", Syntax: "[protover [AUTH username password] [SETNAME clientname]]",
		Summary: "Choose the protocol, and describe the server.",
		Arity:   -1, Flags: handshake, Serve: serveHello,
	},
	{
		Name: "RESET", Summary: "Return the connection to its first state.",
		Arity: 1, Flags: handshake | Immediate | WhileSubscribed, Serve: serveReset,
	},
	{
		Name: "QUIT", Summary: "Close the connection.",
		Arity: -1, Flags: handshake | Immediate | WhileSubscribed, Serve: serveQuit,
	},
}

var (
	errNoPassword = errors.New("ERR AUTH <password> called without any password configured for the default user. " +
		"Are you sure your configuration is correct?")
	errWrongPassword = errors.New("WRONGPASS invalid username-password pair or user is disabled.")
	errProtocolText  = errors.New("ERR Protocol version is not an integer or out of range")
	errNoProtocol    = errors.New("NOPROTO unsupported protocol version")
	errHelloNoAuth   = errors.New("NOAUTH HELLO must be called with the client already authenticated, " +
		"otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client " +
		"and select the RESP protocol version at the same time")
)

func servePing(s *Session, args resp.Args, w *resp.Writer) error {
	switch {
	case len(args) > 2:
		return errArity("ping")
	case s.onlyListens():
		w.Array(2)
		w.BulkString("pong")
		w.Bulk(slices.Concat(args[1:]...))
	case len(args) == 2:
		w.Bulk(args[1])
	default:
		w.Status("PONG")
	}
	return nil
}

func serveEcho(_ *Session, args resp.Args, w *resp.Writer) error {
	w.Bulk(args[1])
	return nil
}

func serveSelect(s *Session, args resp.Args, w *resp.Writer) error {
	db, err := parseDB(args[1], s.tx.Databases())
	if err != nil {
		return err
	}
	s.Select(db)
	w.OK()
	return nil
}

func serveAuth(s *Session, args resp.Args, w *resp.Writer) error {
	w.OK()
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		return s.authenticate(args[0], args[1], args[2])
	case s.engine.users.Default().User().NoPass():
		return errNoPassword
	}
	return s.authenticate(args[0], []byte(acl.DefaultName), args[1])
}

func serveHello(s *Session, args resp.Args, w *resp.Writer) error {
	resp3 := w.RESP3
	if len(args) > 1 {
		version, ok := number.ParseInt(args[1])
		if !ok {
			return errProtocolText
		}
		if version != 2 && version != 3 {
			return errNoProtocol
		}
		resp3 = version == 3
	}
	var credentials, name resp.Args
	for rest := args[min(2, len(args)):]; len(rest) > 0; {
		switch {
		case is(rest[0], "auth") && len(rest) > 2:
			credentials, rest = rest[1:3], rest[3:]
		case is(rest[0], "setname") && len(rest) > 1:
			if name, rest = rest[1:2], rest[2:]; !isLabel(name[0]) {
				return errClientName
			}
		default:
			return fmt.Errorf("ERR Syntax error in HELLO option '%s'", quotableWhole(rest[0]))
		}
	}
	if credentials != nil {
		if err := s.authenticate(args[0], credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if s.needsAuth() {
		return errHelloNoAuth
	}
	if name != nil {
		s.relabel().name = string(name[0])
	}
	s.setProtocol(w, resp3)
	s.writeGreeting(w)
	return nil
}

func (s *Session) writeGreeting(w *resp.Writer) {
	w.Map(8)
	writeTextField(w, "server", "redis")
	writeTextField(w, "version", RedisVersion)
	w.BulkString("proto")
	w.Int(protocolVersion(w.RESP3))
	w.BulkString("id")
	w.Int64(s.id)
	writeTextField(w, "mode", s.mode())
	writeTextField(w, "role", either(s.engine.Following(), "replica", "master"))
	w.BulkString("modules")
	w.Array(0)
	writeTextField(w, "riffle_version", Version)
}

func protocolVersion(resp3 bool) int {
	if resp3 {
		return 3
	}
	return 2
}

func serveReset(s *Session, _ resp.Args, w *resp.Writer) error {
	s.endMulti()
	s.Select(0)
	s.relabel().name = ""
	s.signOut()
	s.unsubscribeAll()
	s.resetModes()
	s.stopTracking()
	s.setProtocol(w, false)
	w.Status("RESET")
	return nil
}

func serveQuit(s *Session, _ resp.Args, w *resp.Writer) error {
	s.closing = true
	w.OK()
	return nil
}
