package command

import (
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var expireCommands = []Command{
	secondsFromNow.setter("EXPIRE", "seconds", "Make a key expire after some seconds."),
	millisFromNow.setter("PEXPIRE", "milliseconds", "Make a key expire after some milliseconds."),
	unixSeconds.setter("EXPIREAT", "unix-time-seconds", "Make a key expire at a Unix time in seconds."),
	unixMillis.setter("PEXPIREAT", "unix-time-milliseconds", "Make a key expire at a Unix time in milliseconds."),
	secondsFromNow.getter("TTL", "Return the seconds left to a key"),
	millisFromNow.getter("PTTL", "Return the milliseconds left to a key"),
	unixSeconds.getter("EXPIRETIME", "Return when a key expires, in Unix seconds"),
	unixMillis.getter("PEXPIRETIME", "Return when a key expires, in Unix milliseconds"),
	{
		Name: "PERSIST", Syntax: "key",
		Summary: "Stop a key from expiring.",
		Arity:   2, Keys: KeyAt(1, RW|Update), Flags: Write | Fast, Run: runPersist,
	},
}

// A timeScale is one of the ways in which commands spell a deadline.
type timeScale struct{ inSeconds, fromNow bool }

var (
	secondsFromNow = timeScale{inSeconds: true, fromNow: true}
	millisFromNow  = timeScale{fromNow: true}
	unixSeconds    = timeScale{inSeconds: true}
	unixMillis     = timeScale{}
)

const millisPerSecond = 1000

var (
	errNXWithOthers = errors.New("ERR NX and XX, GT or LT options at the same time are not compatible")
	errGTWithLT     = errors.New("ERR GT and LT options at the same time are not compatible")
)

// parse reads an argument of the named command. The deadline may be long past,
// and so be negative or equal object.Never.
func (s timeScale) parse(tx *keyspace.Tx, arg []byte, lowest int64, name string) (object.Deadline, error) {
	n, err := parseInt(arg)
	if err != nil {
		return 0, err
	}
	valid := n >= lowest
	if s.inSeconds {
		valid = valid && math.MinInt64/millisPerSecond <= n && n <= math.MaxInt64/millisPerSecond
		n *= millisPerSecond
	}
	if s.fromNow {
		n, err = addInts(n, int64(tx.Now()))
	}
	if !valid || err != nil {
		return 0, errExpireTime(name)
	}
	return object.Deadline(n), nil
}

func (s timeScale) parsePositive(tx *keyspace.Tx, arg []byte, name string) (object.Deadline, error) {
	return s.parse(tx, arg, 1, name)
}

// spell is the reverse of parse, to the nearest unit.
func (s timeScale) spell(tx *keyspace.Tx, d object.Deadline) int64 {
	if s.fromNow {
		d -= tx.Now()
	}
	if s.inSeconds {
		return int64((uint64(d) + millisPerSecond/2) / millisPerSecond)
	}
	return int64(d)
}

func (s timeScale) getter(name, summary string) Command {
	return Command{
		Name: name, Syntax: "key", Summary: summary + ": -1 if it does not expire, and -2 if it is missing.",
		Arity: 2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Fast,
		Run: func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
			switch r := tx.Inspect(args[1]); {
			case !r.Exists():
				w.Int(-2)
			case r.Deadline() == object.Never:
				w.Int(-1)
			default:
				w.Int64(s.spell(tx, r.Deadline()))
			}
			return nil
		},
	}
}

func (s timeScale) setter(name, operand, summary string) Command {
	lowerName := lowerASCII(name)
	return Command{
		Name: name, Syntax: "key " + operand + " [NX|XX|GT|LT]", Summary: summary,
		Arity: -3, Keys: KeyAt(1, RW|Update), Flags: Write | Fast, Events: deadlineEvents, Relay: relayDeadline,
		Run: func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
			condition, err := parseExpireCondition(args[3:])
			if err != nil {
				return err
			}
			deadline, err := s.parse(tx, args[2], math.MinInt64, lowerName)
			if err != nil {
				return err
			}
			o, err := tx.Edit(args[1], object.None)
			allowed := o.Exists() && condition.allows(o.Deadline(), deadline)
			if w.Flag(allowed); allowed {
				expireAt(tx, o, deadline)
			}
			return err
		},
	}
}

// expireAt gives o a deadline, or deletes it if that has come.
func expireAt(tx *keyspace.Tx, o *object.Object, d object.Deadline) {
	if d <= tx.Now() {
		tx.Unlink(o.Key())
	} else {
		o.SetDeadline(d)
	}
}

type expireCondition struct{ nx, xx, gt, lt bool }

func parseExpireCondition(args resp.Args) (c expireCondition, err error) {
	for _, arg := range args {
		if !c.add(arg) {
			return c, fmt.Errorf("ERR Unsupported option %s", quotableWhole(arg))
		}
	}
	switch {
	case c.nx && (c.xx || c.gt || c.lt):
		err = errNXWithOthers
	case c.gt && c.lt:
		err = errGTWithLT
	}
	return c, err
}

// add takes in an option, and reports whether arg is one.
func (c *expireCondition) add(arg []byte) bool {
	switch {
	case is(arg, "nx"):
		c.nx = true
	case is(arg, "xx"):
		c.xx = true
	case is(arg, "gt"):
		c.gt = true
	case is(arg, "lt"):
		c.lt = true
	default:
		return false
	}
	return true
}

func (c expireCondition) allows(old, next object.Deadline) bool {
	if old == object.Never {
		return !c.xx && !c.gt
	}
	return !c.nx && (!c.gt || next > old) && (!c.lt || next < old)
}

func runPersist(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	o, err := tx.Edit(args[1], object.None)
	expiring := o.Deadline() != object.Never
	if w.Flag(expiring); expiring {
		o.SetDeadline(object.Never)
	}
	return err
}
