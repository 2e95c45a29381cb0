package command

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
)

var (
	errNonLocalKey  = errors.New("ERR Script attempted to access a non local key in a cluster node")
	errScriptSpread = errors.New("ERR Script attempted to access keys that do not hash to the same slot")
)

// A confinement is the slots that the running script has used, if it must keep to one.
type confinement struct {
	spread
	on bool
}

// Clustered reports whether the server is a member of a cluster.
func (s *Session) Clustered() bool { return s.cluster != nil }

// Confine starts a script in a cluster. With oneSlot, it must keep to the slot
// of its declared keys, or else of the first that it touches.
func (s *Session) Confine(keys resp.Args, oneSlot bool) {
	s.routing.script = confinement{on: oneSlot}
	if oneSlot && len(keys) > 0 {
		s.routing.script.add(slot.Of(keys[0]))
	}
}

// confinePatterns refuses the patterns of a SORT that could name keys of other slots.
func (s *Session) confinePatterns(o *sortOptions, key []byte) error {
	if s.cluster == nil || s.cluster.View().Undivided() {
		return nil
	}
	strays := func(p keyPattern) bool {
		at, shared := slotOfPrefix(p.prefix)
		return !p.self && (!shared || at != slot.Of(key))
	}
	const denial = "ERR %s option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots."
	switch {
	case o.by.starred && strays(o.by):
		return fmt.Errorf(denial, "BY")
	case slices.ContainsFunc(o.gets, strays):
		return fmt.Errorf(denial, "GET")
	}
	return nil
}

// routeCall is route for a call that a script makes.
func (s *Session) routeCall(c *Command, args resp.Args) error {
	v, servesAll := s.view()
	if servesAll {
		return nil
	}
	if c.Is(Write) && !v.Leading {
		return ErrReadOnly
	}
	if c.meetsFence(v) {
		return errNonLocalKey // Not TRYAGAIN: the script may have written already.
	}
	var sp spread
	sp.include(c, args)
	switch err := sp.place(v, s.modes&readsStale != 0); {
	case errors.Is(err, errCrossSlot):
		return fmt.Errorf("ERR Command '%s' in script attempted to access keys that don't hash to the same slot", c.fullName)
	case err != nil:
		return errNonLocalKey
	}
	if used := &s.routing.script; used.on && sp.any && !v.Undivided() {
		if used.any && used.first != sp.first {
			return errScriptSpread
		}
		used.add(sp.first)
	}
	return nil
}
