// Package acl is Redis's access control: users, the rules that define them, the
// file that they are kept in, and the log of what they were denied.
//
// A [User] never changes. Rules make a new one, which replaces the old in its
// [Account], so a connection checks a command without a lock and never sees a
// change half made.
//
// The package knows commands only by name and category, from a [Catalog]. Which
// arguments are keys or channels is the caller's business.
package acl

import (
	"slices"
	"strings"
)

// Categories are the names that may follow +@ and -@, besides "all".
var Categories = strings.Fields("keyspace read write set sortedset list hash string array bitmap hyperloglog " +
	"geo stream pubsub admin fast slow blocking dangerous connection transaction scripting")

// A CommandID is the number of a command in a [Catalog].
type CommandID int

// A Catalog is the commands that rules can name. The zero value is empty. It
// must be complete before any rule is parsed.
type Catalog struct {
	ids      map[string]CommandID
	commands []command
}

type command struct {
	categories  []string
	subcommands []CommandID
}

// Add enters a command, such as "get", or a subcommand of an earlier one, such
// as "config|get". If the name is there already, nothing changes.
func (c *Catalog) Add(name string, categories ...string) CommandID {
	if id, ok := c.ids[name]; ok {
		return id
	}
	if c.ids == nil {
		c.ids = map[string]CommandID{}
	}
	parentName, _, nested := strings.Cut(name, "|")
	if nested {
		parent := c.Add(parentName)
		c.commands[parent].subcommands = append(c.commands[parent].subcommands, CommandID(len(c.commands)))
	}
	c.ids[name] = CommandID(len(c.commands))
	c.commands = append(c.commands, command{categories: categories})
	return c.ids[name]
}

// inCategory returns the commands of a category.
func (c *Catalog) inCategory(category string) (ids []CommandID) {
	for id, command := range c.commands {
		if slices.Contains(command.categories, category) {
			ids = append(ids, CommandID(id))
		}
	}
	return ids
}

// A commandSet has a bit for each command of a catalog.
type commandSet []uint64

func (c *Catalog) newSet(full bool) commandSet {
	set := make(commandSet, (len(c.commands)+63)/64)
	if full {
		for i := range set {
			set[i] = ^uint64(0)
		}
	}
	return set
}

func (s commandSet) has(id CommandID) bool { return s[id>>6]>>(id&63)&1 != 0 }

func (s commandSet) put(id CommandID, in bool) {
	if s[id>>6] &^= 1 << (id & 63); in {
		s[id>>6] |= 1 << (id & 63)
	}
}

func (s commandSet) full() bool {
	return !slices.ContainsFunc(s, func(word uint64) bool { return ^word != 0 })
}
