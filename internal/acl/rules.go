package acl

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/words"
)

var (
	errName           = errors.New("Usernames can't contain spaces or null characters")
	errSyntax         = errors.New("Syntax error")
	errUnknown        = errors.New("Unknown command or category name in ACL")
	errNestedFirstArg = errors.New("Allowing first-arg of a subcommand is not supported")
	errNoSuchPassword = errors.New("The password you are trying to remove from the user does not exist")
	errHash           = errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	errUnmatched      = errors.New("Unmatched parenthesis in acl selector")
	errAfterAllKeys   = errors.New("Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and " +
		"does not have any effect. Try 'resetkeys' to start with an empty list of patterns")
	errAfterAllChannels = errors.New("Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and " +
		"does not have any effect. Try 'resetchannels' to start with an empty list of channels")
)

// A ruleError is a rule that cannot be applied. Its text quotes the rule, which
// may be a password, so it is only for whoever sent that.
type ruleError struct {
	rule  string
	at    int // The index of the rule's first word.
	cause error
}

func (e *ruleError) Error() string {
	rule, _, _ := strings.Cut(e.rule, "\x00")
	if errors.Is(e.cause, errUnmatched) {
		return fmt.Sprintf("%v starting at '%s'.", e.cause, rule)
	}
	return fmt.Sprintf("Error in ACL SETUSER modifier '%s': %v", rule, e.cause)
}

// A Parser makes users from rules.
type Parser struct {
	Catalog *Catalog
	// AllChannels is whether a new user or selector may use every channel.
	AllChannels bool
}

// NewUser returns the user that rules make of one who is off and may do nothing.
func (p Parser) NewUser(name string, rules ...string) (*User, error) {
	if !isWord(name) {
		return nil, errName
	}
	return p.Apply(p.blankUser(name), rules...)
}

// DefaultUser returns the default user as it is until rules say otherwise: free
// to do anything, and guarded by the password unless that is empty.
func (p Parser) DefaultUser(password string) *User {
	u, err := p.NewUser(DefaultName, append(PasswordRules(password), "on", "~*", "&*", "+@all")...)
	if err != nil {
		panic(err)
	}
	return u
}

// PasswordRules returns the rules that requirepass stands for.
func PasswordRules(password string) []string {
	if password == "" {
		return []string{"nopass"}
	}
	return []string{"resetpass", ">" + password}
}

func (p Parser) blankUser(name string) *User {
	return &User{name: name, selectors: []Selector{p.blankSelector()}}
}

func (p Parser) blankSelector() Selector {
	s := Selector{channels: patterns{all: p.AllChannels}}
	p.setAllCommands(&s, false)
	return s
}

// Apply returns what rules make of u. A selector may be spread over several.
func (p Parser) Apply(u *User, rules ...string) (*User, error) {
	joined, starts, err := joinSelectors(rules)
	if err != nil {
		return nil, err
	}
	u = u.clone()
	for i, rule := range joined {
		if err := p.applyToUser(u, rule); err != nil {
			return nil, &ruleError{rule, starts[i], err}
		}
	}
	own := &u.selectors[0]
	u.unrestricted = own.keys.all && own.channels.all && own.commands.full()
	return u, nil
}

// joinSelectors makes one rule of the words from each ( to its ), and says at
// which word each rule starts.
func joinSelectors(words []string) (rules []string, starts []int, err error) {
	for at := 0; at < len(words); {
		n := 1
		if strings.HasPrefix(words[at], "(") {
			if n += slices.IndexFunc(words[at:], func(word string) bool { return strings.HasSuffix(word, ")") }); n == 0 {
				return nil, nil, &ruleError{words[at], at, errUnmatched}
			}
		}
		rules, starts = append(rules, strings.Join(words[at:at+n], " ")), append(starts, at)
		at += n
	}
	return rules, starts, nil
}

func (p Parser) applyToUser(u *User, rule string) error {
	switch keyword := lower(rule); keyword {
	case "":
	case "alldbs": // Valkey writes this of every user who is not kept to some databases.
	case "on", "off":
		u.enabled = keyword == "on"
	case "nopass", "resetpass":
		u.noPass, u.passwords = keyword == "nopass", nil
	case "sanitize-payload", "skip-sanitize-payload":
		u.skipSanitize = keyword == "skip-sanitize-payload"
	case "clearselectors":
		u.selectors = u.selectors[:1]
	case "reset":
		*u = *p.blankUser(u.name)
	default:
		switch rule[0] {
		case '>', '<', '#', '!':
			return u.changePassword(rule[0], rule[1:])
		case '(':
			return p.addSelector(u, rule[1:len(rule)-1])
		}
		return p.applyToSelector(&u.selectors[0], rule)
	}
	return nil
}

