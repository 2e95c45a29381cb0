package command

import (
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var putCommands = []Command{
	{
		Name: "SET", Syntax: "key value [NX|XX|" + comparisonSyntax + "] [GET] [" + expirySyntax + "|KEEPTTL]",
		Summary: "Make a key hold a string, whatever it held before.",
		Arity:   -3, Keys: KeyAt(1, RW|Access|Update|VariableFlags), Flags: Write | DenyOOM | Brief, Run: runSet, Events: setEvents,
		Relay: relaySet,
	},
	{
		Name: "SETNX", Syntax: "key value",
		Summary: "Set a string unless its key exists.",
		Arity:   3, Keys: KeyAt(1, OW|Insert), Flags: Write | DenyOOM | Fast, Run: runMSetNX, Events: event("set"),
	},
	{
		Name: "SETEX", Syntax: "key seconds value",
		Summary: "Set a string that expires after some seconds.",
		Arity:   4, Keys: KeyAt(1, OW|Update), Flags: Write | DenyOOM | Brief, Run: settingFor(secondsFromNow, "setex"), Events: setEvents,
		Relay: relayString,
	},
	{
		Name: "PSETEX", Syntax: "key milliseconds value",
		Summary: "Set a string that expires after some milliseconds.",
		Arity:   4, Keys: KeyAt(1, OW|Update), Flags: Write | DenyOOM | Brief, Run: settingFor(millisFromNow, "psetex"), Events: setEvents,
		Relay: relayString,
	},
	{
		Name: "GETSET", Syntax: "key value",
		Summary: "Set a string, and return the one that it replaces.",
		Arity:   3, Keys: KeyAt(1, RW|Access|Update), Flags: Write | DenyOOM | Fast, Run: runGetSet, Events: event("set"),
	},
	{
		Name: "MSET", Syntax: "key value [key value ...]",
		Summary: "Set several strings at once.",
		Arity:   -3, Keys: KeyRange(1, -1, 2, OW|Update), Flags: Write | DenyOOM | Brief, Run: runMSet, Events: event("set"),
	},
	{
		Name: "MSETNX", Syntax: "key value [key value ...]",
		Summary: "Set several strings at once, unless any of their keys exists.",
		Arity:   -3, Keys: KeyRange(1, -1, 2, OW|Insert), Flags: Write | DenyOOM | Brief, Run: runMSetNX, Events: event("set"),
	},
	{
		Name: "MSETEX", Syntax: "numkeys key value [key value ...] [NX|XX] [" + expirySyntax + "|KEEPTTL]",
		Summary: "Set several strings at once, with one condition and one expiry for all.",
		Arity:   -4, Keys: KeysCounted(1, 2, OW|Update), Flags: Write | DenyOOM | Brief, Run: runMSetEx, Events: mSetExEvents,
		Relay: relayMSetEx,
	},
}

var (
	errMSetExCount = errors.New("ERR invalid numkeys value")
	errMSetExPairs = errors.New("ERR wrong number of key-value pairs")
)

func runSet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	if len(args) > 3 {
		return setWithOptions(tx, args, w)
	}
	tx.SetString(args[1], args[2], object.Never)
	w.OK()
	return nil
}

func setWithOptions(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var opts stringOptions
	if err := opts.parse(args[3:], optCondition|optGet|optExpiry|optKeepTTL, repeatable); err != nil {
		return err
	}
	deadline, err := opts.deadline(tx, "set")
	if err != nil {
		return err
	}
	if opts.has(optGet) {
		if err := runGet(tx, args, w); err != nil {
			return err
		}
	}
	admitted, err := opts.admit(tx, args[1])
	if admitted {
		opts.put(tx, args[1], args[2], deadline)
	}
	switch {
	case opts.has(optGet):
	case admitted:
		w.OK()
	default:
		w.Null()
	}
	return err
}

// admit reports whether key meets the options' conditions.
func (o *stringOptions) admit(tx *keyspace.Tx, key []byte) (bool, error) {
	if !o.has(optCondition) {
		return true, nil
	}
	switch r := tx.Peek(key); {
	case !r.Exists():
		return !o.has(optXX | optIfEq | optIfDEq), nil
	case o.has(optNX):
		return false, nil
	case !o.has(optComparison):
		return true, nil
	case r.Type() != object.String:
		return false, keyspace.ErrWrongType
	default:
		return compareString(r.Value(), o.given, o.operands[comparand])
	}
}

// put sets key, with the lifetime that the options ask for.
func (o *stringOptions) put(tx *keyspace.Tx, key, value []byte, d object.Deadline) {
	if o.has(optExpiry) && d <= tx.Now() {
		tx.Unlink(key)
		return
	}
	if o.has(optKeepTTL) {
		if r := tx.Peek(key); r.Exists() {
			d = r.Deadline()
		}
	}
	tx.SetString(key, value, d)
}

func settingFor(scale timeScale, name string) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		deadline, err := scale.parsePositive(tx, args[2], name)
		if err != nil {
			return err
		}
		tx.SetString(args[1], args[3], deadline)
		w.OK()
		return nil
	}
}

func runGetSet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	if err := runGet(tx, args, w); err != nil {
		return err
	}
	tx.SetString(args[1], args[2], object.Never)
	return nil
}

func runMSet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	if len(args)%2 == 0 {
		return errArity("mset")
	}
	for i := 1; i < len(args); i += 2 {
		tx.SetString(args[i], args[i+1], object.Never)
	}
	w.OK()
	return nil
}

func runMSetNX(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	if len(args)%2 == 0 {
		return errArity("msetnx")
	}
	opts := stringOptions{given: optNX}
	return opts.putAll(tx, args[1:], object.Never, w)
}

func runMSetEx(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	count, err := parseIntIn(args[1], 1, math.MaxInt32, errMSetExCount)
	if err != nil {
		return err
	}
	end := 2 + 2*count
	if end > len(args) {
		return errMSetExPairs
	}
	var opts stringOptions
	if err := opts.parse(args[end:], optPresence|optExpiry|optKeepTTL, repeatable); err != nil {
		return err
	}
	deadline, err := opts.deadline(tx, "msetex")
	if err != nil {
		return err
	}
	return opts.putAll(tx, args[2:end], deadline, w)
}

// putAll sets every pair or none, and replies which.
func (o *stringOptions) putAll(tx *keyspace.Tx, pairs resp.Args, d object.Deadline, w *resp.Writer) error {
	for i := 0; i < len(pairs); i += 2 {
		if admitted, err := o.admit(tx, pairs[i]); !admitted {
			w.Flag(false)
			return err
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		o.put(tx, pairs[i], pairs[i+1], d)
	}
	w.Flag(true)
	return nil
}
