package consensus

import (
	"fmt"
	"slices"
	"sort"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// entryOverhead is about what an entry takes in memory besides its data.
const entryOverhead = 160

// A raftLog describes the log on disk, and holds its end. The group's mu guards it.
//
// Invariant: snapshot.Index <= settled <= last(), and first <= settled+1. So every
// entry that Raft may still replace, or has yet to hand over, is in memory.
type raftLog struct {
	snapshot   snapshot
	settled    uint64 // Entries up to here are committed and synced, and their rosters in force.
	syncedTerm uint64

	first   uint64 // The index of entries[0].
	entries []*pb.Entry
	offsets []int64 // The bytes before each entry, and lastly after all, from an arbitrary origin.

	terms     history[uint64]
	rosters   history[roster]
	bookmarks history[uint64] // Entries from an index on are all after this journal record.
}

// A history is a value that changes at some indexes, in rising order.
type history[T any] []since[T]

type since[T any] struct {
	index uint64
	value T
}

// through counts the changes up to index.
func (h history[T]) through(index uint64) int {
	return sort.Search(len(h), func(i int) bool { return h[i].index > index })
}

func (h history[T]) at(index uint64) T { return h[h.through(index)-1].value }

// from returns what is needed for the indexes from index on.
func (h history[T]) from(index uint64) history[T] {
	return slices.Clone(h[max(h.through(index)-1, 0):])
}

// reset empties the log, which then goes on after s.
func (l *raftLog) reset(s snapshot) {
	*l = raftLog{
		snapshot:   s,
		settled:    s.Index,
		syncedTerm: l.syncedTerm,
		first:      s.Index + 1,
		offsets:    []int64{0},
		terms:      history[uint64]{{s.Index, s.Term}},
		rosters:    history[roster]{{s.Index, s.Roster}},
		bookmarks:  history[uint64]{{0, s.after}},
	}
}

func (l *raftLog) last() uint64   { return l.first + uint64(len(l.entries)) - 1 }
func (l *raftLog) roster() roster { return l.rosters[len(l.rosters)-1].value }

// bytesAfter measures the settled entries in memory that are later than index.
func (l *raftLog) bytesAfter(index uint64) int64 {
	index = min(max(index, l.first-1), l.settled)
	return l.offsets[l.settled+1-l.first] - l.offsets[index+1-l.first]
}

// truncate drops the entries after index.
func (l *raftLog) truncate(index uint64) {
	if keep := int(index + 1 - l.first); keep < len(l.entries) {
		clear(l.entries[keep:])
		l.entries, l.offsets = l.entries[:keep], l.offsets[:keep+1]
		l.terms = l.terms[:l.terms.through(index)]
	}
}

// append adds consecutive entries in place of any at and after the first of them.
// Those that are settled already are the same, and are passed over.
func (l *raftLog) append(entries []*pb.Entry) {
	if len(entries) == 0 {
		return
	}
	l.truncate(max(entries[0].GetIndex()-1, l.settled))
	for _, e := range entries {
		if e.GetIndex() <= l.settled {
			continue
		}
		l.offsets = append(l.offsets, l.offsets[len(l.entries)]+int64(len(e.Data)+entryOverhead))
		l.entries = append(l.entries, e)
		if e.GetTerm() != l.terms[len(l.terms)-1].value {
			l.terms = append(l.terms, since[uint64]{e.GetIndex(), e.GetTerm()})
		}
	}
}

// settle raises settled to index, and returns the changes of members on the way.
func (l *raftLog) settle(index uint64) (changes []*pb.ConfChange, err error) {
	for ; l.settled < index; l.settled++ {
		e := l.entries[l.settled+1-l.first]
		if e.GetType() != pb.EntryConfChange {
			continue
		}
		change, next, err := decodeChange(e.Data)
		if err != nil {
			return nil, fmt.Errorf("entry %d of the Raft log: %w", e.GetIndex(), err)
		}
		l.rosters = append(l.rosters, since[roster]{e.GetIndex(), next})
		changes = append(changes, change)
	}
	return changes, nil
}

// forget drops the entries up to index from memory, as far as they are settled.
func (l *raftLog) forget(index uint64) {
	if index = min(index, l.settled); index >= l.first {
		n := index + 1 - l.first
		clear(l.entries[:n])
		l.first, l.entries, l.offsets = index+1, l.entries[n:], l.offsets[n:]
	}
}

// trim drops the oldest entries from memory, until the settled ones take at most limit bytes.
func (l *raftLog) trim(limit int64) {
	for l.bytesAfter(0) > limit {
		l.forget(l.first)
	}
}

// compact notes that the log on disk now begins after s, a snapshot of its own making.
func (l *raftLog) compact(s snapshot) {
	l.snapshot = s
	l.terms = l.terms.from(min(s.Index, l.first-1))
	l.rosters = l.rosters.from(s.Index)
	l.bookmarks = l.bookmarks.from(s.Index)
}

// slice returns entries from memory in [lo, hi): one, and as many more as fit in limit bytes.
func (l *raftLog) slice(lo, hi, limit uint64) []*pb.Entry {
	from, to := lo-l.first, lo-l.first+1
	for to < hi-l.first && uint64(l.offsets[to+1]-l.offsets[from]) <= limit {
		to++
	}
	return slices.Clone(l.entries[from:to])
}

// storage is the part of the log that is in memory, as Raft sees it.
type storage struct {
	*raftLog
	initial *pb.HardState
}

func (s storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	return s.initial, s.roster().confState(), nil
}

func (s storage) FirstIndex() (uint64, error) { return s.first, nil }
func (s storage) LastIndex() (uint64, error)  { return s.last(), nil }

func (s storage) Entries(lo, hi, limit uint64) ([]*pb.Entry, error) {
	if lo < s.first {
		return nil, raft.ErrCompacted
	}
	return s.slice(lo, hi, limit), nil
}

func (s storage) Term(index uint64) (uint64, error) {
	switch {
	case index+1 < s.first:
		return 0, raft.ErrCompacted
	case index > s.last():
		return 0, raft.ErrUnavailable
	}
	return s.terms.at(index), nil
}

// Snapshot stands for all that has left memory. The message that carries it is
// never sent: it starts a stream (see [Group.startStream]).
func (s storage) Snapshot() (*pb.Snapshot, error) {
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: new(s.first - 1), Term: new(s.terms.at(s.first - 1))}}, nil
}
