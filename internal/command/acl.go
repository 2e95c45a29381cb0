package command

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/resp"
)

var aclCommands = []Command{{
	Name: "ACL", Summary: "Manage users and what they may do.", Arity: -2,
	Subcommands: []Command{
		{
			Name: "SETUSER", Syntax: "username [rule [rule ...]]", Summary: "Create or change a user, by all the rules or none.",
			Arity: -3, Flags: administrative, Serve: serveACLSetUser,
		},
		{
			Name: "GETUSER", Syntax: "username", Summary: "Return a user's flags, password hashes and permissions.",
			Arity: 3, Flags: administrative | Undoable, Serve: serveACLGetUser,
		},
		{
			Name: "DELUSER", Syntax: "username [username ...]", Summary: "Delete users, and close their connections.",
			Arity: -3, Flags: administrative, Serve: serveACLDelUser,
		},
		{
			Name: "LIST", Summary: "Return the users as the lines of an ACL file.",
			Arity: 2, Flags: administrative | Undoable, Serve: listUsers((*acl.User).String),
		},
		{
			Name: "USERS", Summary: "Return the users' names.",
			Arity: 2, Flags: administrative | Undoable, Serve: listUsers((*acl.User).Name),
		},
		{
			Name: "WHOAMI", Summary: "Return the name of the connection's user.",
			Arity: 2, Flags: aboutClient | Undoable, Serve: serveACLWhoAmI,
		},
		{
			Name: "CAT", Syntax: "[category]", Summary: "List the categories, or the commands in one.",
			Arity: -2, Flags: aboutClient | Undoable, Serve: serveACLCat,
		},
		{
			Name: "GENPASS", Syntax: "[bits]", Summary: "Return a random password, of 256 bits unless told otherwise.",
			Arity: -2, Flags: aboutClient | Undoable, Serve: serveACLGenPass,
		},
		{
			Name: "DRYRUN", Syntax: "username command [arg [arg ...]]", Summary: "Say whether a user may run a command.",
			Arity: -4, Flags: administrative | Undoable, Serve: serveACLDryRun,
		},
		{
			Name: "LOG", Syntax: "[count|RESET]", Summary: "Return the latest denials, or forget them.",
			Arity: -2, Flags: administrative, Serve: serveACLLog,
		},
		{
			Name: "LOAD", Summary: "Replace the users with those in the ACL file.",
			Arity: 2, Flags: administrative, Serve: serveACLLoad,
		},
		{
			Name: "SAVE", Summary: "Write the users to the ACL file.",
			Arity: 2, Flags: administrative, Serve: serveACLSave,
		},
	},
}}

const mostPasswordBits = 4096

var errPasswordBits = fmt.Errorf("ERR ACL GENPASS argument must be the number of bits for the output password, "+
	"a positive number up to %d", mostPasswordBits)

func serveACLSetUser(s *Session, args resp.Args, w *resp.Writer) error {
	e := s.engine
	account, err := e.users.Set(e.ruleParser(e.Config()), string(args[2]), argStrings(args[3:])...)
	if err != nil {
		return fmt.Errorf("ERR %w", err)
	}
	s.dropClients(func(c *Session) bool { return c.account.Load() == account && c.hasLostAccess() })
	w.OK()
	return nil
}

func serveACLDelUser(s *Session, args resp.Args, w *resp.Writer) error {
	deleted, err := s.engine.users.Delete(argStrings(args[2:])...)
	if err != nil {
		return fmt.Errorf("ERR %w", err)
	}
	s.dropClients(func(c *Session) bool { return c.account.Load().Deleted() })
	w.Int(deleted)
	return nil
}

// findUser returns the named user, or nil.
func (e *Engine) findUser(name []byte) *acl.User {
	if account := e.users.Find(name); account != nil {
		// In this order, a user who is being deleted cannot slip through.
		if user := account.User(); !account.Deleted() {
			return user
		}
	}
	return nil
}

func serveACLGetUser(s *Session, args resp.Args, w *resp.Writer) error {
	user := s.engine.findUser(args[2])
	if user == nil {
		w.Null()
		return nil
	}
	w.Map(6)
	w.BulkString("flags")
	flags := user.Flags()
	w.Set(len(flags))
	for _, flag := range flags {
		w.BulkString(flag)
	}
	w.BulkString("passwords")
	writeStrings(w, user.Hashes())
	selectors := user.Selectors()
	writePermissions(w, &selectors[0])
	w.BulkString("selectors")
	w.Array(len(selectors) - 1)
	for i := 1; i < len(selectors); i++ {
		w.Map(3)
		writePermissions(w, &selectors[i])
	}
	return nil
}

func writePermissions(w *resp.Writer, selector *acl.Selector) {
	writeTextField(w, "commands", strings.Join(selector.CommandRules(), " "))
	writeTextField(w, "keys", strings.Join(selector.KeyRules(), " "))
	writeTextField(w, "channels", strings.Join(selector.ChannelRules(), " "))
}

