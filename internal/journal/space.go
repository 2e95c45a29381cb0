package journal

import "time"

const (
	// A file grows by half its length at a time, within these bounds.
	minStep = 512 << 10
	maxStep = 16 << 20

	// slack is space that Reserve never hands out. It absorbs framing, the
	// writes of concurrent callers, and writes that cannot be refused.
	slack = 32 << 10

	retryPeriod = 50 * time.Millisecond
)

// shortage remembers a failed allocation until the next retry, so that callers
// are refused without asking the disk each time.
type shortage struct {
	size int64
	err  error
}

// Reserve returns nil if the journal has room for n more bytes. Call it before
// making a change, so that a full disk refuses the change unmade.
//
// It claims nothing, which keeps it to a few loads. If callers together outrun
// the room on a full disk, their entries wait, uncommitted, for space.
func (j *Journal) Reserve(n int) error {
	if err := j.Err(); err != nil {
		return err
	}
	if j.room()-int64(n) >= j.margin.Load() {
		return nil
	}
	return j.reserveNearLimit(int64(n))
}

func (j *Journal) reserveNearLimit(n int64) error {
	j.wakeKeeper.Send()
	if j.room() >= n+slack {
		return nil
	}
	j.spaceMu.Lock()
	defer j.spaceMu.Unlock()
	return j.growBy(n + slack - j.room())
}

// room returns the allocated space that no appended entry needs, to within publishStep a lane.
func (j *Journal) room() int64 { return j.limit.Load() - int64(j.pending.published.Load()) }

func stepFor(s *segment) int64 { return min(max(s.end.Load()/2, minStep), maxStep) }

// writeTo makes s the current file. The caller holds writeMu, or the journal is stalled.
func (j *Journal) writeTo(s *segment) {
	j.spaceMu.Lock()
	defer j.spaceMu.Unlock()
	j.limit.Store(int64(j.written.Load()) + s.allocated.Load() - s.end.Load())
	j.margin.Store(stepFor(s) / 2)
	j.current.Store(s)
}

// growTo makes the current file at least size bytes long.
func (j *Journal) growTo(size int64) error {
	j.spaceMu.Lock()
	defer j.spaceMu.Unlock()
	return j.growBy(size - j.current.Load().allocated.Load())
}

// growBy allocates at least need bytes: a whole step if the disk has it, else
// as much of one as fits. The caller holds spaceMu.
func (j *Journal) growBy(need int64) error {
	if need <= 0 {
		return nil
	}
	current := j.current.Load()
	step := stepFor(current)
	for size := max(need, step); ; size = max(need, size/2) {
		if j.shortage.err == nil || size < j.shortage.size {
			err := current.allocate(size)
			if err == nil {
				j.limit.Add(size)
				j.margin.Store(step / 2)
				return nil
			}
			j.shortage = shortage{size, err}
			j.wakeKeeper.Send()
		}
		if size == need {
			return j.shortage.err
		}
	}
}

// keepUp allocates ahead of the writers and retries what has failed. It reports
// whether all is well.
func (j *Journal) keepUp() bool {
	j.spaceMu.Lock()
	j.shortage = shortage{}
	j.spaceMu.Unlock()

	j.retry()

	j.spaceMu.Lock()
	defer j.spaceMu.Unlock()
	if j.Err() == nil && j.room() < j.margin.Load() {
		_ = j.growBy(slack) // Reserve reports it, once the room is used up.
	}
	return j.halted.get() != nil || j.stalled.get() == nil && j.shortage.err == nil
}

// runKeeper calls keepUp when woken, and at intervals while there is trouble.
func (j *Journal) runKeeper() {
	wake, retryDue := j.wakeKeeper, (<-chan time.Time)(nil)
	for {
		select {
		case <-j.stop:
			return
		case <-wake:
		case <-retryDue:
		}
		if j.keepUp() {
			wake, retryDue = j.wakeKeeper, nil
		} else {
			wake, retryDue = nil, time.After(retryPeriod)
		}
	}
}
