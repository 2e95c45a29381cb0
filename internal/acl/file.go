package acl

import (
	"errors"
	"fmt"
	"strings"
)

// mostErrors is how many bad definitions one attempt reports.
const mostErrors = 10

// A Definition is a user as a line of a file spells it.
type Definition struct {
	// Position is the file and line.
	Position string
	Name     string
	Rules    []string
}

// ParseFile returns the users that the lines of an ACL file define. Its errors
// are those of [Parser.Define].
func (p Parser) ParseFile(path string, lines []string) ([]*User, error) {
	var definitions []Definition
	for i, line := range lines {
		fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(blanks, r) })
		position := fmt.Sprintf("%s:%d", path, i+1)
		switch {
		case strings.Contains(line, "\x00"):
			return nil, fmt.Errorf("%s: contains a NUL byte; save the file as UTF-8", position)
		case len(fields) == 0 || fields[0][0] == '#':
		case len(fields) < 2 || lower(fields[0]) != "user":
			return nil, fmt.Errorf("%s should start with user keyword followed by the username", position)
		case strings.HasPrefix(line, "user  on ") || strings.HasPrefix(line, "user  off "):
			definitions = append(definitions, Definition{position, "", fields[1:]}) // As the empty name is saved.
		default:
			definitions = append(definitions, Definition{position, fields[1], fields[2:]})
		}
	}
	return p.Define(definitions...)
}

// Define returns a user for each definition. Its errors give the position, and
// repeat nothing that may be a password.
func (p Parser) Define(definitions ...Definition) ([]*User, error) {
	var users []*User
	var faults []string
	seen := map[string]string{}
	for _, d := range definitions {
		u, err := p.NewUser(d.Name, d.Rules...)
		switch first, repeated := seen[d.Name]; {
		case err != nil:
			faults = append(faults, d.Position+": "+d.explain(err))
		case repeated:
			faults = append(faults, fmt.Sprintf("%s: Duplicate user '%s' found, first at %s", d.Position, d.Name, first))
		default:
			users, seen[d.Name] = append(users, u), d.Position
		}
		if len(faults) == mostErrors {
			break
		}
	}
	if faults != nil {
		return nil, errors.New(strings.Join(faults, "; "))
	}
	return users, nil
}

// explain points to a bad rule by its number. It quotes only an unknown command,
// and not one that may be the rest of a password with a space in it.
func (d Definition) explain(err error) string {
	bad, ok := errors.AsType[*ruleError](err)
	if !ok {
		return err.Error()
	}
	followsPassword := bad.at > 0 && strings.IndexAny(d.Rules[bad.at-1], "><") == 0
	if errors.Is(bad.cause, errUnknown) && bad.rule[0] != '(' && !followsPassword {
		return fmt.Sprintf("rule %d, %.64q: %v", bad.at+1, bad.rule, bad.cause)
	}
	return fmt.Sprintf("rule %d: %v", bad.at+1, bad.cause)
}
