package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/words"
)

// DefaultName is that of the user who always exists, and whom clients start as.
const DefaultName = "default"

type digest = [sha256.Size]byte

// A User is a name, passwords and permissions, at one moment.
type User struct {
	unrestricted bool
	// selectors start with the user's own permissions.
	selectors []Selector

	name            string
	enabled, noPass bool
	passwords       []digest
	// skipSanitize is kept only to be reported: every payload is checked.
	skipSanitize bool
}

// Name returns the user's name.
func (u *User) Name() string { return u.name }

// Enabled reports whether clients may sign in as the user.
func (u *User) Enabled() bool { return u.enabled }

// NoPass reports whether any password will do.
func (u *User) NoPass() bool { return u.noPass }

// Unrestricted reports whether every command, key and channel is allowed. If so
// there is no need to consult the selectors.
func (u *User) Unrestricted() bool { return u.unrestricted }

// Selectors returns the user's own permissions, and then any further sets.
func (u *User) Selectors() []Selector { return u.selectors }

// AllowsChannel reports whether any selector allows a channel or pattern.
func (u *User) AllowsChannel(name []byte, isPattern bool) bool {
	for i := range u.selectors {
		if u.selectors[i].AllowsChannel(name, isPattern) {
			return true
		}
	}
	return u.unrestricted
}

// Accepts reports whether a client may sign in with the password. How long that
// takes says nothing of how near a wrong one came.
func (u *User) Accepts(password []byte) bool {
	given, matches := sha256.Sum256(password), 0
	for i := range u.passwords {
		matches |= subtle.ConstantTimeCompare(given[:], u.passwords[i][:])
	}
	return u.enabled && (u.noPass || matches == 1)
}

// Flags returns the user's switches, as ACL GETUSER lists them.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.enabled {
		flags[0] = "on"
	}
	if u.noPass {
		flags = append(flags, "nopass")
	}
	if u.skipSanitize {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

// Hashes returns the SHA-256 of each password, in hexadecimal.
func (u *User) Hashes() (hashes []string) {
	for _, d := range u.passwords {
		hashes = append(hashes, hex.EncodeToString(d[:]))
	}
	return hashes
}

// Rules returns words that make a new user the same as this one.
func (u *User) Rules() []string {
	rules := u.Flags()
	for _, hash := range u.Hashes() {
		rules = append(rules, "#"+hash)
	}
	rules = append(rules, u.selectors[0].rules()...)
	for _, s := range u.selectors[1:] {
		inner := s.rules()
		for i, rule := range inner {
			if strings.ContainsAny(rule, `"'`) || strings.HasSuffix(rule, ")") {
				inner[i] = words.Quote(rule)
			}
		}
		inner[0] = "(" + inner[0]
		inner[len(inner)-1] += ")"
		rules = append(rules, inner...)
	}
	return rules
}

// String returns the user's line in ACL LIST, and in a file.
func (u *User) String() string { return "user " + u.name + " " + strings.Join(u.Rules(), " ") }

// clone returns a copy whose passwords and own permissions may be changed.
func (u *User) clone() *User {
	next := *u
	next.passwords, next.selectors = slices.Clone(u.passwords), slices.Clone(u.selectors)
	next.selectors[0] = u.selectors[0].clone()
	return &next
}
