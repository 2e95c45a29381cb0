package command

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/config"
)

// catalogue numbers the table's commands for ACL rules, which know them by their
// own names whatever rename-command does.
func (t *Table) catalogue() {
	for _, parent := range t.names.all() {
		for _, c := range append([]*Command{parent}, parent.subcommands()...) {
			categories := c.categoryNames()
			for i, name := range categories {
				categories[i] = strings.TrimPrefix(name, "@")
			}
			c.id, t.declared = t.catalog.Add(c.fullName, categories...), append(t.declared, c)
		}
	}
	for _, name := range strings.Fields(foreignCommands) {
		t.catalog.Add(name)
	}
}

func (e *Engine) ruleParser(cfg *config.Config) acl.Parser {
	return acl.Parser{Catalog: &e.table.catalog, AllChannels: cfg.ACLPubSubDefault == "allchannels"}
}

// loadUsers replaces the users with those of the ACL file or, without one, of
// the configuration.
func (e *Engine) loadUsers() error {
	e.configMu.Lock()
	defer e.configMu.Unlock()
	cfg := e.Config()
	users, err := e.readUsers(cfg)
	if err != nil {
		return err
	}
	e.users.Replace(users, e.ruleParser(cfg).DefaultUser(cfg.RequirePass))
	if u := e.users.Default().User(); cfg.RequirePass != "" && (u.NoPass() || !u.Accepts([]byte(cfg.RequirePass))) {
		e.Log().Warn("requirepass has no effect: the rules of the default user override it")
	}
	return nil
}

func (e *Engine) readUsers(cfg *config.Config) ([]*acl.User, error) {
	if cfg.ACLFile == "" {
		return e.ruleParser(cfg).Define(cfg.Users...)
	}
	path, lines, err := cfg.ReadACLFile()
	if err != nil {
		return nil, err
	}
	return e.ruleParser(cfg).ParseFile(path, lines)
}

func (e *Engine) saveUsers() error {
	e.configMu.Lock()
	defer e.configMu.Unlock()
	var text strings.Builder
	for _, user := range e.users.Users() {
		text.WriteString(user.String() + "\n")
	}
	return e.Config().WriteACLFile(text.String())
}

// followRequirePass gives the default user the password, if CONFIG SET changed it.
func (e *Engine) followRequirePass(next *config.Config) {
	if next.RequirePass != e.Config().RequirePass {
		// These rules cannot fail.
		_, _ = e.users.Set(e.ruleParser(next), acl.DefaultName, acl.PasswordRules(next.RequirePass)...)
	}
}

// defineUsers returns the definitions that the configuration file should have,
// given those that it has. One that still yields its user stays as written.
func (e *Engine) defineUsers(written map[string]acl.Definition) (wanted []acl.Definition) {
	cfg := e.Config()
	if cfg.ACLFile != "" {
		return nil
	}
	parser := e.ruleParser(cfg)
	for _, user := range e.users.Users() {
		rules := user.Rules()
		d, isWritten := written[user.Name()]
		if !isWritten && user.String() == parser.DefaultUser(cfg.RequirePass).String() {
			continue // A line would override whatever requirepass is set to later.
		}
		if old, err := parser.NewUser(d.Name, d.Rules...); !isWritten || err != nil || !slices.Equal(old.Rules(), rules) {
			d = acl.Definition{Name: user.Name(), Rules: rules}
		}
		wanted = append(wanted, d)
	}
	return wanted
}

// admitsAnyone reports whether a client is the default user without AUTH.
func (e *Engine) admitsAnyone() bool {
	user := e.users.Default().User()
	return user.NoPass() && user.Enabled()
}

func (s *Session) needsAuth() bool { return !s.authenticated && !s.engine.admitsAnyone() }

// signOut leaves the client as it was when it connected.
func (s *Session) signOut() {
	s.account.Store(s.engine.users.Default())
	s.authenticated = s.engine.admitsAnyone()
}

func (s *Session) signIn(account *acl.Account) {
	s.account.Store(account)
	// Whoever has just deleted it may have looked for its clients already.
	s.authenticated, s.closing = true, s.closing || account.Deleted()
}

// authenticate signs the client in, for the named command.
func (s *Session) authenticate(command, name, password []byte) error {
	account := s.engine.users.Authenticate(name, password)
	if account == nil {
		s.showNow()
		s.logDenial(acl.Denial{Reason: acl.DeniedAuth, Context: s.logContext(), Object: string(command), Username: loggable(name)})
		return errWrongPassword
	}
	s.signIn(account)
	return nil
}

// signInByCertificate takes the first enabled user that the client's certificate
// names. If there is none, the client stays as it is.
func (s *Session) signInByCertificate() {
	names := s.peer.Certified
	for _, name := range names {
		if account := s.engine.users.Find([]byte(name)); account != nil && account.User().Enabled() {
			s.signIn(account)
			return
		}
	}
	if len(names) > 0 {
		s.logDenial(acl.Denial{Reason: acl.DeniedCertificate, Context: "toplevel", Username: loggable([]byte(names[0]))})
	}
}
