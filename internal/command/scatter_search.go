package command

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/glob"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
)

// maxScatteredOffset bounds KEYPAGE's OFFSET, since each shard must send the keys that it skips.
const maxScatteredOffset = 100_000

var errScatteredOffset = fmt.Errorf("ERR OFFSET may be at most %d in a cluster of several shards: page with AFTER", maxScatteredOffset)

// searches reports whether c finds its keys in every shard of a cluster.
func (c *Command) searches() bool { return c.scattered != nil && len(c.Keys) == 0 }

// searchedSlot returns the slot that a search is confined to by a hash tag, if it is.
func (c *Command) searchedSlot(args resp.Args) (s slot.Slot, confined bool) {
	if c.Is(Write) {
		pattern := glob.Compile(args[1])
		return slotOfPrefix(pattern.Prefix())
	}
	return slotOfPrefix(args[1])
}

// slotOfPrefix returns the slot of all keys that start with prefix, if they share one.
func slotOfPrefix(prefix []byte) (s slot.Slot, shared bool) {
	return slot.Of(prefix), len(slot.Tag(prefix)) < len(prefix)
}

// rules returns those of the client's user, for an errand.
func (sc *scatter) rules() []string {
	if !sc.session.Restricted() {
		return nil
	}
	return slices.DeleteFunc(sc.session.user().Rules(), func(rule string) bool { return rule[0] == '#' }) // No password is needed.
}

// order makes the whole of a command p's errand.
func (p *part) order(args resp.Args, resp3 bool, rules []string) {
	beginErrand(&p.errand, resp3, rules)
	p.errand.Array(len(args))
	writeBulks(&p.errand, args)
}

// everywhere has each shard run a search as the client's user.
func (sc *scatter) everywhere(args resp.Args) (answered []*part, err error) {
	rules := sc.rules()
	var parts []*part
	v := sc.session.cluster.View()
	for i := range v.Shards {
		if shard := &v.Shards[i]; !shard.Retired {
			p := newPart(v, shard)
			p.order(args, false, rules)
			parts = append(parts, p)
		}
	}
	return sc.round(parts)
}

func scatterDelMatch(s *Session, args resp.Args, w *resp.Writer) error {
	sc := s.newScatter(args)
	var covered coverage
	for deleted := 0; ; {
		answered, err := sc.everywhere(args)
		for _, p := range answered {
			a := answer(p.answer)
			deleted += a.number()
			covered.add(a)
		}
		sc.close()
		if covered.whole() {
			w.Int(deleted)
			return nil
		}
		if err == nil {
			err = sc.rest()
		}
		if err != nil {
			return sc.stoppedAfter(deleted, err)
		}
	}
}

// serveClusterKeyPage is KEYPAGE on this shard alone. It lets go of its locks
// between steps, in which the only shard can get a second and lose slots to it.
func serveClusterKeyPage(s *Session, args resp.Args, w *resp.Writer) error {
	if s.nested || s.routing.agent { // One keeps its locks, and the other reports its coverage.
		return serveKeyPage(s, args, w)
	}
	mark := w.Len()
	for v := s.cluster.View(); v.Undivided(); v = s.cluster.View() {
		if err := serveKeyPage(s, args, w); err != nil || s.homeVersion() == rowVersion(v) {
			return err
		}
		w.Truncate(mark)
	}
	s.leaveShards()
	return scatterKeyPage(s, args, w)
}

func scatterKeyPage(s *Session, args resp.Args, w *resp.Writer) error {
	var q pageQuery
	if err := q.parse(&keyPageSyntax, args[2:]); err != nil {
		return err
	}
	if q.offset > maxScatteredOffset {
		return errScatteredOffset
	}
	sc := s.newScatter(args)
	defer sc.close()
	for {
		answered, err := sc.everywhere(q.shareOf(args))
		if err != nil {
			return err
		}
		if pages, whole := parseKeyPages(answered); whole {
			q.merge(pages, w)
			return nil
		}
		sc.close()
		if err := sc.rest(); err != nil {
			return err
		}
	}
}

// shareOf returns the KEYPAGE whose page, on any shard, holds its part of the page of q.
func (q *pageQuery) shareOf(args resp.Args) resp.Args {
	limit := 0
	if q.limit > 0 {
		limit = q.offset + min(q.limit, math.MaxInt-q.offset)
	}
	share := resp.Args{args[0], args[1], []byte("LIMIT"), strconv.AppendInt(nil, int64(limit), 10)}
	if q.reverse {
		share = append(share, []byte("REV"))
	}
	if q.resumed {
		var token resp.Writer
		q.writeToken(&token, q.after)
		a := answer(token.Buf)
		share = append(share, []byte("AFTER"), a.bulk())
	}
	return share
}

// A keyPage is one shard's reply to KEYPAGE.
type keyPage struct {
	keys  [][]byte
	total int
	more  bool
}

// parseKeyPages also reports whether the pages are of every slot, each once.
func parseKeyPages(parts []*part) (pages []keyPage, whole bool) {
	var covered coverage
	for _, p := range parts {
		a := answer(p.answer)
		a.head()
		page := keyPage{more: a.bulk() != nil, total: a.number()}
		for n := a.number(); n > 0 && a != nil; n-- {
			page.keys = append(page.keys, a.bulk())
		}
		covered.add(a)
		pages = append(pages, page)
	}
	return pages, covered.whole() && !covered.inexact
}

func (q *pageQuery) merge(pages []keyPage, w *resp.Writer) {
	var all keyPage
	for _, page := range pages {
		all = keyPage{append(all.keys, page.keys...), all.total + page.total, all.more || page.more}
	}
	if slices.SortFunc(all.keys, bytes.Compare); q.reverse {
		slices.Reverse(all.keys)
	}
	rest := all.keys[min(q.offset, len(all.keys)):]
	keys := rest[:min(q.limit, len(rest))]
	var last *pageMark
	if len(keys) > 0 && (all.more || len(keys) < len(rest)) {
		last = &pageMark{name: keys[len(keys)-1]}
	}
	q.begin(w, last, all.total, len(keys))
	writeBulks(w, keys)
}
