package command

import (
	"errors"

	"github.com/riffledb/riffle/internal/keyspace"
)

// Storage is what keeps an engine's data across restarts.
type Storage interface {
	// Loading reports whether the data is still being read from disk.
	Loading() bool
	// Reserve says why a write of about size bytes must be refused, if it must.
	Reserve(size int) error
	// Cover returns the mark that replies must await, if the commands behind them
	// have just seen the effects up to the given one.
	Cover(seen uint64) uint64
	// Reconfigured is called after CONFIG SET. If the change takes time, the
	// channel gives its outcome; otherwise that is nil.
	Reconfigured() <-chan error
	// PrepareShutdown saves what should be saved before the server stops. It is
	// called with no lock held.
	PrepareShutdown(SaveChoice) error
	// Sync returns once every write so far is safe from a power loss.
	Sync() error
	// Report gives the fields of INFO's persistence section.
	Report(field func(name string, value any))
}

// A SaveChoice is what SHUTDOWN was told about saving.
type SaveChoice int

// The choices: no option, SAVE and NOSAVE.
const (
	SaveAsConfigured SaveChoice = iota
	SaveAlways
	SaveNever
)

var (
	errLoading     = keyspace.ErrLoading
	errFewReplicas = errors.New("NOREPLICAS Not enough good replicas to write.")
)

// AdmitWrite says why a write of about size bytes could not be kept as safe as
// the settings ask, if it could not.
func (s *Session) AdmitWrite(size int) error {
	if s.refusesWrites() {
		return ErrReadOnly
	}
	if s.config.MinReplicasToWrite > 0 && s.lacksReplicas() {
		return errFewReplicas
	}
	return s.engine.options.Storage.Reserve(size)
}

func (s *Session) lacksReplicas() bool {
	e := s.engine
	return s.config.MinReplicasMaxLag > 0 && !e.Following() && e.options.Replication.GoodReplicas() < s.config.MinReplicasToWrite
}

// effectOverhead is more than the journal adds to an argument, or to a command.
const effectOverhead = 16

func effectSize(args [][]byte) int {
	size := effectOverhead
	for _, arg := range args {
		size += len(arg) + effectOverhead
	}
	return size
}

// Awaited returns the mark that the journal must reach before the session's
// replies are sent.
func (s *Session) Awaited() uint64 { return s.awaited }

// awaitSeen makes the replies so far wait for what their commands have seen.
func (s *Session) awaitSeen() {
	if seen := s.tx.TakeSeen(); seen > 0 {
		s.awaited = max(s.awaited, s.engine.options.Storage.Cover(seen))
	}
}

// Nested reports whether the running command is part of a MULTI block or a
// script, and so must not wait for anything that needs a lock.
func (s *Session) Nested() bool { return s.nested }
