package command

import (
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/list"
)

var listCommands = []Command{
	{
		Name: "LPUSH", Syntax: "key element [element ...]",
		Summary: "Add elements on the left of a list, one by one, and return its length.",
		Arity:   -3, Keys: KeyAt(1, RW|Insert), Flags: Write | DenyOOM | Fast, Run: runLPush,
	},
	{
		Name: "RPUSH", Syntax: "key element [element ...]",
		Summary: "Add elements on the right of a list, and return its length.",
		Arity:   -3, Keys: KeyAt(1, RW|Insert), Flags: Write | DenyOOM | Fast, Run: runRPush,
	},
	{
		Name: "LPUSHX", Syntax: "key element [element ...]",
		Summary: "Like LPUSH, but only if the list exists.",
		Arity:   -3, Keys: KeyAt(1, RW|Insert), Flags: Write | DenyOOM | Fast, Run: runLPushX, Events: event("lpush"),
	},
	{
		Name: "RPUSHX", Syntax: "key element [element ...]",
		Summary: "Like RPUSH, but only if the list exists.",
		Arity:   -3, Keys: KeyAt(1, RW|Insert), Flags: Write | DenyOOM | Fast, Run: runRPushX, Events: event("rpush"),
	},
	{
		Name: "LPOP", Syntax: "key [count]",
		Summary: "Take elements from the left.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Delete), Flags: Write | Fast, Run: runLPop,
	},
	{
		Name: "RPOP", Syntax: "key [count]",
		Summary: "Take elements from the right.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Delete), Flags: Write | Fast, Run: runRPop,
	},
	{
		Name: "LMPOP", Syntax: "numkeys key [key ...] LEFT|RIGHT [COUNT count]",
		Summary: "Take elements from the first of several lists that has any.",
		Arity:   -4, Keys: KeysCounted(1, 1, RW|Access|Delete), Flags: Write, Run: runLMPop, Events: multiPopEvents(1, "left", "lpop", "rpop"),
	},
	{
		Name: "LMOVE", Syntax: "source destination LEFT|RIGHT LEFT|RIGHT",
		Summary: "Move an element from an end of one list to an end of another, and return it.",
		Arity:   5, Keys: moveKeys, Flags: Write | DenyOOM | Brief, Run: runLMove,
	},
	{
		Name: "RPOPLPUSH", Syntax: "source destination",
		Summary: "The same as LMOVE with RIGHT LEFT.",
		Arity:   3, Keys: moveKeys, Flags: Write | DenyOOM | Brief, Run: runRPopLPush,
	},
	{
		Name: "LLEN", Syntax: "key",
		Summary: "Count the elements.",
		Arity:   2, Keys: KeyAt(1, RO), Flags: ReadOnly | Fast, Run: runLLen,
	},
	{
		Name: "LINDEX", Syntax: "key index",
		Summary: "Return the element at an index.",
		Arity:   3, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Brief, Run: runLIndex,
	},
	{
		Name: "LRANGE", Syntax: "key start stop",
		Summary: "Return the elements from one index to another.",
		Arity:   4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: runLRange,
	},
	{
		Name: "LPOS", Syntax: "key element [RANK rank] [COUNT count] [MAXLEN length]",
		Summary: "Return the indexes at which an element occurs.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: runLPos,
	},
	{
		Name: "LSET", Syntax: "key index element",
		Summary: "Replace the element at an index.",
		Arity:   4, Keys: KeyAt(1, RW|Update), Flags: Write | DenyOOM | Brief, Run: runLSet,
	},
	{
		Name: "LINSERT", Syntax: "key BEFORE|AFTER pivot element",
		Summary: "Add an element beside the first that equals the pivot.",
		Arity:   5, Keys: KeyAt(1, RW|Insert), Flags: Write | DenyOOM, Run: runLInsert, Events: noEvent,
	},
	{
		Name: "LREM", Syntax: "key count element",
		Summary: "Remove occurrences of an element: from the right if count is negative, and all if it is 0.",
		Arity:   4, Keys: KeyAt(1, RW|Delete), Flags: Write, Run: runLRem,
	},
	{
		Name: "LTRIM", Syntax: "key start stop",
		Summary: "Keep only the elements from one index to another.",
		Arity:   4, Keys: KeyAt(1, RW|Delete), Flags: Write, Run: runLTrim,
	},
}

// moveKeys are the keys of a command that moves one element between two.
var moveKeys = KeyAt(1, RW|Access|Delete).And(KeyAt(2, RW|Insert))

var (
	errIndexRange = errors.New("ERR index out of range")
	errZeroRank   = errors.New("ERR RANK can't be zero: use 1 to start from the first match, " +
		"2 from the second ... or use negative to start from the end of the list")
	errNegativeCount  = errors.New("ERR COUNT can't be negative")
	errNegativeMaxLen = errors.New("ERR MAXLEN can't be negative")
)

// parseSide parses one of two words, which stand for left and right.
func parseSide(arg []byte, left, right string) (list.Side, error) {
	switch {
	case is(arg, left):
		return list.Left, nil
	case is(arg, right):
		return list.Right, nil
	}
	return 0, errSyntax
}

// parseSided parses a number of elements, which a minus sign counts from the right.
func parseSided(arg []byte) (n int, from list.Side, err error) {
	if n, err = parseIntIn(arg, -math.MaxInt, math.MaxInt, nil); n < 0 {
		return -n, list.Right, nil
	}
	return n, list.Left, err
}

