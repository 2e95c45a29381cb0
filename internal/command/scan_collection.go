package command

import (
	"math"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/table"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/set"
	"github.com/riffledb/riffle/internal/types/zset"
)

var (
	hscanCommand = Command{
		Name: "HSCAN", Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
		Summary: "Return the next fields of a walk through a hash.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: scanning(object.Hash),
	}
	sscanCommand = Command{
		Name: "SSCAN", Syntax: "key cursor [MATCH pattern] [COUNT count]",
		Summary: "Return the next members of a walk through a set.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: scanning(object.Set),
	}
	zscanCommand = Command{
		Name: "ZSCAN", Syntax: "key cursor [MATCH pattern] [COUNT count] [NOSCORES]",
		Summary: "Return the next members of a walk through a sorted set.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: scanning(object.ZSet),
	}
)

func scanning(kind object.Type) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		cursor, err := parseCursor(args[2])
		if err != nil {
			return err
		}
		o, err := s.tx.ReadAlone(args[1], kind, !s.nested)
		if err != nil {
			return err
		}
		p := collectionPage{page: page{session: s}, object: o, w: w}
		mark, from, next := w.Len(), table.Position(cursor), table.End
		// As in Redis, the options for a missing key go unread.
		if o.Exists() {
			if err := p.parse(args[3:], kind); err != nil {
				return err
			}
			if p.namesOnly = p.namesOnly || kind == object.Set; o.Form() == object.Linked {
				next = p.scanTable(from)
			} else {
				next = p.scanCompact(from)
			}
		}
		repliesEach := 2
		if p.namesOnly {
			repliesEach = 1
		}
		p.finish(w, mark, uint64(next%table.End), repliesEach)
		return nil
	}
}

type collectionPage struct {
	page
	object *object.Object
	w      *resp.Writer
}

func (p *collectionPage) scanTable(from table.Position) (next table.Position) {
	return dict.Dict{Object: p.object}.Table().Scan(p.object.Hasher, from, p.expected(), func(e entry.Entry) bool {
		if name := e.Name(); p.matches(name) {
			p.add(name, e)
		}
		return p.wantsMore()
	})
}

// scanCompact selects elements by the positions they would have in a table, so
// that a cursor means the same if the collection is converted between calls.
func (p *collectionPage) scanCompact(from table.Position) (next table.Position) {
	next = table.End
	if p.countGiven && p.session.config.ScanExactCount {
		next = p.positionAfterPage(from)
	}
	whole := from == 0 && next == table.End
	for name, e := range p.compactMatches {
		if !whole {
			if pos := p.object.Hasher.Position(name); pos < from || pos >= next {
				continue
			}
		}
		p.add(name, e)
	}
	return next
}

func (p *collectionPage) positionAfterPage(from table.Position) table.Position {
	var positions []table.Position
	for name := range p.compactMatches {
		if pos := p.object.Hasher.Position(name); pos >= from {
			positions = append(positions, pos)
		}
	}
	slices.Sort(positions)
	for i := p.count; i < len(positions); i++ {
		if positions[i] != positions[i-1] {
			return positions[i]
		}
	}
	return table.End
}

// compactMatches yields the elements that match. A set's have no entry.
func (p *collectionPage) compactMatches(yield func(name []byte, e entry.Entry) bool) {
	if p.object.Type() == object.Set {
		set.Of(p.object).All(func(member []byte) bool { return !p.matches(member) || yield(member, 0) })
	} else {
		dict.Dict{Object: p.object}.All(func(e entry.Entry) bool { return !p.matches(e.Name()) || yield(e.Name(), e) })
	}
}

func (p *collectionPage) add(name []byte, e entry.Entry) {
	p.found++
	p.w.Bulk(name)
	switch {
	case p.namesOnly:
	case p.object.Type() == object.Hash:
		p.w.Bulk(hash.Value(e))
	default:
		p.addScore(zset.Score(e))
	}
}

// addScore writes a score as Redis's ZSCAN does: from a large set, and there
// alone, with all 17 digits.
func (p *collectionPage) addScore(score float64) {
	if p.object.Form() != object.Linked || math.IsInf(score, 0) || score == math.Trunc(score) && math.Abs(score) < 1<<53 {
		p.w.BulkFloat(score)
		return
	}
	var room [32]byte
	p.w.Bulk(strconv.AppendFloat(room[:0], score, 'g', 17, 64))
}
