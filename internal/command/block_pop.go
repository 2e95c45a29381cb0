package command

import (
	"errors"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/list"
)

var blockingListCommands = []Command{
	{
		Name: "BLPOP", Syntax: "key [key ...] timeout",
		Summary: "Take an element from the left of the first list that has one, or wait for one.",
		Arity:   -3, Keys: popKeys, Flags: Write | Blocking | Brief, Run: blockingPop(object.List, popListEnd(list.Left), "LPOP"),
		Events: event("lpop"), Relay: relayedByHandler,
	},
	{
		Name: "BRPOP", Syntax: "key [key ...] timeout",
		Summary: "Take an element from the right of the first list that has one, or wait for one.",
		Arity:   -3, Keys: popKeys, Flags: Write | Blocking | Brief, Run: blockingPop(object.List, popListEnd(list.Right), "RPOP"),
		Events: event("rpop"), Relay: relayedByHandler,
	},
	{
		Name: "BLMPOP", Syntax: "timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]",
		Summary: "Like LMPOP, but wait if the lists are empty.",
		Arity:   -5, Keys: KeysCounted(2, 1, RW|Access|Delete), Flags: Write | Blocking,
		Run: blockingMultiPop(object.List, "left", "right", runLMPop), Events: multiPopEvents(2, "left", "lpop", "rpop"),
		Relay: relayAs("LMPOP", 2, 0),
	},
	{
		Name: "BLMOVE", Syntax: "source destination LEFT|RIGHT LEFT|RIGHT timeout",
		Summary: "Like LMOVE, but wait if the source is empty.",
		Arity:   6, Keys: moveKeys, Flags: Write | DenyOOM | Blocking | Brief, Run: runBLMove, Relay: relayAs("LMOVE", 1, 1),
	},
	{
		Name: "BRPOPLPUSH", Syntax: "source destination timeout",
		Summary: "The same as BLMOVE with RIGHT LEFT.",
		Arity:   4, Keys: moveKeys, Flags: Write | DenyOOM | Blocking | Brief, Run: runBRPopLPush, Relay: relayAs("RPOPLPUSH", 1, 1),
	},
}

var blockingZSetCommands = []Command{
	{
		Name: "BZPOPMIN", Syntax: "key [key ...] timeout",
		Summary: "Take the lowest member of the first sorted set that has one, or wait for one.",
		Arity:   -3, Keys: popKeys, Flags: Write | Blocking | Fast, Run: blockingPop(object.ZSet, popZSetEnd(false), "ZPOPMIN"),
		Events: event("zpopmin"), Relay: relayedByHandler,
	},
	{
		Name: "BZPOPMAX", Syntax: "key [key ...] timeout",
		Summary: "Take the highest member of the first sorted set that has one, or wait for one.",
		Arity:   -3, Keys: popKeys, Flags: Write | Blocking | Fast, Run: blockingPop(object.ZSet, popZSetEnd(true), "ZPOPMAX"),
		Events: event("zpopmax"), Relay: relayedByHandler,
	},
	{
		Name: "BZMPOP", Syntax: "timeout numkeys key [key ...] MIN|MAX [COUNT count]",
		Summary: "Like ZMPOP, but wait if the sorted sets are empty.",
		Arity:   -5, Keys: KeysCounted(2, 1, RW|Access|Delete), Flags: Write | Blocking,
		Run: blockingMultiPop(object.ZSet, "min", "max", runZMPop), Events: multiPopEvents(2, "min", "zpopmin", "zpopmax"),
		Relay: relayAs("ZMPOP", 2, 0),
	},
}

var clientUnblockCommand = Command{
	Name: "UNBLOCK", Syntax: "id [TIMEOUT|ERROR]", Summary: "End the wait of a blocked client.",
	Arity: -3, Flags: Admin | aboutClient, Serve: serveClientUnblock,
}

