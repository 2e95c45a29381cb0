package consensus

import (
	"context"
	"fmt"
	"math"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
)

// A job is work for the writer: one of Raft's messages to storage, or a task,
// which runs when all before it is done.
type job struct {
	message *pb.Message
	task    func()
}

// maxJobs is how many jobs may wait before other members' requests are dropped.
const maxJobs = 4096

// submit queues a job. What causes one is bounded by maxJobs and maxBacklog.
func (g *Group) submit(j job) {
	g.jobs.add(j, math.MaxInt)
	g.jobs.ready.Send()
}

// onWriter runs task on the writer, and waits for it unless the member stops.
func (g *Group) onWriter(task func() error) error {
	done := make(chan error, 1)
	g.submit(job{task: func() { done <- task() }})
	select {
	case err := <-done:
		return err
	case <-g.ctx.Done():
		return context.Cause(g.ctx)
	}
}

// awaitWriter returns when the jobs so far are done and synced.
func (g *Group) awaitWriter() error { return g.onWriter(func() error { return nil }) }

func sizeOfWrite(m *pb.Message) (size int64) {
	if m.GetType() == pb.MsgStorageAppend {
		for _, e := range m.Entries {
			size += int64(len(e.Data) + entryOverhead)
		}
	}
	return size
}

// runWriter does the jobs in order, with one sync for all that have gathered.
func (g *Group) runWriter() {
	var jobs []job
	for g.jobs.ready.Wait(g.ctx) {
		jobs = g.jobs.take(jobs)
		if err := g.work(jobs); err != nil {
			g.fail(fmt.Errorf("writing the Raft log: %w", err))
			return
		}
		clear(jobs)
		g.rotateIfDue()
		g.applier.throttle()
	}
}

func (g *Group) work(jobs []job) error {
	start := 0
	for i, j := range jobs {
		if j.task != nil || j.message.Snapshot != nil {
			if err := g.complete(jobs[start:i]); err != nil {
				return err
			}
			start = i
		}
		if j.task != nil {
			j.task()
			start++
			continue
		}
		if j.message.Snapshot != nil {
			if err := g.install(j.message); err != nil {
				return err
			}
		}
		g.disk.stage(j.message)
	}
	return g.complete(jobs[start:])
}

// stage records what m needs on disk. A new commit index waits for the next
// write, unless it puts a change of members in force: a member that forgot such
// a change could wait for ever for the vote of one that has left.
func (d *disk) stage(m *pb.Message) {
	if m.GetType() == pb.MsgStorageApply {
		if slices.ContainsFunc(m.Entries, func(e *pb.Entry) bool { return e.GetType() == pb.EntryConfChange }) {
			d.record(nil)
		}
		return
	}
	if m.Term != nil {
		d.state.term, d.state.vote, d.state.commit = m.GetTerm(), m.GetVote(), m.GetCommit()
	}
	if len(m.Entries) > 0 || d.state.term != d.recorded.term || d.state.vote != d.recorded.vote {
		d.record(m.Entries)
	}
}

// complete syncs what jobs have staged, and only then lets their responses go.
func (g *Group) complete(jobs []job) (err error) {
	if err := g.disk.sync(g.ctx); err != nil || len(jobs) == 0 {
		return err
	}
	g.do(func() {
		g.log.syncedTerm = g.disk.recorded.term
		for _, j := range jobs {
			if err = g.respond(j.message); err != nil {
				return
			}
		}
		g.trimLog()
	})
	return err
}

func (g *Group) respond(m *pb.Message) error {
	var changes []*pb.ConfChange
	if m.GetType() == pb.MsgStorageAppend {
		g.log.append(m.Entries)
		g.unwritten.Add(-sizeOfWrite(m))
	} else {
		var err error
		if changes, err = g.log.settle(m.Entries[len(m.Entries)-1].GetIndex()); err != nil {
			return err
		}
		if g.reign == nil {
			g.applier.wake.Send()
		}
	}
	// Raft already has the members of a later snapshot that is yet to be installed.
	if g.log.settled >= g.restored {
		for _, change := range changes {
			g.raft.ApplyConfChange(change)
		}
	}
	for _, response := range m.Responses {
		if response.GetTo() == g.options.ID {
			_ = g.raft.Step(response) // It refuses only the votes of members that have been removed.
		} else {
			g.send(response)
		}
	}
	if len(changes) > 0 {
		g.drain() // A change may have ended the reign.
		g.rosterChanged()
	}
	return nil
}

// trimLog keeps more while a member is being caught up, so that its stream can reach memory.
func (g *Group) trimLog() {
	if len(g.streams) > 0 {
		g.log.trim(4 * g.options.KeepInMemory)
	} else {
		g.log.trim(g.options.KeepInMemory)
	}
}

func (g *Group) rotateIfDue() {
	// After a failure the file just grows, or the next sync fails too.
	if j := g.disk.journal; j.Stats().CurrentSize >= fileSize && j.Rotate() == nil {
		g.peek(func() { g.log.bookmarks = append(g.log.bookmarks, since[uint64]{g.disk.highest + 1, j.Cut()}) })
	}
}

// install replaces the log with the snapshot that has come in. The renaming is
// the step that counts: until then the old log is whole, and m's commit index,
// which is beyond it, is not recorded.
func (g *Group) install(m *pb.Message) error {
	var s snapshot
	g.peek(func() { s = g.incoming })
	d := g.disk
	if m.Term != nil {
		d.state.term, d.state.vote = m.GetTerm(), m.GetVote()
	}
	err := untilThereIsRoom(g.ctx, func() (err error) {
		if s.after, err = d.beginFile(g.ctx, nil); err != nil {
			return err
		}
		return d.fs.Rename(incomingName, snapshotName(s.after))
	})
	if err == nil {
		err = d.fs.SyncDir()
	}
	if err != nil {
		return err
	}
	d.highest = s.Index
	g.do(func() {
		g.log.reset(s)
		g.rosterChanged()
	})
	g.applier.wake.Send()
	return nil
}
