package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
)

// A verdict says whether a user may make a call. The zero value allows it.
type verdict struct {
	reason acl.Reason
	at     int // The index of the key or channel that is denied.
}

// judge decides a call that c accepts. If no selector allows it, the verdict is
// that of the one that got furthest.
func (c *Command) judge(user *acl.User, args resp.Args) verdict {
	if user.Unrestricted() {
		return verdict{}
	}
	furthest, selectors := verdict{reason: acl.DeniedCommand}, user.Selectors()
	for i := range selectors {
		switch v := c.judgeBy(&selectors[i], args); {
		case v.reason == acl.Allowed:
			return v
		case v.reason > furthest.reason, v.reason == furthest.reason && v.at > furthest.at:
			furthest = v
		}
	}
	return furthest
}

func (c *Command) judgeBy(selector *acl.Selector, args resp.Args) verdict {
	if !selector.AllowsCommand(c.id, args) && !c.Is(NoAuth) {
		return verdict{reason: acl.DeniedCommand}
	}
	for i := range c.Keys {
		spec := &c.Keys[i]
		use := spec.Use
		if use&VariableFlags != 0 {
			use = c.keyUseIn(args, use)
		}
		for k, end := spec.span(args); k < end; k += spec.Step {
			if !selector.AllowsKey(args[k], use.access()) {
				return verdict{acl.DeniedKey, k}
			}
		}
	}
	for k := 1; k <= c.Channels.count(args); k++ {
		if !selector.AllowsChannel(args[k], c.Channels == AllPatterns) {
			return verdict{acl.DeniedChannel, k}
		}
	}
	return verdict{}
}

func (u KeyUse) access() (need acl.Access) {
	if u&Access != 0 {
		need |= acl.Read
	}
	if u&(Update|Insert|Delete) != 0 {
		need |= acl.Write
	}
	return need
}

// ChannelArgs says which arguments are channels that the user must be allowed.
type ChannelArgs uint8

// The zero value is none.
const (
	FirstChannel ChannelArgs = iota + 1
	AllChannels
	AllPatterns
)

func (which ChannelArgs) count(args resp.Args) int {
	switch which {
	case FirstChannel:
		return 1
	case AllChannels, AllPatterns:
		return len(args) - 1
	}
	return 0
}

func (v verdict) explain(user *acl.User, c *Command) string {
	if v.reason == acl.DeniedCommand {
		return fmt.Sprintf("User %s has no permissions to run the '%s' command", user.Name(), c.fullName)
	}
	return "No permissions to access a " + v.reason.String()
}

// user returns the client's user as it is now. Any goroutine may call it.
func (s *Session) user() *acl.User { return s.account.Load().User() }

// Restricted reports whether there is anything that the client's user may not do.
func (s *Session) Restricted() bool { return !s.user().Unrestricted() }

// Allows reports whether the client's user may make a call that c accepts.
func (s *Session) Allows(c *Command, args resp.Args) bool {
	return c.judge(s.user(), args).reason == acl.Allowed
}

// authorize refuses, and logs, a request that the client's user may not make.
func (s *Session) authorize(c *Command, args resp.Args) error {
	user := s.user()
	v := c.judge(user, args)
	if v.reason == acl.Allowed {
		return nil
	}
	s.showNow()
	s.logVerdict(v, s.logContext(), c, args)
	return errors.New("NOPERM " + v.explain(user, c))
}

// AuthorizeScript is like authorize, for a call that a script makes.
func (s *Session) AuthorizeScript(c *Command, args resp.Args) error {
	user := s.user()
	v := c.judge(user, args)
	if v.reason == acl.Allowed {
		return nil
	}
	s.showNow()
	s.logVerdict(v, "lua", c, args)
	return errors.New("ERR ACL failure in script: " + v.explain(user, c))
}

var lostPermissions = [...]string{
	acl.DeniedCommand: "execute the command or subcommand",
	acl.DeniedKey:     "touch the specified keys",
	acl.DeniedChannel: "access one of the channels used as arguments",
}

// runQueued runs a command of a MULTI block, if the user still may.
func (s *Session) runQueued(r *request, w *resp.Writer) error {
	v := r.command.judge(s.user(), r.args)
	if v.reason == acl.Allowed {
		return s.run(r.command, r.args, w)
	}
	s.showNow()
	s.logVerdict(v, "multi", r.command, r.args)
	return errors.New("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
		"This command is no longer allowed for the following reason: no permission to " + lostPermissions[v.reason])
}