// parseListIndex parses an index of l, which counts from the end if it is
// negative. The result may be out of range.
func parseListIndex(arg []byte, l list.List) (int, error) {
	index, err := parseInt(arg)
	if index < 0 {
		index += int64(l.Len())
	}
	return int(index), err
}

// zeroIsAll returns a limit for which 0 means that there is none.
func zeroIsAll(limit int) int {
	if limit == 0 {
		return math.MaxInt
	}
	return limit
}

func runLLen(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	l, err := tx.List(args[1])
	if err == nil {
		w.Int(l.Len())
	}
	return err
}

func runLIndex(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	l, err := tx.List(args[1])
	if err != nil || !l.Exists() {
		w.Null()
		return err
	}
	index, err := parseListIndex(args[2], l)
	if err != nil || index < 0 || index >= l.Len() {
		w.Null()
		return err
	}
	var room list.Digits
	w.Bulk(l.At(index, &room))
	return nil
}

func runLSet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	l, err := tx.EditList(args[1])
	if err != nil {
		return err
	}
	if !l.Exists() {
		return errNoSuchKey
	}
	index, err := parseListIndex(args[2], l)
	if err != nil {
		return err
	}
	if !l.Set(index, args[3]) {
		return errIndexRange
	}
	w.OK()
	return nil
}

// openRange opens the list of a "key start stop", and selects from..to in it.
func openRange(args resp.Args, open func([]byte) (list.List, error)) (l list.List, from, to int, err error) {
	start, err := parseInt(args[2])
	if err != nil {
		return l, 0, 0, err
	}
	stop, err := parseInt(args[3])
	if err != nil {
		return l, 0, 0, err
	}
	if l, err = open(args[1]); err == nil {
		from, to = clampRange(start, stop, l.Len())
	}
	return l, from, to, err
}

func runLRange(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	l, from, to, err := openRange(args, tx.List)
	if err == nil {
		expectReads(tx, to-from)
		w.Array(to - from)
		l.Walk(from, to-from, list.Right, w.Bulk)
	}
	return err
}

func runLTrim(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	l, from, to, err := openRange(args, tx.EditList)
	if err == nil && l.Exists() {
		l.Trim(from, l.Len()-to)
	}
	w.OK()
	return err
}

// expectSearch yields before a search among so many elements of l for so many
// matches, unless that is short. Those of a long queue mostly end near its head.
func expectSearch(tx *keyspace.Tx, l list.List, text []byte, from list.Side, matches, among int) {
	const head = 1000
	if min(among, l.Len()) <= longRead {
		return
	}
	l.Search(text, from, head, func(int) bool {
		matches--
		return matches > 0
	})
	if matches > 0 {
		tx.Yield()
	}
}

func runLInsert(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	side, err := parseSide(args[2], "before", "after")
	if err != nil {
		return err
	}
	l, err := tx.EditList(args[1])
	if err != nil {
		return err
	}
	switch expectSearch(tx, l, args[3], list.Left, 1, l.Len()); {
	case !l.Exists():
		w.Int(0)
	case l.Insert(args[3], side, args[4]):
		tx.Notify(l.Object, "linsert")
		w.Int(l.Len())
	default:
		w.Int(-1)
	}
	return nil
}

func runLRem(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	most, from, err := parseSided(args[2])
	if err != nil {
		return err
	}
	l, err := tx.EditList(args[1])
	if err == nil {
		expectSearch(tx, l, args[3], from, zeroIsAll(most), l.Len())
		w.Int(l.Delete(args[3], from, zeroIsAll(most)))
	}
	return err
}

// A listSearch is the options of LPOS.
type listSearch struct {
	from                list.Side
	rank, count, maxLen int
	counted             bool
}

func parseListSearch(args resp.Args) (s listSearch, err error) {
	s.rank, s.count = 1, 1
	for ; len(args) > 0 && err == nil; args = args[2:] {
		switch {
		case len(args) < 2:
			return s, errSyntax
		case is(args[0], "rank"):
			if s.rank, s.from, err = parseSided(args[1]); err == nil && s.rank == 0 {
				err = errZeroRank
			}
		case is(args[0], "count"):
			s.count, err = parseIntIn(args[1], 0, math.MaxInt, errNegativeCount)
			s.counted = true
		case is(args[0], "maxlen"):
			s.maxLen, err = parseIntIn(args[1], 0, math.MaxInt, errNegativeMaxLen)
		default:
			err = errSyntax
		}
	}
	return s, err
}

func runLPos(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := parseListSearch(args[3:])
	if err != nil {
		return err
	}
	l, err := tx.List(args[1])
	if err != nil {
		return err
	}
	mark, found := w.Len(), 0
	expectSearch(tx, l, args[2], s.from, max(s.rank, zeroIsAll(s.count)), zeroIsAll(s.maxLen))
	l.Search(args[2], s.from, zeroIsAll(s.maxLen), func(index int) bool {
		if s.rank--; s.rank <= 0 {
			w.Int(index)
			found++
		}
		return found < zeroIsAll(s.count)
	})
	if s.counted {
		insertArray(w, mark, found)
	} else if found == 0 {
		w.Null()
	}
	return nil
}
