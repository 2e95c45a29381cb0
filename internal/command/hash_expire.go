package command

import (
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
)

const fieldsSyntax = "FIELDS numfields field [field ...]"

var hashExpireCommands = []Command{
	secondsFromNow.fieldSetter("HEXPIRE", "seconds", "Make fields expire after some seconds."),
	millisFromNow.fieldSetter("HPEXPIRE", "milliseconds", "Make fields expire after some milliseconds."),
	unixSeconds.fieldSetter("HEXPIREAT", "unix-time-seconds", "Make fields expire at a Unix time in seconds."),
	unixMillis.fieldSetter("HPEXPIREAT", "unix-time-milliseconds", "Make fields expire at a Unix time in milliseconds."),
	secondsFromNow.fieldGetter("HTTL", "Return the seconds left to each field"),
	millisFromNow.fieldGetter("HPTTL", "Return the milliseconds left to each field"),
	unixSeconds.fieldGetter("HEXPIRETIME", "Return when each field expires, in Unix seconds"),
	unixMillis.fieldGetter("HPEXPIRETIME", "Return when each field expires, in Unix milliseconds"),
	{
		Name: "HPERSIST", Syntax: "key " + fieldsSyntax,
		Summary: "Stop fields from expiring.",
		Arity:   -5, Keys: KeyAt(1, RW|Update), Member: 4, Flags: Write | Fast, Run: runHPersist,
	},
	{
		Name: "HGETEX", Syntax: "key [" + expirySyntax + "|PERSIST] " + fieldsSyntax,
		Summary: "Return the values of fields, and change when they expire.",
		Arity:   -5, Keys: KeyAt(1, RW|Access|Update), Member: -1, Flags: Write | Fast, Run: runHGetEx, Relay: relayHGetEx,
	},
	{
		Name: "HSETEX", Syntax: "key [FNX|FXX] [" + expirySyntax + "|KEEPTTL] FIELDS numfields field value [field value ...]",
		Summary: "Set fields of a hash, and when they expire.",
		Arity:   -6, Keys: KeyAt(1, RW|Update), Member: -2, Flags: Write | DenyOOM | Fast, Run: runHSetEx, Relay: relayHSetEx,
	},
}

// What the commands reply for each field.
const (
	fieldMissing    = -2
	fieldPersistent = -1
	fieldRefused    = 0
	fieldUpdated    = 1
	fieldDeleted    = 2
)

var errNegativeTime = errors.New("ERR invalid expire time, must be >= 0")

// parseForField is [timeScale.parse], within the range that fields allow.
func (s timeScale) parseForField(tx *keyspace.Tx, arg []byte, name string) (object.Deadline, error) {
	d, err := s.parse(tx, arg, 0, name)
	if err == nil && d <= hash.LastDeadline {
		return max(d, 1), nil // The start of 1970 must not be taken for Never.
	}
	switch n, err := parseInt(arg); {
	case err != nil:
		return 0, err
	case n < 0:
		return 0, errNegativeTime
	}
	return 0, errExpireTime(name)
}

// refuseHash returns the error for a command that has bad arguments: Redis
// complains first of the key's type.
func refuseHash(tx *keyspace.Tx, key []byte, otherwise error) error {
	if r := tx.Peek(key); r.Exists() && r.Type() != object.Hash {
		return keyspace.ErrWrongType
	}
	return otherwise
}

// editListed opens the hash of a command that is only a key and a list of fields.
func editListed(tx *keyspace.Tx, args resp.Args) (h hash.Hash, fields resp.Args, err error) {
	if h, err = tx.EditFields(args[1], args[4:], 1); err != nil {
		return h, nil, err
	}
	fields, err = parseFieldList(args[2:])
	return h, fields, err
}

var (
	errNoFields       = errors.New("ERR Mandatory argument FIELDS is missing or not at the right position")
	errFieldCount     = errors.New("ERR Number of fields must be a positive integer")
	errFieldsMismatch = errors.New("ERR The `numfields` parameter must match the number of arguments")
)

func parseFieldList(args resp.Args) (fields resp.Args, err error) {
	if !is(args[0], "fields") {
		return nil, errNoFields
	}
	count, err := parseIntIn(args[1], 1, math.MaxInt, errFieldCount)
	if err == nil && count != len(args)-2 {
		err = errFieldsMismatch
	}
	return args[2:], err
}

func (s timeScale) fieldGetter(name, summary string) Command {
	return Command{
		Name: name, Syntax: "key " + fieldsSyntax, Summary: summary + ": -1 if it does not expire, and -2 if it is missing.",
		Arity: -5, Keys: KeyAt(1, RO|Access), Member: 4, Flags: ReadOnly | Fast,
		Run: func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
			h, err := tx.Hash(args[1])
			if err != nil {
				return err
			}
			fields, err := parseFieldList(args[2:])
			if err != nil {
				return err
			}
			w.Array(len(fields))
			h.FindEach(fields, 1, func(_ int, at dict.Spot) { w.Int64(s.spellField(tx, at)) })
			return nil
		},
	}
}

