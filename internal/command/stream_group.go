package command

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var xgroupCommand = Command{
	Name: "XGROUP", Summary: "Manage a stream's consumer groups.", Arity: -2,
	Subcommands: []Command{
		{
			Name: "CREATE", Syntax: "key group id [MKSTREAM] [ENTRIESREAD entries-read]",
			Summary: "Create a group that has read up to an ID, or with $ to the end.",
			Arity:   -5, Keys: KeyAt(2, RW|Insert), Flags: Write | DenyOOM | Brief, Run: runXGroupCreate,
		},
		{
			Name: "SETID", Syntax: "key group id [ENTRIESREAD entries-read]",
			Summary: "Move a group to an ID, or with $ to the end.",
			Arity:   -5, Keys: KeyAt(2, RW|Update), Flags: Write | Brief, Run: runXGroupSetID,
		},
		{
			Name: "DESTROY", Syntax: "key group", Summary: "Remove a group, with its consumers and pending entries.",
			Arity: 4, Keys: KeyAt(2, RW|Delete), Flags: Write, Run: runXGroupDestroy,
		},
		{
			Name: "CREATECONSUMER", Syntax: "key group consumer", Summary: "Add a consumer to a group.",
			Arity: 5, Keys: KeyAt(2, RW|Insert), Flags: Write | DenyOOM | Brief, Run: runXGroupCreateConsumer, Relay: relayedByHandler,
		},
		{
			Name: "DELCONSUMER", Syntax: "key group consumer",
			Summary: "Remove a consumer, and count the pending entries that went with it.",
			Arity:   5, Keys: KeyAt(2, RW|Delete), Flags: Write, Run: runXGroupDelConsumer,
		},
	},
}

var (
	errBusyGroup     = errors.New("BUSYGROUP Consumer Group name already exists")
	errEntriesRead   = errors.New("ERR value for ENTRIESREAD must be positive or -1")
	errGroupNeedsKey = errors.New("ERR The XGROUP subcommand requires the key to exist. " +
		"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.")
)

func errNoGroup(key, group []byte) error {
	return fmt.Errorf("NOGROUP No such consumer group '%s' for key name '%s'", quotableWhole(group), quotableWhole(key))
}

// groupOptions are those of XGROUP CREATE and SETID.
type groupOptions struct {
	createsStream bool
	read          int64
}

func parseGroupOptions(args resp.Args, creating bool) (o groupOptions, err error) {
	o.read = stream.Unknown
	for rest := args[5:]; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch {
		case creating && is(rest[0], "mkstream"):
			o.createsStream = true
		case len(rest) > 1 && is(rest[0], "entriesread"):
			rest = rest[1:]
			if o.read, err = parseInt(rest[0]); o.read < stream.Unknown {
				err = errEntriesRead
			}
		default:
			err = errSubcommandArity("XGROUP", args[1])
		}
	}
	return o, err
}

func (o groupOptions) progress(s stream.Stream, last stream.ID) stream.Progress {
	return stream.Progress{Last: last, Read: min(o.read, s.State().Added)}
}

// editGroup opens the group that a subcommand of XGROUP names. The stream must
// exist, and so must the group if that is required.
func editGroup(tx *keyspace.Tx, args resp.Args, required bool) (stream.Group, error) {
	s, err := tx.EditStream(args[2])
	g := s.Group(args[3])
	switch {
	case !s.Exists():
		err = errGroupNeedsKey
	case err == nil && required && !g.Exists():
		err = errNoGroup(args[2], args[3])
	}
	return g, err
}

func runXGroupCreate(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	o, err := parseGroupOptions(args, true)
	if err != nil {
		return err
	}
	s, err := tx.EditStream(args[2])
	last := s.LastID()
	switch {
	case err != nil:
	case !s.Exists() && !o.createsStream:
		err = errGroupNeedsKey
	case len(args) > 8:
		err = errSubcommandArity("XGROUP", args[1])
	case !isByte(args[4], '$'):
		last, err = parseID(args[4])
	}
	if err != nil {
		return err
	} else if s.Group(args[3]).Exists() {
		return errBusyGroup
	}
	if !s.Exists() {
		s.Create()
		tx.Outcome([]byte("XGROUP"))
		tx.Outcome(args[1:]...)
		logWindow(tx, s)
	}
	s.AddGroup(args[3], o.progress(s, last))
	tx.Notify(s.Object, "xgroup-create")
	w.OK()
	return nil
}

func runXGroupSetID(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	o, err := parseGroupOptions(args, false)
	if err != nil {
		return err
	}
	g, err := editGroup(tx, args, true)
	if err != nil {
		return err
	} else if len(args) > 7 {
		return errSubcommandArity("XGROUP", args[1])
	}
	last := g.Stream().LastID()
	if !isByte(args[4], '$') {
		if last, err = parseIDOrExtreme(args[4], 0); err != nil {
			return err
		}
	}
	g.SetProgress(o.progress(g.Stream(), last))
	tx.Notify(g.Stream().Object, "xgroup-setid")
	w.OK()
	return nil
}

func runXGroupDestroy(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	g, err := editGroup(tx, args, false)
	if w.Flag(g.Exists()); g.Exists() {
		if g.PendingCount() > longStreamWork {
			tx.Yield()
		}
		g.Destroy()
		tx.Notify(g.Stream().Object, "xgroup-destroy")
		tx.Wake(args[2]) // Its blocked readers must be told.
	}
	return err
}

func runXGroupCreateConsumer(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	g, err := editGroup(tx, args, true)
	if err != nil {
		return err
	}
	isNew := !g.Consumer(args[4]).Exists()
	if w.Flag(isNew); isNew {
		visit(tx, g, args[4])
	}
	return nil
}

// visit returns a consumer that has just been seen, and may be new.
func visit(tx *keyspace.Tx, g stream.Group, name []byte) stream.Consumer {
	c, created := g.Visit(name, int64(tx.Now()))
	if created {
		relayConsumer(tx, g, name)
		tx.Notify(g.Stream().Object, "xgroup-createconsumer")
	}
	return c
}

func runXGroupDelConsumer(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	g, err := editGroup(tx, args, true)
	if err != nil {
		return err
	}
	held := 0
	if c := g.Consumer(args[4]); c.Exists() {
		if held = c.PendingCount(); held > longStreamWork {
			tx.Yield()
		}
		g.Dismiss(c)
		tx.Notify(g.Stream().Object, "xgroup-delconsumer")
	}
	w.Int(held)
	return nil
}
