package keyspace

import (
	"math/bits"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/table"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/list"
)

// A job saves one large value, a piece at a time. The walker works through it,
// and as the value's [object.Guard] it saves ahead of the walker whatever a
// writer is about to touch. It follows its value from key to key, and is given
// the value if that is deleted.
//
// Invariant: the part of the value that is unsaved has not changed since the
// capture began. A value that is emptied has thus been saved, and its job is finished.
type job struct {
	// saver is that of the shard which guards the other fields.
	saver    atomic.Pointer[saver]
	finished atomic.Bool

	id     uint64
	kind   object.Type
	record object.Record
	owned  bool // The record is in no database, and is the job's to free.
	// unsaved counts elements, or the bytes of a string.
	unsaved int
	// A writer saves about stride of them at once, and the walker perHold.
	stride, perHold int

	// A dict's positions are divided into ranges, of which saved has a bit for each.
	saved      []uint64
	rangeShift int
	// next is the first range that the walker has not passed. In a list or string
	// it is where the unsaved stretch started when the capture began.
	next int
	// margin is the present distance from that stretch to one end of a list. The
	// end is the one that the last writer left alone, so the distance still holds.
	margin int
	anchor list.Side

	stream streamWalk
}

func (s *saver) startJob(r object.Record, head *snapshot.Head) {
	j := &job{id: s.lastID.Add(1), kind: head.Type, unsaved: head.Count, perHold: s.sizes.pieceBytes}
	if j.kind == object.List || j.isDict() {
		j.perHold = min(max(s.sizes.pieceBytes/sampleSize(s.view(r)), 1), s.sizes.holdElements)
		j.stride = min(j.perHold, s.sizes.stride)
	}
	if j.isDict() {
		rangeBits := bits.Len(uint(head.Count / j.stride))
		j.saved, j.rangeShift = make([]uint64, 1<<rangeBits/64+1), table.PositionBits-rangeBits
	}
	// A job's items are flushed at once, since its next may be another saver's.
	s.items = snapshot.AppendOpening(s.items, head, j.id)
	s.flush()
	j.attach(s, r)
	s.addJob(j)
}

// sampleSize guesses the size of a linked collection's elements.
func sampleSize(o *object.Object) int {
	if o.Type() == object.List {
		var room list.Digits
		l := list.Of(o)
		return 1 + len(l.At(l.Len()/2, &room))
	}
	e := element.At(o.Type(), dict.Dict{Object: o}.Random())
	return 1 + len(e.Name) + len(e.Value)
}

func (j *job) isDict() bool {
	return j.kind == object.Hash || j.kind == object.Set || j.kind == object.ZSet
}

// attach makes r, in the shard of s, the record in which writers find the job.
func (j *job) attach(s *saver, r object.Record) {
	if s.jobs == nil {
		s.jobs = map[entry.Entry]*job{}
	}
	s.jobs[r.Entry], j.record = j, r
	j.saver.Store(s)
}

func (j *job) detach() { delete(j.saver.Load().jobs, j.record.Entry) }

// own makes r, which no writer can reach, the record that the job saves and frees.
func (j *job) own(r object.Record) {
	j.detach()
	j.record, j.owned = r, true
}

// jobOf returns the unfinished job that guards o, or nil.
func jobOf(o *object.Object) *job {
	guard := o.Guard
	if r, listening := guard.(*recorder); listening {
		guard = r.next
	}
	if j, guarded := guard.(*job); guarded && !j.finished.Load() {
		return j
	}
	return nil
}

// passGuard makes the job of from, if any, follow its value to another key.
func passGuard(from *object.Object, to *view) {
	if j := jobOf(from); j != nil {
		j.detach()
		j.attach(&j.saver.Load().savers[to.pos.shard()], to.Record())
		from.Guard, to.Guard = nil, j
	}
}

// unguardString leaves a string's job, if any, a copy. A string is written in
// place, with no warning of where.
func (tx *Tx) unguardString(v *view) {
	if j := jobOf(&v.Object); j != nil && j.kind == object.String {
		j.own(object.RecordAt(entry.Entry(tx.env.Arena.Clone(arena.Ref(j.record.Entry)))))
		v.Guard = nil
	}
}

// work lets save save some of the value, if the job has any left to save.
func (j *job) work(save func(*saver)) {
	if j.finished.Load() {
		return
	}
	s := j.saver.Load()
	if s.abandoned.Load() {
		j.unsaved = 0
	} else {
		save(s)
	}
	if j.unsaved > 0 {
		return
	}
	if j.owned {
		s.holder.discard(j.record, false)
	} else {
		j.detach()
	}
	s.openJobs.Add(-1)
	j.finished.Store(true)
}

// step is the walker's share, for which it holds the shard of s.
func (j *job) step(s *saver) {
	if j.saver.Load() == s { // The value may have been renamed meanwhile.
		j.work(j.saveNext)
	}
}

