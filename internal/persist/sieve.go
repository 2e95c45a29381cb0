package persist

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
)

// A sieve passes the effects that give the same result without the keys that a
// snapshot has lost. An INCR or HSET on a lost key would make up a value, so in
// place of such an effect the keys that it writes are deleted.
//
// The names of lost keys are unknown, so any key that the salvage lacks may be one.
//
// Invariant: on replay, a sure key is as it was in the original history, and
// every other key in a doubtful database is absent.
type sieve struct {
	commands *command.Table
	doubtful func(db int) bool
	flushed  map[int]bool // Doubtful no longer; -1 stands for all databases.
	sure     map[Key]bool
	dropped  map[Key]bool
}

// A Key names a key in a database.
type Key struct {
	DB   int
	Name string
}

var errUntraceable = errors.New("its outcome may depend on the lost keys")

// filter returns what may be replayed of one journal record.
func (s *sieve) filter(record []byte) (kept []byte, err error) {
	// A record is replayed whole or not at all, so look before noting anything.
	if err := eachEffect(record, s.checkTraceable); err != nil {
		return nil, err
	}
	err = eachEffect(record, func(e *keyspace.Effect) error {
		kept = s.pass(e).Append(kept)
		return nil
	})
	return kept, err
}

func eachEffect(record []byte, visit func(*keyspace.Effect) error) (err error) {
	for e := new(keyspace.Effect); len(record) > 0 && err == nil; {
		if record, err = e.Decode(record); err == nil {
			err = visit(e)
		}
	}
	return err
}

// checkTraceable refuses an effect that reaches keys which it does not name.
func (s *sieve) checkTraceable(e *keyspace.Effect) error {
	c, ok := s.commands.Resolve(e.Args)
	if !ok {
		return fmt.Errorf("%.50q is not a command of this release", e.Args[0])
	}
	switch name, _, _ := strings.Cut(c.FullName(), "|"); {
	case s.flushed[-1], name == "flushall", name == "flushdb", name == "script", name == "function", name == "replconf":
	case name == "move", name == "copy" && hasOption(e.Args[3:], "db"), len(c.Keys) == 0, c.Is(command.Roaming | command.Global):
		return fmt.Errorf("%s: %w", strings.ToUpper(name), errUntraceable)
	}
	return nil
}

// pass returns e, or the effect that takes its place.
func (s *sieve) pass(e *keyspace.Effect) *keyspace.Effect {
	c, _ := s.commands.Resolve(e.Args)
	switch c.FullName() {
	case "flushall":
		s.flushed[-1] = true
	case "flushdb":
		s.flushed[e.DB] = true
	}
	if !s.inDoubt(e.DB) {
		return e
	}
	sure, deletion := true, [][]byte{[]byte("UNLINK")}
	for name, use := range c.KeysIn(e.Args) {
		if sure = sure && s.sure[Key{e.DB, string(name)}]; use&command.RO == 0 {
			deletion = append(deletion, name)
		}
	}
	sure = sure || isBlind(c, e.Args)
	for _, name := range deletion[1:] {
		key := Key{e.DB, string(name)}
		s.sure[key], s.dropped[key] = sure, !sure
	}
	if sure {
		return e
	}
	return &keyspace.Effect{DB: e.DB, Now: e.Now, Args: deletion}
}

func (s *sieve) inDoubt(db int) bool { return s.doubtful(db) && !s.flushed[db] && !s.flushed[-1] }

// isBlind reports whether a command that had an effect would have had the same
// one had its keys been absent.
func isBlind(c *command.Command, args [][]byte) bool {
	switch c.FullName() {
	case "del", "unlink", "getdel", "mset", "msetnx", "setex", "psetex", "setnx", "getset":
		return true
	case "set":
		return !hasOption(args[3:], "xx", "keepttl", "ifeq", "ifdeq")
	}
	return false
}

func hasOption(args [][]byte, options ...string) bool {
	return slices.ContainsFunc(args, func(arg []byte) bool { return slices.Contains(options, strings.ToLower(string(arg))) })
}

// droppedKeys returns the keys that are absent for having depended on a lost one.
func (s *sieve) droppedKeys() (keys []Key) {
	for key, dropped := range s.dropped {
		if dropped && s.inDoubt(key.DB) {
			keys = append(keys, key)
		}
	}
	return keys
}
