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

var mhgetCommand = Command{
	Name: "MHGET", Syntax: "numkeys key [key ...] [FIELDS count field [field ...]]",
	Summary: "Return some fields, or all, of each of several hashes.",
	Arity:   -3, Keys: KeysCounted(1, 1, RO|Access), Flags: ReadOnly, Run: runMHGet,
}

var (
	errMHGetKeys   = errors.New("ERR numkeys expects an integer that is 1 or more, and that many keys after it")
	errMHGetOption = errors.New("ERR expected FIELDS, or nothing, after the keys that numkeys counts")
	errMHGetFields = errors.New("ERR FIELDS expects a count that is 1 or more, and exactly that many fields after it")
)

func parseMHGet(args resp.Args) (keys, fields resp.Args, err error) {
	n, err := parseIntIn(args[1], 1, len(args)-2, errMHGetKeys)
	if err != nil {
		return nil, nil, err
	}
	keys, rest := args[2:2+n], args[2+n:]
	switch {
	case len(rest) == 0:
		return keys, nil, nil
	case !is(rest[0], "fields"):
		return nil, nil, errMHGetOption
	case len(rest) < 3:
		return nil, nil, errMHGetFields
	}
	fields = rest[2:]
	_, err = parseIntIn(rest[1], len(fields), len(fields), errMHGetFields)
	return keys, fields, err
}

func runMHGet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	keys, fields, err := parseMHGet(args)
	if err != nil {
		return err
	}
	w.Array(len(keys))
	untilYield := longPage
	for _, key := range keys {
		h, err := tx.Hash(key)
		if err != nil {
			h = hash.Of(tx.Scratch(object.Hash))
		}
		size := len(fields)
		if fields == nil {
			size = h.Len()
		}
		if untilYield -= 1 + size; untilYield < 0 {
			tx.Yield()
			untilYield = math.MaxInt
		}
		if fields == nil {
			hGetAll(h, nil, w)
		} else {
			w.Array(len(fields))
			h.FindEach(fields, 1, func(_ int, at dict.Spot) { writeFieldValue(w, at.Entry) })
		}
		tx.Settle() // So that every key is opened in the same view, which stays in the cache.
	}
	return nil
}
