package stream

import "errors"

// A deleted entry leaves a trace in its node. XSETID can set the last ID to before
// a trace, and the entries that follow would then be out of order with it. Redis
// leaves them so, and files may have them so. Here the node loses its traces.

// errStrayTrace is for a node that is out of order, but may not be without its traces.
var errStrayTrace = errors.New("a deleted entry is out of order")

// withoutTraces returns a copy of a node's bytes that has only the live entries.
func withoutTraces(b []byte) []byte {
	n := openNode(ID{}, b)
	live := append(make([]byte, 0, len(b)), b[:len(b)-len(n.rest)]...)
	var e Entry
	for from := n.rest; n.Next(&e); from = n.rest {
		if !e.Deleted() {
			live = append(live, from[:len(from)-len(n.rest)]...)
		}
	}
	return live
}

// clearWayFor removes the traces of n, if id would not come after them all.
func (s Stream) clearWayFor(id ID, n node) {
	if n != 0 && !n.header().last.Less(id) {
		s.dropTraces(n)
	}
}

func (s Stream) dropTraces(n node) {
	s.warnNode(n)
	live := withoutTraces(n.bytes())
	h, _ := survey(n.id(), live) // The live entries of a sound node are sound.
	h.room = n.header().room
	*n.header() = h
	copy(n.bytes(), live)
}
