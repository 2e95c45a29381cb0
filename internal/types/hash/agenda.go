package hash

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/types/dict"
)

// A linked hash that has had a field deadline keeps an agenda in its dict's
// annex: a tree of just the fields that have one, soonest first. A packed hash
// is searched instead.
//
// Invariant: the object is due at exactly the earliest deadline of a field.

// agendaOf returns the agenda in a value in the Linked form, or nil.
func agendaOf(value []byte) *ordered.Tree {
	if annex := dict.Annex(value); len(annex) > 0 {
		return arena.At[ordered.Tree](arena.RefOf(annex))
	}
	return nil
}

func (h Hash) agenda() *ordered.Tree {
	if size := len(h.Value()); agendaOf(h.Value()) == nil {
		clear(h.Resize(size + arena.SizeOf[ordered.Tree]())[size:])
	}
	return agendaOf(h.Value())
}

// agendaKey fills the bits that a deadline leaves with those of the added
// number. Fields often share a deadline, and each tie would cost a cache miss.
func agendaKey(d object.Deadline, added uint64) uint64 {
	const spare = 64 - deadlineBits
	return uint64(d)<<spare | added%(1<<spare)
}

// schedule follows the writing of e, which has a deadline.
func (h Hash) schedule(e entry.Entry, added uint64, d object.Deadline) {
	if !h.IsPacked() {
		h.agenda().Insert(h.Arena, agendaKey(d, added), e)
	}
	h.redate(object.Never, d)
}

// unschedule precedes the freeing or rewriting of e, and returns its deadline.
// The caller passes that to redate afterwards.
func (h Hash) unschedule(e entry.Entry) object.Deadline {
	t := tailOf(e)
	d := t.deadline()
	if d != object.Never && !h.IsPacked() {
		h.agenda().Remove(h.Arena, agendaKey(d, t.added), e)
	}
	return d
}

// reschedule gives e, which has a deadline, another.
func (h Hash) reschedule(e entry.Entry, t tail, d object.Deadline) {
	was := t.deadline()
	if !h.IsPacked() {
		h.agenda().Move(h.Arena, agendaKey(was, t.added), agendaKey(d, t.added), e)
	}
	putDeadline(t.slot, d)
	h.MarkChanged()
	h.redate(was, d)
}

// redate keeps the invariant, after a field's deadline has changed from was to d.
func (h Hash) redate(was, d object.Deadline) {
	switch due := h.Due(); {
	case d != object.Never && (due == object.Never || d <= due):
		h.SetDue(d)
	case was != object.Never && was == due:
		h.SetDue(h.earliest(was))
	}
}

// earliest returns the earliest deadline, given that none is before least.
func (h Hash) earliest(least object.Deadline) object.Deadline {
	due := object.NotDue
	if !h.IsPacked() {
		if agenda := h.agenda(); agenda.Len() > 0 {
			due = Deadline(agenda.At(0))
		}
		return due
	}
	for i, n := 0, h.Dict.Len(); i < n && due != least; i++ {
		if d := Deadline(h.At(i)); d != object.Never {
			due = min(due, d)
		}
	}
	return due
}

// Expiring visits up to limit of the fields whose deadlines are before now,
// or all of them if the hash is packed. The hash must not change meanwhile.
func (h Hash) Expiring(now object.Deadline, limit int, visit func(entry.Entry)) {
	if !h.Due().Passed(now) {
		return
	}
	if !h.IsPacked() {
		h.agenda().Walk(0, min(limit, h.countExpired(now)), false, func(e entry.Entry) bool {
			visit(e)
			return true
		})
		return
	}
	// Deleted in this order, they leave less to move and to search again.
	for i := h.Dict.Len() - 1; i >= 0; i-- {
		if e := h.At(i); expired(e, now) {
			visit(e)
		}
	}
}

// countExpired is for a hash in which some field has a deadline.
func (h Hash) countExpired(now object.Deadline) (n int) {
	if h.IsPacked() {
		h.Expiring(now, 0, func(entry.Entry) { n++ })
		return n
	}
	if now > LastDeadline {
		return h.agenda().Len()
	}
	return h.agenda().Rank(agendaKey(now, 0), nil)
}

// Spent reports whether r is a hash all of whose fields have expired.
func Spent(r object.Record, now object.Deadline) bool {
	if !r.Due().Passed(now) {
		return false
	}
	var o object.Object
	o.Open(nil, nil, 0, nil, r, object.Hash)
	h := Of(&o)
	if !h.IsPacked() {
		return h.countExpired(now) == h.Dict.Len()
	}
	for e := range h.Dict.All {
		if !expired(e, now) {
			return false
		}
	}
	return true
}

// Unpack is [dict.Dict.Unpack], and draws up the agenda.
func (h Hash) Unpack() {
	if h.Dict.Unpack(); !h.Due().Pending() {
		return
	}
	agenda := h.agenda()
	for e := range h.Dict.All {
		if t := tailOf(e); t.slot != 0 {
			agenda.Insert(h.Arena, agendaKey(t.deadline(), t.added), e)
		}
	}
}

// Free frees the blocks that a value in the Linked form owns.
func Free(a *arena.Arena, value []byte) {
	if agenda := agendaOf(value); agenda != nil {
		agenda.Free(a)
	}
	dict.Free(a, value)
}

// Unshare gives a bytewise copy of a value in the Linked form blocks of its own.
func Unshare(env *object.Env, value []byte) {
	dict.Unshare(env, value)
	agenda := agendaOf(value)
	if agenda == nil || agenda.Len() == 0 {
		return
	}
	shared := *agenda
	*agenda = ordered.Tree{}
	agenda.Fill(env.Arena, shared.Len(), func(i int) (uint64, entry.Entry) {
		e := dict.Lookup(env, value, shared.At(i).Name())
		t := tailOf(e)
		return agendaKey(t.deadline(), t.added), e
	})
}
