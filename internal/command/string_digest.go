package command

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var digestCommands = []Command{
	{
		Name: "DIGEST", Syntax: "key",
		Summary: "Return the XXH3 hash of a string, for use with IFDEQ and IFDNE.",
		Arity:   2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Fast, Run: runDigest,
	},
	{
		Name: "DELEX", Syntax: "key [" + comparisonSyntax + "]",
		Summary: "Delete a key if its string, or that string's digest, passes a comparison.",
		Arity:   -2, Keys: KeyAt(1, RW|Delete|VariableFlags), Flags: Write | Fast, Run: runDelEx, Relay: relayDeletion,
	},
	{
		Name: "DELIFEQ", Syntax: "key value",
		Summary: "Delete a key if it holds the given string. This is Valkey's spelling of DELEX with IFEQ.",
		Arity:   3, Keys: KeyAt(1, RM|Delete), Flags: Write | Fast, Run: runDelIfEq, Relay: relayDeletion,
	},
}

var (
	errDigestLength = errors.New("ERR must be exactly 16 hexadecimal characters")
	errDelExType    = errors.New("ERR Key should be of string type if conditions are specified")
	errDelExOption  = errors.New("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
)

func digestOf(value []byte) (text [16]byte) {
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], xxh3.Hash(value))
	hex.Encode(text[:], sum[:])
	return text
}

// compareString reports whether value passes the comparison among the options.
func compareString(value []byte, options stringOption, operand []byte) (bool, error) {
	if options&(optIfEq|optIfNe) != 0 {
		return bytes.Equal(value, operand) == (options&optIfEq != 0), nil
	}
	digest := digestOf(value)
	if len(operand) != len(digest) {
		return false, errDigestLength
	}
	return is(operand, string(digest[:])) == (options&optIfDEq != 0), nil
}

func runDigest(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	value, found, err := tx.String(args[1])
	digest := digestOf(value)
	w.BulkOrNull(digest[:], found)
	return err
}

func runDelEx(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	if len(args) == 2 {
		w.Flag(tx.Delete(args[1]))
		return nil
	}
	if len(args) != 4 {
		return errArity("delex")
	}
	r, rule := tx.Get(args[1]), findStringOption(args[2])
	switch {
	case !r.Exists():
		w.Flag(false)
		return nil
	case r.Type() != object.String:
		return errDelExType
	case rule == nil || rule.option&optComparison == 0:
		return errDelExOption
	}
	passed, err := compareString(r.Value(), rule.option, args[3])
	w.Flag(passed && tx.Delete(args[1]))
	return err
}

func runDelIfEq(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	value, found, err := tx.String(args[1])
	w.Flag(found && bytes.Equal(value, args[2]) && tx.Delete(args[1]))
	return err
}
