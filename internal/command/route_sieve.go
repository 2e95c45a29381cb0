package command

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
)

// A Sieve picks out the effects on slots that are moving, in a form that does the
// same to their copy in [keyspace.Arrivals]. It is for one goroutine at a time.
type Sieve struct {
	names  *Table
	slots  slot.Range
	effect keyspace.Effect
}

// NewSieve returns a sieve for the given slots.
func (e *Engine) NewSieve(slots slot.Range) *Sieve {
	return &Sieve{names: e.ownNames(), slots: slots}
}

// Sift appends to kept what it picks out of effects. It fails at a command that
// cannot be repeated without the other slots. Such are refused once there is
// a second shard, but one may have been admitted before.
func (s *Sieve) Sift(kept, effects []byte) (_ []byte, err error) {
	e := &s.effect
	defer func() { clear(e.Args) }()
	for len(effects) > 0 {
		if effects, err = e.Decode(effects); err != nil {
			return kept, err
		}
		c, known := s.names.Resolve(e.Args)
		if !known || e.DB != 0 {
			continue
		}
		switch concerned, err := s.confine(c, e); {
		case err != nil:
			return kept, err
		case concerned:
			e.DB = keyspace.Arrivals
			kept = e.Append(kept)
		}
	}
	return kept, nil
}

var flushDB = []byte("FLUSHDB")

// confine rewrites e to touch only the sieve's slots, and reports whether it concerns them.
func (s *Sieve) confine(c *Command, e *keyspace.Effect) (concerned bool, err error) {
	outside := false
	for key := range c.KeysIn(e.Args) {
		concerned, outside = concerned || s.has(key), outside || !s.has(key)
	}
	switch name := c.fullName; {
	case name == "flushall" || name == "flushdb":
		e.Args = append(e.Args[:0], flushDB, []byte("ASYNC"))
		return true, nil
	case !concerned:
		return false, nil
	case name == "del" || name == "unlink":
		keys := slices.DeleteFunc(e.Args[1:], func(key []byte) bool { return !s.has(key) })
		e.Args = e.Args[:1+len(keys)]
	case outside || name == "sort" && !s.hasPatterns(e.Args):
		return false, fmt.Errorf("%s used keys both in and outside the slots that are moving", c.root)
	case name == "copy": // Its DB option would lead out of the copy.
		options := slices.DeleteFunc(e.Args[3:], func(option []byte) bool { return !is(option, "replace") })
		e.Args = e.Args[:3+len(options)]
	}
	return true, nil
}

func (s *Sieve) has(key []byte) bool { return s.slots.Has(slot.Of(key)) }

// hasPatterns reports whether the patterns of a SORT can name only keys in the sieve's slots.
func (s *Sieve) hasPatterns(args resp.Args) bool {
	for i := 3; i < len(args); i++ {
		prefix, _, starred := bytes.Cut(args[i], []byte("*"))
		at, tagged := slotOfPrefix(prefix)
		if starred && (is(args[i-1], "by") || is(args[i-1], "get")) && (!tagged || !s.slots.Has(at)) {
			return false
		}
	}
	return true
}
