package command

import (
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/set"
	"github.com/riffledb/riffle/internal/types/zset"
)

var (
	hpageCommand = Command{
		Name:    "HPAGE",
		Syntax:  "key LIMIT count [BY ADDED|FIELD|NATURAL] [REV] [AFTER token] [OFFSET offset] [PREFIX prefix] [NOVALUES]",
		Summary: "Return a page of a hash's fields in order, with their total and a token for the next page.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: paging(object.Hash, &hpageSyntax),
	}
	spageCommand = Command{
		Name:    "SPAGE",
		Syntax:  "key LIMIT count [BY MEMBER|NATURAL] [REV] [AFTER token] [OFFSET offset] [PREFIX prefix]",
		Summary: "Return a page of a set's members in order, with their total and a token for the next page.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: paging(object.Set, &spageSyntax),
	}
	zpageCommand = Command{
		Name:    "ZPAGE",
		Syntax:  "key LIMIT count [MIN min] [MAX max] [REV] [AFTER token] [OFFSET offset] [GET hash]",
		Summary: "Return a page of a sorted set, with its total, a token for the next page and values from a hash.",
		Arity:   -2, Flags: ReadOnly, Run: runZPage,
		Keys: KeyAt(1, RO|Access).And(KeySpecs{{Keyword: "GET", First: 2, Last: 2, Step: 1, Use: RO | Access, Locate: locateGetKey}}),
	}

	hpageSyntax = pageSyntax{[]pageOrder{byAdded, byField, byNatural}, []string{"by", "prefix", "novalues"}}
	spageSyntax = pageSyntax{[]pageOrder{byMember, byNatural}, []string{"by", "prefix"}}
	zpageSyntax = pageSyntax{[]pageOrder{byScore}, []string{"min", "max", "get"}}
)

const (
	// pageBatch is the number of entries that are fetched from memory together.
	pageBatch = 32
	// longPage is a number of entries that takes about a millisecond to write.
	longPage = 16 << 10
)

func (o pageOrder) ofEntries() ordered.Order {
	switch o {
	case byAdded:
		return hash.ByAdded
	case byNatural:
		return dict.Naturally
	}
	return dict.ByName
}

func paging(kind object.Type, syntax *pageSyntax) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		var q pageQuery
		if err := q.parse(syntax, args[2:]); err != nil {
			return err
		}
		if q.limit == 0 && len(q.prefix) == 0 {
			return q.writeCount(s.tx, args[1], kind, w)
		}
		o, err := s.tx.ReadRanked(args[1], kind, q.order.ofEntries(), !s.nested)
		if err != nil {
			return err
		}
		if kind == object.Set {
			q.namesOnly = true
			set.Of(o).Ranked(q.order.ofEntries(), func(r dict.Ranking) { q.writeRanked(s.tx, &r, w) })
		} else {
			r := hash.Of(o).Ranking(q.order.ofEntries())
			q.writeRanked(s.tx, &r, w)
		}
		return nil
	}
}

// writeCount answers a query that needs no order, and so no index.
func (q *pageQuery) writeCount(tx *keyspace.Tx, key []byte, kind object.Type, w *resp.Writer) error {
	if kind == object.Set {
		s, err := tx.Set(key)
		if err == nil {
			q.begin(w, nil, s.Len(), 0)
		}
		return err
	}
	h, err := tx.Hash(key)
	if err == nil {
		q.begin(w, nil, h.Len(), 0)
	}
	return err
}

func (q *pageQuery) writeRanked(tx *keyspace.Tx, r *dict.Ranking, w *resp.Writer) {
	selected, cut := withPrefix(r, q.prefix), 0
	if q.resumed {
		cut = r.Rank(q.after.number, q.after.name, !q.reverse)
	}
	ranks, more := q.window(selected, cut)
	if ranks.Len() > longPage {
		tx.Yield()
	}
	repliesEach, start := 2, w.Len()
	if q.namesOnly {
		repliesEach = 1
	}
	var room [pageBatch]entry.Entry
	var batch []entry.Entry
	for done := 0; done < ranks.Len(); done += len(batch) {
		part := ranks.Slice(done, pageBatch, q.reverse)
		batch = room[:part.Len()]
		if r.Fetch(part.From, batch); q.reverse {
			slices.Reverse(batch)
		}
		q.writeEntries(w, batch)
	}
	var last *pageMark
	if more {
		e := batch[len(batch)-1]
		last = &pageMark{q.order.ofEntries().StoredKey(e), e.Name()}
	}
	q.finish(w, start, last, selected.Len(), ranks.Len()*repliesEach)
}