// popKeys are all arguments but the timeout.
var popKeys = KeyRange(1, -2, 1, RW|Access|Delete)

var (
	errUnblockReason = errors.New("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	errUnblocked     = errors.New("UNBLOCKED client unblocked via CLIENT UNBLOCK")
)

// A popFunc moves an element of key to the reply, if there is one.
type popFunc func(tx *keyspace.Tx, key []byte, w *resp.Writer) (found bool, err error)

// blockingPop waits to do what the command of the given name does.
func blockingPop(kind object.Type, pop popFunc, name string) runFunc {
	relayed := []byte(name)
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		keys := args[1 : len(args)-1]
		timeout, err := parseTimeout(tx, args[len(args)-1])
		if err != nil {
			return err
		}
		for _, key := range keys {
			if found, err := pop(tx, key, w); err != nil {
				return err
			} else if found {
				tx.Relay(relayed, key)
				return nil
			}
			tx.Settle() // Each edit is compared with all that are open.
		}
		w.NullArray()
		return &wait{keys: keys, kind: kind, timeout: timeout}
	}
}

func popListEnd(side list.Side) popFunc {
	return func(tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) {
		l, err := tx.EditList(key)
		if err != nil || !l.Exists() {
			return false, err
		}
		var room list.Digits
		w.Array(2)
		w.Bulk(key)
		w.Bulk(l.Peek(side, &room))
		l.Drop(side, 1)
		return true, nil
	}
}

func popZSetEnd(reverse bool) popFunc {
	return func(tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) {
		z, err := tx.EditZSet(key)
		if err != nil || z.Len() == 0 {
			return false, err
		}
		s := z.Whole().Slice(0, 1, reverse)
		w.Array(3)
		w.Bulk(key)
		writeScored(w, z.At(s.From))
		z.DeleteSpan(s)
		return true, nil
	}
}

// blockingMultiPop adds a timeout to LMPOP or ZMPOP.
func blockingMultiPop(kind object.Type, low, high string, pop runFunc) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		keys, _, _, err := parseMultiPop(args[2:], low, high)
		if err != nil {
			return err
		}
		timeout, err := parseTimeout(tx, args[1])
		if err != nil {
			return err
		}
		for _, key := range keys {
			if tx.Peek(key).Exists() {
				return pop(tx, args[1:], w) // The timeout stands where the name would.
			}
		}
		w.NullArray()
		return &wait{keys: keys, kind: kind, timeout: timeout}
	}
}

func runBLMove(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	from, to, err := parseMove(args)
	if err != nil {
		return err
	}
	return moveOrWait(tx, args, w, from, to)
}

func runBRPopLPush(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return moveOrWait(tx, args, w, list.Right, list.Left)
}

func moveOrWait(tx *keyspace.Tx, args resp.Args, w *resp.Writer, from, to list.Side) error {
	timeout, err := parseTimeout(tx, args[len(args)-1])
	if err != nil {
		return err
	}
	if tx.Peek(args[1]).Exists() {
		return moveElement(tx, args, w, from, to)
	}
	w.Null()
	return &wait{keys: args[1:2], kind: object.List, timeout: timeout}
}

func serveClientUnblock(s *Session, args resp.Args, w *resp.Writer) error {
	var b *blockage
	reply := func(w *resp.Writer) { b.timedOut(w) }
	switch {
	case len(args) > 4:
		return errSubcommandArity("CLIENT", args[1])
	case len(args) == 3 || is(args[3], "timeout"):
	case is(args[3], "error"):
		reply = func(w *resp.Writer) {
			s.engine.ledger.fail(b.command)
			s.fail(w, errUnblocked)
		}
	default:
		return errUnblockReason
	}
	id, err := parseInt(args[2])
	if err != nil {
		return err
	}
	if target := s.engine.clients.find(id); target != nil {
		b = target.blocked.Load()
	}
	w.Flag(b != nil && b.command != nil && b.interrupt(reply))
	return nil
}
