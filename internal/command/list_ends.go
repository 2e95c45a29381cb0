package command

import (
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/list"
)

var (
	errNumKeys  = errors.New("ERR numkeys should be greater than 0")
	errPopCount = errors.New("ERR count should be greater than 0")
)

func runLPush(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return pushList(tx, args, w, list.Left, true)
}

func runRPush(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return pushList(tx, args, w, list.Right, true)
}

func runLPushX(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return pushList(tx, args, w, list.Left, false)
}

func runRPushX(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return pushList(tx, args, w, list.Right, false)
}

func pushList(tx *keyspace.Tx, args resp.Args, w *resp.Writer, side list.Side, create bool) error {
	l, err := tx.EditList(args[1])
	if err != nil {
		return err
	}
	if create || l.Exists() {
		expectReads(tx, len(args))
		l.Push(side, args[2:]...)
	}
	w.Int(l.Len())
	return nil
}

func runLPop(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return popList(tx, args, w, list.Left, "lpop")
}

func runRPop(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return popList(tx, args, w, list.Right, "rpop")
}

func popList(tx *keyspace.Tx, args resp.Args, w *resp.Writer, side list.Side, name string) (err error) {
	if len(args) > 3 {
		return errArity(name)
	}
	count, counted := 0, len(args) == 3
	if counted {
		if count, err = parseCount(args[2]); err != nil {
			return err
		}
	}
	l, err := tx.EditList(args[1])
	switch {
	case err != nil:
		return err
	case counted && l.Exists():
		return popElements(tx, w, l, side, count)
	case counted:
		w.NullArray()
	case l.Exists():
		var room list.Digits
		w.Bulk(l.Peek(side, &room))
		l.Drop(side, 1)
	default:
		w.Null()
	}
	return nil
}

// popElements moves up to count elements into an array in the reply.
func popElements(tx *keyspace.Tx, w *resp.Writer, l list.List, side list.Side, count int) error {
	count = min(count, l.Len())
	expectReads(tx, count)
	if w.Array(count); count == 0 {
		return nil
	}
	if side == list.Left {
		l.Walk(0, count, list.Right, w.Bulk)
	} else {
		l.Walk(l.Len()-1, count, list.Left, w.Bulk)
	}
	if err := keepsReply(tx, w); err != nil {
		return err
	}
	l.Drop(side, count)
	return nil
}

// parseMultiPop parses "numkeys key [key ...] low|high [COUNT count]", where
// low and high are the words for the two ends.
func parseMultiPop(args resp.Args, low, high string) (keys resp.Args, fromHigh bool, count int, err error) {
	n, err := parseIntIn(args[0], 1, math.MaxInt, errNumKeys)
	if err != nil {
		return nil, false, 0, err
	}
	if n > len(args)-2 {
		return nil, false, 0, errSyntax
	}
	side, err := parseSide(args[1+n], low, high)
	count, options := 1, args[2+n:]
	if err == nil && len(options) >= 2 && is(options[0], "count") {
		count, err = parseIntIn(options[1], 1, math.MaxInt, errPopCount)
		options = options[2:]
	}
	if err == nil && len(options) > 0 {
		err = errSyntax
	}
	return args[1 : 1+n], side == list.Right, count, err
}

func runLMPop(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	keys, right, count, err := parseMultiPop(args[1:], "left", "right")
	if err != nil {
		return err
	}
	side := list.Left
	if right {
		side = list.Right
	}
	for _, key := range keys {
		l, err := tx.EditList(key)
		if err != nil {
			return err
		}
		if l.Exists() {
			w.Array(2)
			w.Bulk(key)
			return popElements(tx, w, l, side, count)
		}
	}
	w.NullArray()
	return nil
}

// parseMove parses the two ends that LMOVE or BLMOVE names.
func parseMove(args resp.Args) (from, to list.Side, err error) {
	if from, err = parseSide(args[3], "left", "right"); err == nil {
		to, err = parseSide(args[4], "left", "right")
	}
	return from, to, err
}

func runLMove(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	from, to, err := parseMove(args)
	if err != nil {
		return err
	}
	return moveElement(tx, args, w, from, to)
}

func runRPopLPush(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return moveElement(tx, args, w, list.Right, list.Left)
}

func moveElement(tx *keyspace.Tx, args resp.Args, w *resp.Writer, from, to list.Side) error {
	source, err := tx.EditList(args[1])
	if err != nil || !source.Exists() {
		w.Null()
		return err
	}
	destination, err := tx.EditList(args[2])
	if err != nil {
		return err
	}
	var room list.Digits
	text := source.Peek(from, &room)
	w.Bulk(text)
	if source == destination {
		source.Rotate(from, to)
	} else {
		destination.Receive(to, text)
		source.Drop(from, 1)
		tx.NoteMove()
	}
	tx.Notify(destination.Object, either(to == list.Left, "lpush", "rpush"))
	tx.Notify(source.Object, either(from == list.Left, "lpop", "rpop"))
	return nil
}
