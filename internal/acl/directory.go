package acl

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

var errDeleteDefault = errors.New("The 'default' user cannot be removed")

// An Account is what a connection signs in to: a user, through all its changes.
type Account struct{ user atomic.Pointer[User] }

func newAccount(u *User) *Account {
	a := new(Account)
	a.user.Store(u)
	return a
}

// NewSuperuser returns an account, in no directory, that may do anything.
func NewSuperuser() *Account { return newAccount(&User{name: DefaultName, unrestricted: true}) }

// User returns the account's user as it is now.
func (a *Account) User() *User { return a.user.Load() }

// Deleted reports whether the user is no more. It may then do nothing, even if
// another is given its name.
func (a *Account) Deleted() bool {
	u := a.User()
	return u.selectors == nil && !u.unrestricted
}

func (a *Account) delete() { a.user.Store(&User{name: a.User().name}) }

// A Directory is a server's users. It is safe for concurrent use.
type Directory struct {
	defaultAccount *Account

	mu       sync.RWMutex
	accounts map[string]*Account
}

// NewDirectory returns a directory with only the default user.
func NewDirectory(defaultUser *User) *Directory {
	a := newAccount(defaultUser)
	return &Directory{defaultAccount: a, accounts: map[string]*Account{DefaultName: a}}
}

// Default returns the default user's account.
func (d *Directory) Default() *Account { return d.defaultAccount }

// Find returns the named user's account, or nil.
func (d *Directory) Find(name []byte) *Account {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.accounts[string(name)]
}

// Authenticate returns the account that the name and password open, or nil.
func (d *Directory) Authenticate(name, password []byte) *Account {
	a, u := d.Find(name), new(User) // An unknown name takes as long to refuse.
	if a != nil {
		u = a.User()
	}
	if !u.Accepts(password) {
		return nil
	}
	return a
}

// Users returns all users, in the order of their names.
func (d *Directory) Users() (users []*User) {
	d.mu.RLock()
	for _, a := range d.accounts {
		users = append(users, a.User())
	}
	d.mu.RUnlock()
	slices.SortFunc(users, func(a, b *User) int { return strings.Compare(a.name, b.name) })
	return users
}

// Set applies all the rules or none to the named user, who need not exist yet.
func (d *Directory) Set(p Parser, name string, rules ...string) (*Account, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var u *User
	var err error
	if a := d.accounts[name]; a != nil {
		u, err = p.Apply(a.User(), rules...)
	} else {
		u, err = p.NewUser(name, rules...)
	}
	if err != nil {
		return nil, err
	}
	return d.put(u), nil
}

func (d *Directory) put(u *User) *Account {
	if a := d.accounts[u.name]; a != nil {
		a.user.Store(u)
	} else {
		d.accounts[u.name] = newAccount(u)
	}
	return d.accounts[u.name]
}

// Delete removes users, and returns how many there were.
func (d *Directory) Delete(names ...string) (deleted int, err error) {
	if slices.Contains(names, DefaultName) {
		return 0, errDeleteDefault
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range names {
		if a := d.accounts[name]; a != nil {
			a.delete()
			delete(d.accounts, name)
			deleted++
		}
	}
	return deleted, nil
}

// Replace makes users the only ones. If the default user is not among them, it
// becomes fallback. Those who were there already keep their accounts.
func (d *Directory) Replace(users []*User, fallback *User) {
	wanted := map[string]*User{DefaultName: fallback}
	for _, u := range users {
		wanted[u.name] = u
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, a := range d.accounts {
		if wanted[name] == nil {
			a.delete()
			delete(d.accounts, name)
		}
	}
	for _, u := range wanted {
		d.put(u)
	}
}