// spellField rounds a field's deadline up, where a key's goes to the nearest second.
func (s timeScale) spellField(tx *keyspace.Tx, at dict.Spot) int64 {
	if at.Entry == 0 {
		return fieldMissing
	}
	d := hash.Deadline(at.Entry)
	if d == object.Never {
		return fieldPersistent
	}
	if s.inSeconds {
		d += millisPerSecond/2 - 1
	}
	return s.spell(tx, d)
}

func (s timeScale) fieldSetter(name, operand, summary string) Command {
	lowerName := lowerASCII(name)
	return Command{
		Name: name, Syntax: "key " + operand + " [NX|XX|GT|LT] " + fieldsSyntax, Summary: summary,
		Arity: -6, Keys: KeyAt(1, RW|Update), Member: -1, Flags: Write | Fast, Relay: relayHExpire,
		Run: func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
			deadline, err := s.parseForField(tx, args[2], lowerName)
			if err != nil {
				return refuseHash(tx, args[1], err)
			}
			fields, condition, err := parseFieldExpiry(args[3:])
			if err != nil {
				return refuseHash(tx, args[1], err)
			}
			h, err := tx.EditFields(args[1], fields, 1)
			if err == nil {
				expireFields(tx, h, fields, condition, deadline, w)
			}
			return err
		},
	}
}

func expireFields(tx *keyspace.Tx, h hash.Hash, fields resp.Args, c expireCondition, d object.Deadline, w *resp.Writer) {
	w.Array(len(fields))
	h.FindEach(fields, 1, func(i int, at dict.Spot) {
		switch {
		case at.Entry == 0:
			w.Int(fieldMissing)
		case !c.allows(hash.Deadline(at.Entry), d):
			w.Int(fieldRefused)
		default:
			w.Int(expireFieldAt(tx, h, at, fields[i], d))
		}
	})
}

// expireFieldAt gives a field a deadline, or deletes it if that has come.
func expireFieldAt(tx *keyspace.Tx, h hash.Hash, at dict.Spot, name []byte, d object.Deadline) (outcome int) {
	if d <= tx.Now() {
		tx.Notify(h.Object, "hdel", name)
		h.Delete(at)
		tx.CountExpiredFields(1)
		return fieldDeleted
	}
	tx.Notify(h.Object, "hexpire", name)
	h.SetFieldDeadline(at, name, d)
	return fieldUpdated
}

func persistField(tx *keyspace.Tx, h hash.Hash, at dict.Spot, name []byte) (outcome int) {
	switch {
	case at.Entry == 0:
		return fieldMissing
	case hash.Deadline(at.Entry) == object.Never:
		return fieldPersistent
	}
	tx.Notify(h.Object, "hpersist", name)
	h.SetFieldDeadline(at, name, object.Never)
	return fieldUpdated
}

func runHPersist(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	h, fields, err := editListed(tx, args)
	if err != nil {
		return err
	}
	w.Array(len(fields))
	h.FindEach(fields, 1, func(i int, at dict.Spot) { w.Int(persistField(tx, h, at, fields[i])) })
	return nil
}

func runHGetEx(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var o fieldOptions
	if err := o.parse(tx, args[2:], &hgetexSyntax); err != nil {
		return refuseHash(tx, args[1], err)
	}
	h, err := tx.EditFields(args[1], o.fields, 1)
	if err != nil {
		return err
	}
	w.Array(len(o.fields))
	h.FindEach(o.fields, 1, func(i int, at dict.Spot) {
		switch writeFieldValue(w, at.Entry); {
		case at.Entry == 0 || !o.hasLifetime:
		case o.deadline == object.Never:
			persistField(tx, h, at, o.fields[i])
		default:
			expireFieldAt(tx, h, at, o.fields[i], o.deadline)
		}
	})
	return nil
}

func runHSetEx(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var o fieldOptions
	if err := o.parse(tx, args[2:], &hsetexSyntax); err != nil {
		return err
	}
	h, err := tx.EditFields(args[1], o.fields, 2)
	if err != nil {
		return err
	}
	allowed := true
	if o.onlyNew || o.onlyExisting {
		h.FindEach(o.fields, 2, func(_ int, at dict.Spot) { allowed = allowed && (at.Entry == 0) == o.onlyNew })
	}
	if w.Flag(allowed); !allowed {
		return nil
	}
	h.SetAll(o.fields, o.deadline)
	notifyFields(tx, h, "hset", o.fields)
	switch {
	case o.deadline <= object.Never:
	case o.deadline > tx.Now():
		notifyFields(tx, h, "hexpire", o.fields)
	default:
		notifyFields(tx, h, "hdel", o.fields)
		tx.CountExpiredFields(h.DeleteAll(o.fields, 2))
	}
	return nil
}

func notifyFields(tx *keyspace.Tx, h hash.Hash, event string, pairs resp.Args) {
	for i := 0; i < len(pairs); i += 2 {
		tx.Notify(h.Object, event, pairs[i])
	}
}