func listUsers(describe func(*acl.User) string) serveFunc {
	return func(s *Session, _ resp.Args, w *resp.Writer) error {
		users := s.engine.users.Users()
		w.Array(len(users))
		for _, user := range users {
			w.BulkString(describe(user))
		}
		return nil
	}
}

func serveACLWhoAmI(s *Session, _ resp.Args, w *resp.Writer) error {
	w.BulkString(s.user().Name())
	return nil
}

func serveACLCat(s *Session, args resp.Args, w *resp.Writer) error {
	if len(args) > 3 {
		return errSubcommandArity("ACL", args[1])
	}
	if len(args) == 2 {
		writeStrings(w, acl.Categories)
		return nil
	}
	category := lowerASCII(string(args[2]))
	if !slices.Contains(acl.Categories, category) {
		return fmt.Errorf("ERR Unknown category '%s'", quotable(args[2], 128))
	}
	var names []string
	for _, c := range s.engine.table.declared {
		if slices.Contains(c.categoryNames(), "@"+category) {
			names = append(names, c.fullName)
		}
	}
	writeStrings(w, names)
	return nil
}

func serveACLGenPass(_ *Session, args resp.Args, w *resp.Writer) (err error) {
	bits := int64(256)
	if len(args) > 3 {
		return errSubcommandArity("ACL", args[1])
	}
	if len(args) == 3 {
		if bits, err = parseInt(args[2]); err != nil {
			return err
		}
	}
	if bits <= 0 || bits > mostPasswordBits {
		return errPasswordBits
	}
	random := make([]byte, (bits+7)/8)
	rand.Read(random)
	w.BulkString(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

func serveACLDryRun(s *Session, args resp.Args, w *resp.Writer) error {
	user, call := s.engine.findUser(args[2]), args[3:]
	c, fits := s.engine.table.Resolve(call)
	switch {
	case user == nil:
		return fmt.Errorf("ERR User '%s' not found", quotableWhole(args[2]))
	case c == nil:
		return fmt.Errorf("ERR Command '%s' not found", quotableWhole(call[0]))
	case !fits:
		return errArity(c.fullName)
	}
	switch v := c.judge(user, call); v.reason {
	case acl.Allowed:
		w.OK()
	case acl.DeniedCommand:
		w.BulkString(v.explain(user, c))
	default:
		w.BulkString(fmt.Sprintf("User %s has no permissions to access the '%s' %s", user.Name(), call[v.at], v.reason))
	}
	return nil
}

func serveACLLog(s *Session, args resp.Args, w *resp.Writer) (err error) {
	count := 10
	switch {
	case len(args) > 3:
		return errSubcommandArity("ACL", args[1])
	case len(args) == 3 && is(args[2], "reset"):
		s.engine.denials.Clear()
		w.OK()
		return nil
	case len(args) == 3:
		if count, err = parseIntIn(args[2], math.MinInt, math.MaxInt, nil); err != nil {
			return err
		}
	}
	entries, now := s.engine.denials.Latest(max(count, 0)), s.engine.options.Clock()
	w.Array(len(entries))
	for _, e := range entries {
		w.Map(10)
		writeIntField(w, "count", e.Count)
		writeTextField(w, "reason", e.Reason.String())
		writeTextField(w, "context", e.Context)
		writeTextField(w, "object", e.Object)
		writeTextField(w, "username", e.Username)
		w.BulkString("age-seconds")
		w.Double(float64(now.Sub(e.Updated).Milliseconds()) / 1000)
		writeTextField(w, "client-info", e.Client)
		writeIntField(w, "entry-id", e.ID)
		writeIntField(w, "timestamp-created", e.Created.UnixMilli())
		writeIntField(w, "timestamp-last-updated", e.Updated.UnixMilli())
	}
	return nil
}

var errNoACLFile = errors.New("ERR This Riffle instance is not configured to use an ACL file. " +
	"Set aclfile, or keep the users in the configuration file with CONFIG REWRITE.")

func serveACLLoad(s *Session, _ resp.Args, w *resp.Writer) error {
	if s.config.ACLFile == "" {
		return errNoACLFile
	}
	s.tx.Yield()
	if err := s.engine.loadUsers(); err != nil {
		return fmt.Errorf("ERR %w. The users have not been changed", err)
	}
	s.dropClients((*Session).hasLostAccess)
	w.OK()
	return nil
}

func serveACLSave(s *Session, _ resp.Args, w *resp.Writer) error {
	if s.config.ACLFile == "" {
		return errNoACLFile
	}
	s.tx.Yield()
	if err := s.engine.saveUsers(); err != nil {
		return fmt.Errorf("ERR There was an error trying to save the ACLs: %w", err)
	}
	w.OK()
	return nil
}

func reportDenials(s *Session, r *report) {
	count := s.engine.denials.Count
	r.field("acl_access_denied_auth", count(acl.DeniedAuth))
	r.field("acl_access_denied_cmd", count(acl.DeniedCommand))
	r.field("acl_access_denied_key", count(acl.DeniedKey))
	r.field("acl_access_denied_channel", count(acl.DeniedChannel))
	r.field("acl_access_denied_tls_cert", count(acl.DeniedCertificate))
}
