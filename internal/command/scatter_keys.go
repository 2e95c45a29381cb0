package command

import (
	"slices"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// scatterSum serves a command whose reply is a count of its keys.
func scatterSum(s *Session, args resp.Args, w *resp.Writer) error {
	sc := s.newScatter(args)
	defer sc.close()
	err := sc.byKeys(args, w.RESP3)
	sum := 0
	for _, p := range sc.done {
		a := answer(p.answer)
		sum += a.number()
	}
	if err != nil {
		return sc.stoppedAfter(sum, err)
	}
	w.Int(sum)
	return nil
}

func scatterMHGet(s *Session, args resp.Args, w *resp.Writer) error {
	if _, _, err := parseMHGet(args); err != nil {
		return err
	}
	return scatterList(s, args, w)
}

// scatterList serves a command whose reply has an element for each key. The
// elements are copied as the shards encoded them.
func scatterList(s *Session, args resp.Args, w *resp.Writer) error {
	sc := s.newScatter(args)
	defer sc.close()
	if err := sc.byKeys(args, w.RESP3); err != nil {
		return err
	}
	first, end := sc.command.Keys[0].span(args)
	answers, source, size := make([]answer, len(sc.done)), make([]int32, end-first), 0
	for i, p := range sc.done {
		if answers[i] = p.answer; answers[i].number() != len(p.keys) {
			return errBadErrand
		}
		for _, k := range p.keys {
			source[k] = int32(i)
		}
		size += len(p.answer)
	}
	w.Buf = slices.Grow(w.Buf, size)
	w.Array(len(source))
	for _, i := range source {
		if w.Buf = append(w.Buf, answers[i].raw()...); answers[i] == nil {
			return errBadErrand
		}
	}
	return nil
}

// byKeys has every key of the command dealt with once, by the shard that owns
// it. Those of one slot always travel together.
func (sc *scatter) byKeys(args resp.Args, resp3 bool) error {
	first, end := sc.command.Keys[0].span(args)
	slots, left := make([]slot.Slot, end-first), end-first
	for k := range slots {
		slots[k] = sc.session.tx.ExpectedSlot(sc.session.routing.firstKey + k)
	}
	for {
		parts := divide(sc.session.cluster.View(), slots)
		for _, p := range parts {
			beginErrand(&p.errand, resp3, nil) // The user has been judged here.
			sc.writeShare(p, args, first, end)
		}
		answered, err := sc.round(parts)
		for _, p := range answered {
			for _, k := range p.keys {
				slots[k] = dealtWith
			}
			left -= len(p.keys)
		}
		if err != nil || left == 0 {
			return err
		}
		if err := sc.rest(); err != nil {
			return err
		}
	}
}

// dealtWith stands in for the slot of a key that needs no further round.
const dealtWith = slot.Count

// divide returns a part for each shard that owns any of the slots.
func divide(v *topology.View, slots []slot.Slot) (parts []*part) {
	byShard := make([]*part, len(v.Shards))
	for k, s := range slots {
		if s == dealtWith {
			continue
		}
		i := v.OwnerIndex(s)
		if i < 0 {
			continue
		}
		if byShard[i] == nil {
			byShard[i] = newPart(v, &v.Shards[i])
			parts = append(parts, byShard[i])
		}
		byShard[i].keys = append(byShard[i].keys, k)
	}
	return parts
}

// writeShare writes the command with only the part's keys, of those in args[first:end].
func (sc *scatter) writeShare(p *part, args resp.Args, first, end int) {
	w := &p.errand
	w.Array(len(args) - (end - first) + len(p.keys))
	if w.Bulk(args[0]); sc.command.Keys[0].Counted {
		w.BulkInt(int64(len(p.keys)))
	}
	for _, k := range p.keys {
		w.Bulk(args[first+k])
	}
	writeBulks(w, args[end:])
}
