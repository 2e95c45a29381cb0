package journal

import (
	"cmp"
	"time"
)

// A Policy says when the journal is synced, and so what a power loss can take.
type Policy int32

const (
	// EverySecond commits an entry when it is written, and syncs it within a second.
	EverySecond Policy = iota
	// Always commits an entry only when it is synced.
	Always
	// Never commits an entry when it is written, and leaves syncing to the system.
	Never
)

const (
	syncPeriod = time.Second
	// noteDelay is how long after a sync the file's header comes to say so.
	// Waiting spares most group commits the writing of a second page.
	noteDelay = 100 * time.Millisecond
)

// Policy returns the policy in force.
func (j *Journal) Policy() Policy { return Policy(j.policy.Load()) }

// SetPolicy changes the policy for all entries that are not yet committed.
func (j *Journal) SetPolicy(policy Policy) {
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	j.policy.Store(int32(policy))
	if policy != Always && j.halted.get() == nil && j.commit(Mark(j.written.Load())) {
		j.announceCommit()
	}
	j.wakeSyncer.Send()
}

// Committed returns the mark up to which entries may be acknowledged.
func (j *Journal) Committed() Mark { return Mark(j.committed.Load()) }

// commit raises the committed mark, and reports whether it rose.
func (j *Journal) commit(mark Mark) bool {
	for {
		old := j.committed.Load()
		if old >= uint64(mark) {
			return false
		}
		if j.committed.CompareAndSwap(old, uint64(mark)) {
			return true
		}
	}
}

func (j *Journal) announceCommit() {
	if j.options.OnCommit != nil {
		j.options.OnCommit()
	}
}

// Sync makes every entry appended so far durable, whatever the policy.
func (j *Journal) Sync() error {
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	j.writeMu.Lock()
	writeErr := j.writePending()
	j.writeMu.Unlock()
	j.wakeSyncer.Send() // To note the new sync point.
	return cmp.Or(j.syncWritten(), writeErr)
}

// syncWritten syncs and commits all that has been written. The caller holds syncMu.
func (j *Journal) syncWritten() error {
	j.dirty.Store(false) // First, so that a write which this sync misses sets it again.
	return j.syncThrough(Mark(j.written.Load()), j.current.Load())
}

// syncThrough commits mark by syncing s, which holds all unsynced entries up to
// it. The caller holds syncMu.
func (j *Journal) syncThrough(mark Mark, s *segment) error {
	if err := j.halted.get(); err != nil || s == nil {
		return err
	}
	if s.synced.Load() < s.end.Load() {
		if err := s.sync(); err != nil {
			return j.haltIfFatal(err)
		}
	}
	if j.commit(mark) {
		j.announceCommit()
	}
	return nil
}

// noteSyncPoint writes the sync point to the header. Records note it too, but
// the last ones before a pause have no later record to vouch for them.
func (j *Journal) noteSyncPoint() {
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	if s := j.current.Load(); s != nil && j.halted.get() == nil && s.header.synced < s.synced.Load() {
		_ = s.writeHeader() // The older note is still true.
	}
}

// runSyncer syncs as the policy asks. No timer runs while the journal is idle.
func (j *Journal) runSyncer() {
	var syncDue, noteDue <-chan time.Time
	var lastSync time.Time
	for {
		select {
		case <-j.stop:
			return
		case <-noteDue:
			noteDue = nil
			j.noteSyncPoint()
			continue
		case <-syncDue:
			syncDue = nil
		case <-j.wakeSyncer:
		}
		if policy := j.Policy(); policy != Never && j.dirty.Load() {
			wait := syncPeriod - time.Since(lastSync)
			if policy == EverySecond && wait > 0 && !j.current.Load().backlogged() {
				syncDue = time.After(wait)
			} else {
				lastSync = time.Now()
				j.syncMu.Lock()
				_ = j.syncWritten() // A failure has gone to OnFatal.
				j.syncMu.Unlock()
			}
		}
		if noteDue == nil {
			noteDue = time.After(noteDelay)
		}
	}
}