// authorize refuses a blocked command that its user may no longer run. It is
// called by whichever goroutine is about to serve it.
func (b *blockage) authorize() error {
	user := b.session.user()
	v := b.command.judge(user, b.args)
	if v.reason == acl.Allowed {
		return nil
	}
	b.session.logVerdict(v, "toplevel", b.command, b.args)
	return errors.New("NOPERM " + v.explain(user, b.command))
}

func (s *Session) logContext() string {
	if s.multi.open {
		return "multi"
	}
	return "toplevel"
}

func (s *Session) logVerdict(v verdict, context string, c *Command, args resp.Args) {
	object := c.fullName
	if v.reason != acl.DeniedCommand {
		object = loggable(args[v.at])
	}
	s.logDenial(acl.Denial{Reason: v.reason, Context: context, Object: object, Username: s.user().Name()})
}

func loggable(name []byte) string { return string(name[:min(len(name), acl.MaxLogged)]) }

// logDenial may be called from any goroutine.
func (s *Session) logDenial(d acl.Denial) {
	e, client := s.engine, new(strings.Builder)
	now := e.options.Clock()
	s.describe(client, now)
	e.denials.Add(d, strings.TrimSuffix(client.String(), "\n"), now, e.Config().ACLLogMaxLen)
}

// reach returns the selectors that allow the running command, which finds keys
// for itself. whole means that one of them allows every key with the prefix.
func (s *Session) reach(args resp.Args, prefix []byte, need acl.Access) (allowing []*acl.Selector, whole bool) {
	user := s.user()
	if user.Unrestricted() {
		return nil, true
	}
	c, _ := s.engine.table.Resolve(args)
	selectors := user.Selectors()
	for i := range selectors {
		if selector := &selectors[i]; c.judgeBy(selector, args).reason == acl.Allowed {
			allowing, whole = append(allowing, selector), whole || selector.AllowsPrefix(prefix, need)
		}
	}
	return allowing, whole
}

// permitted narrows f to the keys that the running command may reach. Every
// command that finds keys for itself, and must keep to those, takes its filter
// from here.
func (s *Session) permitted(args resp.Args, f keyspace.Filter, need acl.Access) keyspace.Filter {
	selectors, whole := s.reach(args, f.Prefix, need)
	if keep := f.Keep; !whole {
		f.Keep = func(key []byte) bool {
			return (keep == nil || keep(key)) &&
				slices.ContainsFunc(selectors, func(selector *acl.Selector) bool { return selector.AllowsKey(key, need) })
		}
	}
	return f
}

// readsAnyKey reports whether the running command may read whatever key it likes.
func (s *Session) readsAnyKey(args resp.Args) bool {
	_, whole := s.reach(args, nil, acl.Read)
	return whole
}

// hasLostAccess reports whether the client's user has been deleted, or may not
// hear all that it subscribes to. Any goroutine may call it.
func (s *Session) hasLostAccess() bool {
	if s.account.Load().Deleted() {
		return true
	}
	user := s.user()
	for kind := pubsub.Channel; kind < pubsub.Kinds && !user.Unrestricted(); kind++ {
		for _, name := range s.engine.channels.Subscriptions(s, kind) {
			if !user.AllowsChannel([]byte(name), kind == pubsub.Pattern) {
				return true
			}
		}
	}
	return false
}

// confirmSubscriptions closes the connection if its user lost one of the names
// after the request was admitted, but too early to be seen subscribed to it.
func (s *Session) confirmSubscriptions(kind pubsub.Kind, names resp.Args) {
	user := s.user()
	if slices.ContainsFunc(names, func(name []byte) bool { return !user.AllowsChannel(name, kind == pubsub.Pattern) }) {
		s.closing = true
	}
}

// dropClients closes the connections that pass a filter; this one after its reply.
func (s *Session) dropClients(passes clientFilter) {
	for _, c := range selectClients(s.engine.clients.all(), passes) {
		s.disconnect(c)
	}
}

func (s *Session) disconnect(c *Session) {
	if c == s {
		s.closing = true
	} else {
		c.kill()
	}
}
