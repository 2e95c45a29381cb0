package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/vfs"
	"github.com/riffledb/riffle/internal/words"
)

const maxACLFile = 64 << 20

var (
	errUsersTwice  = errors.New("users cannot be defined both here and in an aclfile")
	errACLFileSize = fmt.Errorf("an ACL file may be no larger than %d MiB", maxACLFile>>20)
)

func (l *loader) defineUser(d *directive) error {
	if len(d.args) == 0 {
		return errArgumentCount
	}
	l.users = append(l.users, d)
	l.cfg.Users = append(l.cfg.Users, definitionOf(d))
	return nil
}

func definitionOf(d *directive) acl.Definition {
	return acl.Definition{Position: d.position(), Name: d.args[0], Rules: d.args[1:]}
}

// ReadACLFile returns where the ACL file is, and its lines.
func (c *Config) ReadACLFile() (path string, lines []string, err error) {
	path = resolve(c.Dir, c.ACLFile)
	f, err := os.Open(path)
	if err != nil {
		return path, nil, fmt.Errorf("aclfile: %w", err)
	}
	defer f.Close()
	text, err := readText(f, maxACLFile+1)
	if len(text) > maxACLFile {
		err = errACLFileSize
	} else if !process.Affords(costOfUsers(text)) {
		err = process.ErrNoMemory
	}
	if err != nil {
		return path, nil, fmt.Errorf("%s: %w", path, err)
	}
	return path, splitLines(text), nil
}

// costOfUsers is about the most memory that it takes to load an ACL file.
func costOfUsers(text string) int {
	const perLine, perRule = 512, 256
	return 2*len(text) + perLine*strings.Count(text, "\n") + perRule*strings.Count(text, " ")
}

// WriteACLFile replaces the ACL file, or the file it links to, in one step and
// with one that only its owner can read.
func (c *Config) WriteACLFile(text string) error {
	if len(text) > maxACLFile {
		return errACLFileSize
	}
	path := resolve(c.Dir, c.ACLFile)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return vfs.WriteAtomic(vfs.OS(filepath.Dir(path)), filepath.Base(path), func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// A UserSource returns the users that a configuration file should define, given
// by name those that it does.
type UserSource func(written map[string]acl.Definition) []acl.Definition

// setUsers makes the user lines, which the directives are now, agree with source.
func (e *fileEdit) setUsers(source UserSource, directives []*directive) error {
	written, missing := map[string]acl.Definition{}, map[string]acl.Definition{}
	for _, d := range directives {
		written[d.args[0]] = definitionOf(d)
	}
	wanted := source(written)
	for _, user := range wanted {
		missing[user.Name] = user
	}
	for _, d := range directives {
		user, kept := missing[d.args[0]]
		delete(missing, d.args[0])
		switch {
		case kept && slices.Equal(user.Rules, d.args[1:]):
		case d.source != e.path:
			return fmt.Errorf("%s: user %q has changed, but is defined in an included file", d.position(), d.args[0])
		case kept:
			e.replaced[d.line] = []string{formatUser(user) + d.comment}
		default:
			e.replaced[d.line] = nil
		}
	}
	for _, user := range wanted {
		if _, ok := missing[user.Name]; ok {
			e.added = append(e.added, formatUser(user))
		}
	}
	return nil
}

var isPlainRule = matches(`^[!#-&(-~]+$`) // Printable, and without quotes.

func formatUser(user acl.Definition) string {
	args := append([]string{"user", user.Name}, user.Rules...)
	for i, arg := range args {
		if !isPlainRule(arg) {
			args[i] = words.Quote(arg)
		}
	}
	return strings.Join(args, " ")
}