// withPrefix returns the ranks of the names that start with prefix. Unless that
// is empty, they must be in the order of their bytes.
func withPrefix(r *dict.Ranking, prefix []byte) zset.Span {
	all := zset.Span{To: r.Len()}
	if len(prefix) == 0 {
		return all
	}
	all.From = r.Rank(0, prefix, false)
	for end := len(prefix) - 1; end >= 0; end-- {
		if prefix[end] < math.MaxUint8 {
			all.To = r.Rank(0, append(prefix[:end:end], prefix[end]+1), false)
			break
		}
	}
	return all
}

func (q *pageQuery) writeEntries(w *resp.Writer, batch []entry.Entry) {
	if q.namesOnly {
		for _, e := range batch {
			w.Bulk(e.Name())
		}
		return
	}
	prefetchValues(batch)
	for _, e := range batch {
		writeField(w, e)
	}
}

// prefetchValues starts loading the values of fields, of which some may be zero.
func prefetchValues(fields []entry.Entry) {
	const reach = 6 * arena.CacheLine // The processor follows a longer one by itself.
	for _, e := range fields {
		if e == 0 {
			continue
		}
		if value := hash.Value(e); len(value) > 0 {
			arena.PrefetchRange(arena.RefOf(value), min(len(value), reach))
		}
	}
}

// locateGetKey finds the operand of GET, and is not misled by an operand that spells GET.
func locateGetKey(args resp.Args) (first, end int) {
	for i := 2; i+1 < len(args); i++ {
		if is(args[i], "get") {
			return i + 1, i + 2
		}
		if o := findPageOption(args[i]); o >= 0 && pageOptions[o].operand != "" {
			i++
		}
	}
	return 0, 0
}

func runZPage(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var q pageQuery
	if err := q.parse(&zpageSyntax, args[2:]); err != nil {
		return err
	}
	z, err := tx.ZSet(args[1])
	if err != nil {
		return err
	}
	var values hash.Hash
	repliesEach := 2
	if q.get != nil {
		if values, err = tx.Hash(q.get); err != nil {
			return err
		}
		repliesEach++
	}

	selected, cut := z.ByScore(q.low, q.high), 0
	if q.resumed {
		cut = z.RankOf(math.Float64frombits(q.after.number), q.after.name, !q.reverse)
	}
	ranks, more := q.window(selected, cut)
	if ranks.Len() > longPage {
		tx.Yield()
	}
	var last *pageMark
	if more {
		member, score := zset.Split(z.At(ranks.Slice(0, 1, !q.reverse).From))
		last = &pageMark{math.Float64bits(score), member}
	}
	q.begin(w, last, selected.Len(), ranks.Len()*repliesEach)
	for done := 0; done < ranks.Len(); done += pageBatch {
		q.writeScored(w, z, ranks.Slice(done, pageBatch, q.reverse), values)
	}
	return nil
}

// writeScored writes at most pageBatch members, and their values if the query has GET.
func (q *pageQuery) writeScored(w *resp.Writer, z zset.ZSet, ranks zset.Span, values hash.Hash) {
	var (
		members [pageBatch][]byte
		scores  [pageBatch]float64
		fields  [pageBatch]entry.Entry
	)
	n := 0
	z.Walk(ranks, q.reverse, func(e entry.Entry) bool {
		members[n], scores[n] = zset.Split(e)
		n++
		return true
	})
	if q.get != nil {
		values.FindEach(members[:n], 1, func(i int, at dict.Spot) { fields[i] = at.Entry })
		prefetchValues(fields[:n])
	}
	for i := range n {
		w.Bulk(members[i])
		if w.Double(scores[i]); q.get != nil {
			writeFieldValue(w, fields[i])
		}
	}
}