func (j *job) saveNext(s *saver) {
	switch j.kind {
	case object.String:
		j.saveText(s)
	case object.List:
		j.saveEnd(s, list.Left, j.perHold)
	case object.Stream:
		j.saveNextParts(s)
	default:
		j.saveNextRanges(s)
	}
}

// BeforeAll implements [object.Guard].
func (j *job) BeforeAll() {
	for !j.finished.Load() {
		j.work(j.saveNext)
	}
}

// Moved implements [object.Guard].
func (j *job) Moved(to object.Record) {
	if !j.finished.Load() {
		j.detach()
		j.attach(j.saver.Load(), to)
	}
}

// BeforeEntry implements [object.Guard].
func (j *job) BeforeEntry(pos table.Position, _ []byte) {
	if i := int(pos >> j.rangeShift); !j.isSaved(i) {
		j.work(func(s *saver) { j.saveRanges(s, i, i+1) })
	}
}

func (j *job) isSaved(i int) bool { return j.saved[i/64]>>(i%64)&1 != 0 }

func (j *job) saveNextRanges(s *saver) {
	ranges := int(table.End >> j.rangeShift)
	for budget := j.perHold; budget > 0 && j.unsaved > 0; {
		from := j.next
		if from == ranges {
			panic("keyspace: a value changed during a snapshot without warning its guard")
		}
		for ; budget > 0 && j.next < ranges && !j.isSaved(j.next); j.next++ {
			budget -= j.stride
		}
		if j.next > from {
			j.saveRanges(s, from, j.next)
		} else {
			j.next, budget = j.next+1, budget-1
		}
	}
}

func (j *job) saveRanges(s *saver, from, to int) {
	entries, p := dict.Dict{Object: s.view(j.record)}.Table(), piece{job: j, saver: s}
	start, end := table.Position(from)<<j.rangeShift, table.Position(to)<<j.rangeShift
	entries.Between(s.holder.env.Hasher, start, end, func(e entry.Entry) { p.add(element.At(j.kind, e)) })
	p.close()
	for i := from; i < to; i++ {
		j.saved[i/64] |= 1 << (i % 64)
	}
}

// BeforeRange implements [object.Guard]. It shrinks the unsaved stretch from
// whichever side is less work, until from..to lies outside it.
func (j *job) BeforeRange(from, to int) {
	j.work(func(s *saver) {
		start := j.stretchStart(list.Of(s.view(j.record)))
		side, overlap := list.Left, to-start
		if other := start + j.unsaved - from; other < overlap {
			side, overlap = list.Right, other
		}
		j.saveEnd(s, side, 0)
		for ; overlap > 0 && j.unsaved > 0; overlap -= j.stride {
			j.saveEnd(s, side, j.stride)
		}
	})
}

// stretchStart returns the present index of the first unsaved element.
func (j *job) stretchStart(l list.List) int {
	if j.anchor == list.Left {
		return j.margin
	}
	return l.Len() - j.margin - j.unsaved
}

// saveEnd saves up to count elements at one side of the unsaved stretch, and
// anchors the rest to the other side.
func (j *job) saveEnd(s *saver, side list.Side, count int) {
	l := list.Of(s.view(j.record))
	start, offset := j.stretchStart(l), 0
	if count = min(count, j.unsaved); side == list.Left {
		j.anchor, j.margin = list.Right, l.Len()-start-j.unsaved
	} else {
		j.anchor, j.margin, offset = list.Left, start, j.unsaved-count
	}
	p := piece{job: j, saver: s, index: j.next + offset}
	l.Walk(start+offset, count, list.Right, func(text []byte) { p.add(element.Element{Name: text}) })
	if p.close(); side == list.Left {
		j.next += count
	}
}

func (j *job) saveText(s *saver) {
	p := piece{job: j, saver: s, index: j.next}
	p.open()
	p.count = min(j.perHold, j.unsaved)
	s.items = append(s.items, j.record.Value()[j.next:][:p.count]...)
	j.next += p.count
	p.close()
}

// A piece is an item that a job is encoding.
type piece struct {
	job             *job
	saver           *saver
	index           int
	contents, count int // Where the contents start in the saver's items, and their length.
}

func (p *piece) open() {
	p.saver.items = snapshot.AppendPiece(p.saver.items, p.job.kind, p.job.id, p.index)
	p.contents = len(p.saver.items)
}

func (p *piece) add(e element.Element) {
	if p.count == 0 {
		p.open()
	}
	p.saver.items = snapshot.AppendElement(p.saver.items, p.job.kind, e)
	p.count++
}

func (p *piece) close() {
	if p.count > 0 {
		snapshot.SetCount(p.saver.items, p.contents, p.count)
		p.saver.flush()
		p.job.unsaved -= p.count
	}
}
