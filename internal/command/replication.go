package command

import (
	"errors"
	"math"
	"time"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

// Replication is how commands see the replicas of a server, and its primary.
type Replication interface {
	// WriteRole writes the reply to ROLE, and Report gives INFO its section.
	WriteRole(*resp.Writer)
	Report(field func(name string, value any))
	// GoodReplicas counts those that were heard of within min-replicas-max-lag.
	GoodReplicas() int
	// Counter returns a function that counts the replicas which have the writes
	// made before now or, if synced is set, have them on disk.
	Counter(synced bool) func() int
	// AfterAcks asks the replicas how far they are, and calls check now and after
	// each answer until it reports that it is done.
	AfterAcks(check func() (done bool))
}

var (
	waitCommands = []Command{
		{
			Name: "WAIT", Syntax: "numreplicas timeout", Summary: "Wait for replicas to have the connection's writes, and count those that do.",
			Arity: 3, Flags: Blocking, Categories: AtConnection, Serve: serveWait,
		},
		{
			Name: "WAITAOF", Syntax: "numlocal numreplicas timeout", Summary: "Wait until the connection's writes are synced to disk, here and on replicas.",
			Arity: 4, Flags: Blocking, Categories: AtConnection, Serve: serveWaitAOF,
		},
	}
	roleCommands = []Command{{
		Name: "ROLE", Summary: "Say whether the server is a primary or a replica, and of what.",
		Arity: 1, Flags: NoScript | Loading | Stale | Fast | Undoable, Categories: AtAdmin | AtDangerous, Serve: serveRole,
	}}
)

var (
	errNoJournal     = errors.New("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
	errWaitOnReplica = errors.New("ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 " +
		"if a replica is configured to be writable (which is not the default) writes to replicas are just local and are not propagated.")
	errWaitAOFOnReplica = errors.New("ERR WAITAOF cannot be used with replica instances. " +
		"Please also note that writes to replicas are just local and are not propagated.")
	errPrimaryDown = errors.New("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.")
	errStaleCall   = errors.New("ERR Can not execute the command on a stale replica")
)

// A SyncOutcome is how a replica's request to be brought up to date was met.
type SyncOutcome int

// A partial sync that is refused leads to a full one.
const (
	FullSync SyncOutcome = iota
	PartialSync
	PartialSyncRefused
)

// CountSync counts an outcome for INFO.
func (s *Session) CountSync(outcome SyncOutcome) { s.worker.tally[fullSyncs+outcome]++ }

// CountOutputLimitDrop counts a replica that fell too far behind.
func (e *Engine) CountOutputLimitDrop() { e.counters.add(&tally{outputLimitDrops: 1}) }

// SetPrimary gives the replicaof setting a new value.
func (e *Engine) SetPrimary(value string) error {
	e.configMu.Lock()
	defer e.configMu.Unlock()
	next, err := e.Config().WithPrimary(value)
	if err == nil {
		e.config.Store(next)
	}
	return err
}

// SetCutOff says whether the server is a replica that has no link to its primary.
func (e *Engine) SetCutOff(cutOff bool) { e.cutOff.Store(cutOff) }

func (e *Engine) refusesStaleData() bool { return e.cutOff.Load() && !e.Config().ReplicaServeStaleData }

// PauseWrites is CLIENT PAUSE WRITE, until ResumeWrites. Those under way go on.
func (e *Engine) PauseWrites() {
	const indefinitely = 100 * 365 * 24 * time.Hour
	e.pause.begin(object.Deadline(e.options.Clock().UnixMilli()), indefinitely, false)
}

// ResumeWrites ends any pause.
func (e *Engine) ResumeWrites() { e.pause.lift() }

// Hurried reports whether SHUTDOWN was told not to wait for replicas.
func (e *Engine) Hurried() bool { return e.hurried.Load() }

// AdmitStale says why the data may not be used, if it is a replica's and too stale.
func (s *Session) AdmitStale() error {
	if s.worker.unready {
		return errPrimaryDown
	}
	return nil
}

func serveRole(s *Session, _ resp.Args, w *resp.Writer) error {
	s.engine.options.Replication.WriteRole(w)
	return nil
}

func serveWait(s *Session, args resp.Args, w *resp.Writer) error {
	if s.engine.Following() {
		return errWaitOnReplica
	}
	replicas, err := parseInt(args[1])
	if err != nil {
		return err
	}
	timeout, err := parseTimeoutMillis(s.tx, args[2])
	if err != nil {
		return err
	}
	return s.awaitReplicas(replicas, false, timeout, w, (*resp.Writer).Int)
}

func serveWaitAOF(s *Session, args resp.Args, w *resp.Writer) error {
	local, err := parseIntIn(args[1], 0, 1, nil)
	if err != nil {
		return err
	}
	replicas, err := parseIntIn(args[2], 0, math.MaxInt, errNotPositive)
	if err != nil {
		return err
	}
	timeout, err := parseTimeoutMillis(s.tx, args[3])
	switch {
	case err != nil:
		return err
	case s.engine.Following():
		return errWaitAOFOnReplica
	case local > 0 && !s.config.AppendOnly:
		return errNoJournal
	case local > 0 && !s.nested:
		timeout = s.syncJournal(timeout)
	}
	s.awaitSeen()
	synced := s.config.AppendOnly && s.synced >= s.awaited && !s.tx.Wrote()
	return s.awaitReplicas(int64(replicas), true, timeout, w, func(w *resp.Writer, count int) {
		w.Array(2)
		w.Flag(synced)
		w.Int(count)
	})
}

// syncJournal gives the journal some time, or if that is zero any, to sync
// what the session has seen. It returns how much is left.
func (s *Session) syncJournal(timeout time.Duration) time.Duration {
	s.tx.Yield()
	s.awaitSeen()
	start, done := time.Now(), make(chan error, 1)
	go func() { done <- s.engine.options.Storage.Sync() }()
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case err := <-done:
		if err == nil {
			s.synced = s.awaited
		}
	case <-expired:
	}
	return min(timeout, max(timeout-time.Since(start), 1))
}

// awaitReplicas replies with a count of replicas once that is as wanted, or time runs out.
func (s *Session) awaitReplicas(wanted int64, synced bool, timeout time.Duration, w *resp.Writer, write func(*resp.Writer, int)) error {
	replication := s.engine.options.Replication
	count := replication.Counter(synced)
	if s.tx.Wrote() {
		count = func() int { return 0 } // The block's own writes have yet to be sent.
	}
	now := count()
	if write(w, now); int64(now) >= wanted {
		return nil
	}
	reply := func(w *resp.Writer) { write(w, count()) }
	return &wait{timeout: timeout, timedOut: reply, begun: func(b *blockage) {
		replication.AfterAcks(func() bool {
			if int64(count()) >= wanted {
				b.interrupt(reply)
			}
			return b.ended.Load()
		})
	}}
}
