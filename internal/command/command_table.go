package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/resp"
)

// Groups returns the commands that this package implements.
func Groups() []Group {
	return []Group{
		{"string", "Strings", AtString, stringCommands},
		{"hash", "Hashes", AtHash, slices.Concat(hashCommands, hashExpireCommands)},
		{"set", "Sets", AtSet, setCommands},
		{"sorted-set", "Sorted sets", AtSortedSet, slices.Concat(zsetCommands, blockingZSetCommands)},
		{"list", "Lists", AtList, slices.Concat(listCommands, blockingListCommands)},
		{"bitmap", "Bitmaps", AtBitmap, bitmapCommands},
		{"hyperloglog", "HyperLogLogs", AtHyperLogLog, hyperLogLogCommands},
		{"geo", "Places", AtGeo, geoCommands},
		{"stream", "Streams", AtStream, streamCommands},
		{"generic", "Keys", AtKeyspace, slices.Concat(keyCommands, dumpCommands, expireCommands, scanCommands, keySearchCommands)},
		{"generic", "Keys", 0, slices.Concat(sortCommands, waitCommands)},
		{"hash", "Hashes", AtHash, []Command{hscanCommand, hpageCommand, mhgetCommand}},
		{"set", "Sets", AtSet, []Command{sscanCommand, spageCommand}},
		{"sorted-set", "Sorted sets", AtSortedSet, []Command{zscanCommand, zpageCommand}},
		{"pubsub", "Publish and subscribe", 0, pubSubCommands},
		{"transactions", "Transactions", AtTransaction, multiCommands},
		{"connection", "Connections", AtConnection, slices.Concat(connectionCommands, clientCommands)},
		{"server", "The server", 0, slices.Concat(databaseCommands, adminCommands, aclCommands, infoCommands, lolwutCommands, introspectCommands, roleCommands, moduleCommands)},
		{"cluster", "Cluster", 0, clusterCommands},
	}
}

// A Table finds commands by name.
type Table struct {
	names index
	// declared is every command and subcommand, renamed or not, as catalog numbers them.
	declared []*Command
	catalog  acl.Catalog
}

// NewTable returns a table of the groups' commands, with the renames applied. A
// command that is declared again gains subcommands, or has some replaced.
func NewTable(groups []Group, renames []config.Rename) (*Table, error) {
	t := new(Table)
	for _, group := range groups {
		for _, c := range group.Commands {
			if earlier := t.names.remove(c.Name); earlier != nil {
				c = extend(*earlier, c)
			}
			t.names.add(c.Name, declare(c, &group, ""))
		}
	}
	t.catalogue()
	for _, r := range renames {
		c := t.names.remove(r.From)
		switch {
		case c == nil:
			// Hardened configurations list commands that Riffle lacks, and that
			// nobody can therefore call.
			if r.To != "" {
				return nil, fmt.Errorf("rename-command: there is no command %q", r.From)
			}
		case t.names.find([]byte(r.To)) != nil:
			return nil, fmt.Errorf("rename-command: the new name of %q is taken", r.From)
		case r.To != "":
			t.names.add(r.To, c)
		}
	}
	return t, nil
}

func extend(c, more Command) Command {
	kept := slices.DeleteFunc(slices.Clone(c.Subcommands), func(sub Command) bool {
		return slices.ContainsFunc(more.Subcommands, func(other Command) bool { return other.Name == sub.Name })
	})
	c.Subcommands = slices.Concat(kept, more.Subcommands)
	return c
}

func declare(c Command, group *Group, prefix string) *Command {
	c.group, c.fullName = group, prefix+strings.ToLower(c.Name)
	c.Categories |= group.Categories
	if c.Events == nil {
		c.Events = usualEvents(&c)
	}
	c.guardCopies()
	if c.root == nil {
		c.root = []byte(c.Name)
	}
	if len(c.Subcommands) > 0 {
		c.children = new(index)
		for _, sub := range append(slices.Clip(c.Subcommands), helpCommand(&c)) {
			sub.Categories, sub.root = sub.Categories|c.Categories, c.root
			c.children.add(sub.Name, declare(sub, group, c.fullName+"|"))
		}
	}
	return &c
}

func helpCommand(parent *Command) Command {
	return Command{
		Name: "HELP", Summary: "Describe the subcommands.", Arity: 2, Flags: Loading | Stale,
		Serve: func(_ *Session, _ resp.Args, w *resp.Writer) error {
			writeHelp(w, parent.Name, parent.children.all())
			return nil
		},
	}
}

func writeHelp(w *resp.Writer, parent string, subs []*Command) {
	w.Array(1 + 2*len(subs))
	w.Status(parent + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
	for _, sub := range subs {
		w.Status(strings.TrimSpace(sub.Name + " " + sub.Syntax))
		w.Status("    " + sub.Summary)
	}
}

// Resolve returns the command or subcommand that args call, which may be
// rubbish. It returns nil if there is none, and ok if the arity fits too.
func (t *Table) Resolve(args resp.Args) (c *Command, ok bool) {
	c = t.names.find(args[0])
	if c != nil && c.children != nil && len(args) > 1 {
		c = c.children.find(args[1])
	}
	return c, c != nil && c.accepts(len(args))
}

// refusal explains why Resolve did not accept args.
func (t *Table) refusal(args resp.Args) error {
	const mostQuoted = 128
	if c, _ := t.Resolve(args); c != nil {
		return errArity(c.fullName)
	}
	if t.names.find(args[0]) != nil {
		return fmt.Errorf("ERR unknown subcommand '%s'. Try %s HELP.", quotable(args[1], mostQuoted), strings.ToUpper(string(args[0])))
	}
	text := "ERR unknown command '" + quotable(args[0], mostQuoted) + "'"
	if len(args) > 1 {
		var quoted string
		for i := 1; i < len(args) && len(quoted) < mostQuoted; i++ {
			quoted += "'" + quotable(args[i], mostQuoted-len(quoted)) + "' "
		}
		text += ", with args beginning with: " + quoted
	}
	return errors.New(text)
}
