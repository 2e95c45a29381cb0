package journal

import (
	"slices"

	"github.com/riffledb/riffle/internal/process"
)

// Flush hands all pending entries to the operating system. If that fails they
// stay pending, and uncommitted, and are retried in the background.
func (j *Journal) Flush() {
	if j.pending.published.Load() > j.written.Load() {
		process.Seize(&j.writeMu)
		_ = j.writePending() // Err reports it.
		j.writeMu.Unlock()
	}
}

// writePending writes all that is pending, or stalls the journal. The caller
// holds writeMu.
func (j *Journal) writePending() error {
	if err := j.Err(); err != nil {
		return err
	}
	err := j.drain()
	if err != nil {
		j.stalled.set(err)
		j.wakeKeeper.Send()
	}
	return err
}

func (j *Journal) drain() error {
	j.queue = j.pending.take(j.queue, &j.spare)
	for len(j.queue) > 0 {
		if err := j.write(&j.queue[0]); err != nil {
			return err
		}
		if buffer := j.queue[0].bytes; worthReusing(buffer) {
			j.spare = buffer
		}
		j.queue = slices.Delete(j.queue, 0, 1)
	}
	return nil
}

func (j *Journal) write(r *record) error {
	current := j.current.Load()
	offset, size := current.end.Load(), int64(len(r.bytes))
	// Allocation may write zeros, so it must never overlap a record.
	if offset+size > current.allocated.Load() {
		if err := j.growTo(offset + size); err != nil {
			return err
		}
	}
	current.prime(offset + size)
	// A retry repeats the same bytes, so that the remains of several attempts
	// still look like one torn write.
	if !r.stamped {
		current.header.salts.stamp(r.bytes, r.number, offset, current.synced.Load())
		r.stamped = true
	}
	if _, err := current.file.WriteAt(r.bytes, offset); err != nil {
		return err
	}

	j.lastNumber = r.number
	j.limit.Add(int64(uint64(r.mark)-j.written.Load()) - size) // Marks do not count framing.
	current.end.Store(offset + size)
	// Commit first: a Flush that finds nothing unwritten returns at once.
	if j.Policy() != Always {
		j.commit(r.mark)
	}
	j.written.Store(uint64(r.mark))
	if !j.dirty.Load() || current.backlogged() && j.Policy() == EverySecond {
		j.dirty.Store(true)
		j.wakeSyncer.Send()
	}
	return nil
}

// retry tries again whatever stalled the journal.
func (j *Journal) retry() {
	if j.stalled.get() == nil || j.halted.get() != nil {
		return
	}
	if j.current.Load() == nil {
		if err := j.haltIfFatal(j.start()); err != nil {
			return
		}
	}
	before := j.Committed()
	j.writeMu.Lock()
	j.stalled.set(j.drain())
	j.writeMu.Unlock()
	if j.Committed() != before {
		j.announceCommit()
	}
}
