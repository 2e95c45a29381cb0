package command

import (
	"errors"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var objectCommand = Command{
	Name: "OBJECT", Summary: "Look at how a key is stored.", Arity: -2,
	Subcommands: []Command{
		objectSubcommand("ENCODING", "Return Redis's name for the layout of a value.",
			func(_ *keyspace.Tx, r object.Record, w *resp.Writer) error {
				w.BulkString(encodingName(r))
				return nil
			}),
		objectSubcommand("IDLETIME", "Return the seconds since a key was last used.",
			func(tx *keyspace.Tx, r object.Record, w *resp.Writer) error {
				if tx.CountsUses() {
					return errNoIdleTime
				}
				w.Int(tx.IdleSeconds(r))
				return nil
			}),
		objectSubcommand("REFCOUNT", "Count the keys that share a value, which is always one.",
			func(_ *keyspace.Tx, _ object.Record, w *resp.Writer) error {
				w.Int(1)
				return nil
			}),
		objectSubcommand("FREQ", "Return the logarithmic count of a key's uses, under an LFU policy.",
			func(tx *keyspace.Tx, r object.Record, w *resp.Writer) error {
				if !tx.CountsUses() {
					return errNoFrequency
				}
				w.Int(tx.Frequency(r))
				return nil
			}),
	},
}

const policySwitchNote = "Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

var (
	errNoFrequency = errors.New("ERR An LFU maxmemory policy is not selected, access frequency not tracked. " + policySwitchNote)
	errNoIdleTime  = errors.New("ERR An LFU maxmemory policy is selected, idle time not tracked. " + policySwitchNote)
)

func objectSubcommand(name, summary string, reply func(*keyspace.Tx, object.Record, *resp.Writer) error) Command {
	return Command{
		Name: name, Syntax: "key", Summary: summary, Arity: 3, Keys: KeyAt(2, RO), Flags: ReadOnly | Brief,
		Run: func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
			if r := tx.InspectQuietly(args[2]); r.Exists() {
				return reply(tx, r, w)
			}
			w.Null()
			return nil
		},
	}
}

// mostEmbedded is how long a key and its string may be, together, for Redis to
// call them embstr.
const mostEmbedded = 41

var linkedEncodings = [...]string{
	object.List: "quicklist", object.Set: "hashtable", object.ZSet: "skiplist", object.Hash: "hashtable",
	object.Stream: "stream",
}

func encodingName(r object.Record) string {
	switch {
	case r.Form() == object.Linked:
		return linkedEncodings[r.Type()]
	case r.Form() == object.Integers:
		return "intset"
	case r.Form() == object.Patched:
		return "raw"
	case r.HasDue():
		return "listpackex"
	case r.Type() != object.String:
		return "listpack"
	}
	if _, ok := number.ParseInt(r.Value()); ok {
		return "int"
	}
	if len(r.Entry.Name())+len(r.Value()) <= mostEmbedded {
		return "embstr"
	}
	return "raw"
}
