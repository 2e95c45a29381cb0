package command

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/glob"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
)

var keySearchCommands = []Command{
	{
		Name: "KEYS", Syntax: "pattern",
		Summary: "Return every key that matches.",
		Arity:   2, Flags: ReadOnly | Stepwise, Categories: AtDangerous, Serve: serveKeys,
	},
	{
		Name: "KEYPAGE", Syntax: "prefix LIMIT count [REV] [AFTER token] [OFFSET offset]",
		Summary: "Return a page of the keys that start with a prefix, in byte order.",
		Arity:   -2, Flags: ReadOnly | Stepwise, Serve: serveKeyPage,
	},
	{
		Name: "DELMATCH", Syntax: "pattern",
		Summary: "Delete every key that matches, a few at a time.",
		Arity:   2, Flags: Write | Stepwise | Undoable, Categories: AtDangerous, Serve: serveDelMatch,
	},
}

// matching returns the filter of the keys that match a glob.
func matching(pattern []byte) keyspace.Filter {
	p := glob.Compile(pattern)
	if p.MatchesAll() {
		return keyspace.Filter{}
	}
	return keyspace.Filter{Prefix: p.Prefix(), Keep: p.Match}
}

func serveKeys(s *Session, args resp.Args, w *resp.Writer) error {
	reply := longArray{w: w, mark: w.Len()}
	pattern := glob.Compile(args[1])
	var err error
	if key, ok := pattern.Literal(); ok {
		err = s.tx.WithKey(key, func() {
			if s.tx.Peek(key).Exists() {
				reply.add(key)
			}
		})
	} else {
		err = s.tx.Keys(matching(args[1]), reply.add, reply.reset)
	}
	reply.finish(func() { insertArray(w, reply.mark, reply.len) })
	return err
}

var keyPageSyntax = pageSyntax{orders: []pageOrder{byKey}}

func serveKeyPage(s *Session, args resp.Args, w *resp.Writer) error {
	var q pageQuery
	if err := q.parse(&keyPageSyntax, args[2:]); err != nil {
		return err
	}
	reply := longArray{w: w, mark: w.Len()}
	page, err := s.tx.Page(keyspace.PageQuery{
		Filter: s.permitted(args, keyspace.Filter{Prefix: args[1]}, acl.Read),
		After:  q.after.name, Resumed: q.resumed, Reverse: q.reverse, Offset: q.offset, Limit: q.limit,
	}, reply.add)
	var last *pageMark
	if page.More {
		last = &pageMark{name: page.Last}
	}
	reply.finish(func() { q.finish(w, reply.mark, last, page.Total, reply.len) })
	return err
}

func serveDelMatch(s *Session, args resp.Args, w *resp.Writer) error {
	filter := s.permitted(args, matching(args[1]), acl.Write)
	deleted, err := s.tx.DeleteMatching(filter, s.admitDeletion)
	for errors.Is(err, errPaused) && s.outwaitPause() == nil || errors.Is(err, errFenced) && s.outwaitFence() {
		before := deleted
		deleted, err = s.tx.DeleteMatching(filter, s.admitDeletion)
		deleted += before
	}
	if err != nil && deleted > 0 {
		return fmt.Errorf("%w (DELMATCH stopped after deleting %d keys)", err, deleted)
	}
	w.Int(deleted)
	return err
}

// admitDeletion says why DELMATCH may not take its next step, if it may not.
func (s *Session) admitDeletion(keys [][]byte) error {
	switch {
	case s.nested: // The block has been admitted, and must be let finish.
		return nil
	case s.engine.Paused():
		return errPaused
	case s.refusesWrites():
		return ErrReadOnly
	case s.hasFenced(keys):
		return errFenced
	}
	return s.engine.options.Storage.Reserve(effectSize(keys))
}

// A longArray writes strings that may run to millions, while shards are held.
// It sets them aside in pieces, since to grow or shift one buffer of that size
// would hold up whoever waits for the shard, or for the garbage collector.
type longArray struct {
	w         *resp.Writer
	mark, len int
	pieces    [][]byte
}

const pieceBytes = 128 << 10

func (a *longArray) add(text []byte) {
	a.w.Bulk(text)
	if a.len++; a.w.Len()-a.mark > pieceBytes {
		a.setAside()
	}
}

func (a *longArray) setAside() {
	// In the end they are joined.
	if a.w.Starved = a.w.Starved || !process.Affords(len(a.pieces)*pieceBytes); !a.w.Starved {
		a.pieces = append(a.pieces, bytes.Clone(a.w.Buf[a.mark:]))
	}
	a.w.Truncate(a.mark)
}

func (a *longArray) reset() {
	a.w.Truncate(a.mark)
	a.len, a.pieces = 0, nil
}

// finish completes the reply. insertHeader must put the array's header at mark.
func (a *longArray) finish(insertHeader func()) {
	if len(a.pieces) == 0 {
		insertHeader()
		return
	}
	a.setAside()
	insertHeader()
	size := 0
	for _, piece := range a.pieces {
		size += len(piece)
	}
	// The spare room is for the replies that follow in a pipeline.
	if !a.w.Grow(size + size/8) {
		return
	}
	pace := process.NewPace()
	for _, piece := range a.pieces {
		a.w.Buf = append(a.w.Buf, piece...)
		pace.Rest()
	}
}
