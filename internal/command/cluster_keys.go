package command

import (
	"cmp"
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
)

var (
	errSlot        = errors.New("ERR Invalid slot")
	errSlotRange   = errors.New("ERR Invalid or out of range slot")
	errSlotOrCount = errors.New("ERR Invalid slot or number of keys")
	errSlotMetric  = errors.New("ERR Unrecognized sort metric for ORDERBY.")
	errSlotLimit   = errors.New("ERR Limit has to lie in between 1 and 16384 (maximum number of slots).")
)

func parseSlot(arg []byte, otherwise error) (slot.Slot, error) {
	n, err := parseIntIn(arg, 0, slot.Count-1, otherwise)
	return slot.Slot(n), err
}

func serveKeySlot(_ *Session, args resp.Args, w *resp.Writer) error {
	w.Int(int(slot.Of(args[2])))
	return nil
}

func serveCountKeysInSlot(s *Session, args resp.Args, w *resp.Writer) error {
	if _, err := parseInt(args[2]); err != nil {
		return err
	}
	at, err := parseSlot(args[2], errSlot)
	keys := 0
	if err == nil && s.cluster.View().Serves(at) {
		keys, err = s.tx.CountSlots(slot.Range{First: at, Last: at})
	}
	w.Int(keys)
	return err
}

func serveGetKeysInSlot(s *Session, args resp.Args, w *resp.Writer) error {
	_, slotErr := parseInt(args[2])
	limit, err := parseInt(args[3])
	if err := cmp.Or(slotErr, err); err != nil {
		return err
	}
	at, err := parseSlot(args[2], errSlotOrCount)
	if err != nil || limit < 0 {
		return errSlotOrCount
	}
	reply := longArray{w: w, mark: w.Len()}
	if s.cluster.View().Serves(at) {
		err = s.tx.SlotKeys(at, int(limit), func(key []byte) {
			if reply.add(key); reply.len == longPage {
				s.tx.Yield()
			}
		})
	}
	reply.finish(func() { insertArray(w, reply.mark, reply.len) })
	return err
}

// A slotQuery is the options of CLUSTER SLOT-STATS.
type slotQuery struct {
	slot.Range
	// order is 1 for the emptiest slots first, -1 for the fullest, and otherwise 0.
	order, limit int
}

func parseSlotQuery(args resp.Args) (q slotQuery, err error) {
	q.limit = slot.Count
	switch {
	case is(args[2], "slotsrange") && len(args) == 5:
		q.Range, err = parseSlotRange(args[3], args[4])
		return q, err
	case !is(args[2], "orderby"):
		return q, errSubcommandArity("CLUSTER", args[1])
	case !is(args[3], "key-count"):
		return q, errSlotMetric
	}
	q.Last, q.order = slot.Count-1, -1
	for rest := args[4:]; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch {
		case is(rest[0], "limit") && len(rest) > 1:
			rest = rest[1:]
			q.limit, err = parseIntIn(rest[0], 1, slot.Count, errSlotLimit)
		case is(rest[0], "asc"):
			q.order = 1
		case is(rest[0], "desc"):
			q.order = -1
		default:
			err = errSyntax
		}
	}
	return q, err
}

func serveSlotStats(s *Session, args resp.Args, w *resp.Writer) error {
	q, err := parseSlotQuery(args)
	if err != nil {
		return err
	}
	type stat struct{ slot, keys int }
	var stats []stat
	s.tx.Yield()
	for at := q.First; at <= q.Last; at++ {
		if s.cluster.View().Serves(at) {
			keys, err := s.tx.CountSlots(slot.Range{First: at, Last: at})
			if err != nil {
				return err
			}
			stats = append(stats, stat{int(at), keys})
		}
	}
	slices.SortStableFunc(stats, func(a, b stat) int { return q.order * cmp.Compare(a.keys, b.keys) })
	stats = stats[:min(len(stats), q.limit)]
	w.Array(len(stats))
	for _, st := range stats {
		w.Array(2)
		w.Int(st.slot)
		w.Map(1)
		writeIntField(w, "key-count", int64(st.keys))
	}
	return nil
}
