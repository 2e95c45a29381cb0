package command

import (
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

var databaseCommands = []Command{
	{
		Name: "DBSIZE", Summary: "Count the keys of the database.",
		Arity: 1, Flags: ReadOnly | Fast | Global, Categories: AtKeyspace, Run: runDBSize,
	},
	{
		Name: "FLUSHDB", Syntax: "[ASYNC|SYNC]", Summary: "Delete every key of the database.",
		Arity: -1, Flags: Write | Global, Categories: AtKeyspace | AtDangerous, Run: runFlushDB,
	},
	{
		Name: "FLUSHALL", Syntax: "[ASYNC|SYNC]", Summary: "Delete every key of every database.",
		Arity: -1, Flags: Write | Global, Categories: AtKeyspace | AtDangerous, Run: runFlushAll,
	},
	{
		Name: "SWAPDB", Syntax: "index1 index2", Summary: "Exchange the contents of two databases.",
		Arity: 3, Flags: Write | Fast | Global, Categories: AtKeyspace | AtDangerous, Run: runSwapDB,
	},
}

var (
	errFirstDB  = errors.New("ERR invalid first DB index")
	errSecondDB = errors.New("ERR invalid second DB index")
)

func runDBSize(tx *keyspace.Tx, _ resp.Args, w *resp.Writer) error {
	w.Int(tx.Census(tx.DB()).Keys)
	return nil
}

func runFlushDB(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return flush(tx, tx.DB(), tx.DB()+1, args, w)
}

func runFlushAll(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return flush(tx, 0, tx.Databases(), args, w)
}

func flush(tx *keyspace.Tx, from, to int, args resp.Args, w *resp.Writer) error {
	wait := len(args) == 1 || is(args[1], "sync")
	if len(args) > 2 || !wait && !is(args[1], "async") {
		return errSyntax
	}
	for db := from; db < to; db++ {
		tx.Flush(db, wait)
	}
	w.OK()
	return nil
}

func runSwapDB(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	a, err := parseIntIn(args[1], math.MinInt32, math.MaxInt32, errFirstDB)
	if err != nil {
		return err
	}
	b, err := parseIntIn(args[2], math.MinInt32, math.MaxInt32, errSecondDB)
	if err != nil {
		return err
	}
	if min(a, b) < 0 || max(a, b) >= tx.Databases() {
		return errDBRange
	}
	tx.Swap(a, b)
	w.OK()
	return nil
}