func (u *User) changePassword(sign byte, text string) error {
	d := sha256.Sum256([]byte(text))
	if sign == '#' || sign == '!' {
		decoded, err := hex.DecodeString(text)
		if err != nil || len(decoded) != len(d) || text != lower(text) {
			return errHash
		}
		d = digest(decoded)
	}
	switch i, adds := slices.Index(u.passwords, d), sign == '>' || sign == '#'; {
	case adds && i < 0:
		u.passwords, u.noPass = append(u.passwords, d), false
	case adds:
	case i < 0:
		return errNoSuchPassword
	default:
		u.passwords = slices.Delete(u.passwords, i, i+1)
	}
	return nil
}

func (p Parser) addSelector(u *User, text string) error {
	rules, err := words.Split([]byte(text))
	if err != nil || strings.Contains(text, "\x00") {
		return errSyntax
	}
	s := p.blankSelector()
	for _, rule := range rules {
		if err := p.applyToSelector(&s, string(rule)); err != nil {
			return err
		}
	}
	u.selectors = append(u.selectors, s)
	return nil
}

func (p Parser) applyToSelector(s *Selector, rule string) error {
	switch keyword := lower(rule); keyword {
	case "":
		return errSyntax
	case "allkeys", "~*", "resetkeys":
		s.keys = patterns{all: keyword != "resetkeys"}
	case "allchannels", "&*", "resetchannels":
		s.channels = patterns{all: keyword != "resetchannels"}
	case "allcommands", "+@all":
		p.setAllCommands(s, true)
	case "nocommands", "-@all":
		p.setAllCommands(s, false)
	default:
		switch rule[0] {
		case '~', '%':
			return s.addKeyPattern(rule)
		case '&':
			return s.addChannelPattern(rule[1:])
		case '+', '-':
			return p.changeCommands(s, keyword)
		}
		return errSyntax
	}
	return nil
}

var accessBySign = map[string]Access{"": Read | Write, "%r": Read, "%w": Write, "%rw": Read | Write, "%wr": Read | Write}

func (s *Selector) addKeyPattern(rule string) error {
	sign, text, _ := strings.Cut(rule, "~")
	switch access := accessBySign[lower(sign)]; {
	case s.keys.all:
		return errAfterAllKeys
	case access == 0 || !isWord(text):
		return errSyntax
	default:
		s.keys.add(text, access)
		return nil
	}
}

func (s *Selector) addChannelPattern(text string) error {
	switch {
	case s.channels.all:
		return errAfterAllChannels
	case !isWord(text):
		return errSyntax
	}
	s.channels.add(text, 0)
	return nil
}

func (p Parser) setAllCommands(s *Selector, allow bool) {
	s.commands, s.firstArgs, s.commandRules = p.Catalog.newSet(allow), nil, []string{"-@all"}
	if allow {
		s.commandRules[0] = "+@all"
	}
}

// changeCommands applies a rule, in lower case, that starts with + or -.
func (p Parser) changeCommands(s *Selector, rule string) error {
	allow, name := rule[0] == '+', rule[1:]
	category, isCategory := strings.CutPrefix(name, "@")
	switch id, known := p.Catalog.ids[name]; {
	case known:
		p.setCommand(s, id, allow)
	case isCategory && slices.Contains(Categories, category):
		for _, id := range p.Catalog.inCategory(category) {
			p.setCommand(s, id, allow)
		}
	case allow && strings.Contains(name, "|"):
		if err := p.allowFirstArg(s, name); err != nil {
			return err
		}
	default:
		return errUnknown
	}
	// The rule overrides all that was said of the name, or of anything under it.
	under := name + "|"
	s.commandRules = append(slices.DeleteFunc(s.commandRules, func(old string) bool {
		return old[1:] == name || strings.HasPrefix(old[1:], under)
	}), rule)
	return nil
}

func (p Parser) setCommand(s *Selector, id CommandID, allow bool) {
	s.commands.put(id, allow)
	delete(s.firstArgs, id)
	for _, sub := range p.Catalog.commands[id].subcommands {
		s.commands.put(sub, allow)
	}
}

// allowFirstArg takes a name such as "select|0".
func (p Parser) allowFirstArg(s *Selector, name string) error {
	bar := strings.LastIndexByte(name, '|')
	name, arg := name[:bar], name[bar+1:]
	id, known := p.Catalog.ids[name]
	switch {
	case !known:
		return errUnknown
	case strings.Contains(name, "|"):
		return errNestedFirstArg
	case arg == "" || !isWord(arg):
		return errSyntax
	case p.Catalog.commands[id].subcommands != nil:
		return errUnknown
	case s.firstArgs == nil:
		s.firstArgs = map[CommandID][]string{}
	}
	if !slices.Contains(s.firstArgs[id], arg) {
		s.firstArgs[id] = append(slices.Clip(s.firstArgs[id]), arg) // An older user may share the array.
	}
	return nil
}
