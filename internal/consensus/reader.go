package consensus

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/riffledb/riffle/internal/journal"
)

var (
	errCompacted = errors.New("the entries have given way to a snapshot")
	errEnough    = errors.New("read far enough")
)

// readOld shows visit the entries from next on, out of the files, until the rest
// are in memory. They are all settled.
func (g *Group) readOld(ctx context.Context, next uint64, visit func([]*pb.Entry) error) error {
	// The journal is being written, so a file may be cut or removed under the reader.
	const attempts = 3
	var err error
	for failures := 0; failures < attempts; failures++ {
		r := oldReader{ctx: ctx, next: next, visit: visit}
		var after, floor uint64
		g.peek(func() {
			r.end, r.terms, floor = g.log.first, g.log.terms.from(next), g.log.snapshot.Index
			after = max(g.log.snapshot.after, g.log.bookmarks.from(next)[0].value)
		})
		switch {
		case next >= r.end:
			return nil
		case next <= floor:
			return errCompacted
		}
		_, err = journal.Read(journalFS{g.disk.fs}, after, r.record)
		if r.err != nil {
			return r.err
		}
		if r.next > next {
			next, failures = r.next, -1
		}
	}
	return fmt.Errorf("reading entry %d of the Raft log: %w", next, cmp.Or(err, errors.New("it is missing")))
}

// An oldReader picks the entries in [next, end) out of journal records.
type oldReader struct {
	ctx       context.Context
	next, end uint64
	terms     history[uint64]
	visit     func([]*pb.Entry) error
	err       error // From visit or ctx.
}

func (r *oldReader) record(payload []byte) error {
	var found []*pb.Entry
	err := eachBatch(bytes.Clone(payload), func(_ state, entries []*pb.Entry) error {
		for _, e := range entries {
			// The term tells the entry that committed from those that it replaced.
			if e.GetIndex() == r.next && r.next < r.end && e.GetTerm() == r.terms.at(r.next) {
				found = append(found, e)
				r.next++
			}
		}
		return nil
	})
	if r.err = context.Cause(r.ctx); r.err == nil && len(found) > 0 {
		r.err = r.visit(found)
	}
	if r.next == r.end {
		return errEnough
	}
	return cmp.Or(r.err, err)
}
