package keyspace

import (
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/stream"
)

// A streamWalk is how far a job has come through the parts of a stream.
type streamWalk struct {
	// next is the name that the walker goes on from.
	next []byte
	// touched holds the names from next on that a writer has reached first. Each
	// was saved then, unless it was new.
	touched map[string]bool
}

// BeforePart implements [object.Guard].
func (j *job) BeforePart(name []byte) {
	j.work(func(s *saver) {
		w := &j.stream
		if stream.CompareParts(name, w.next) < 0 || w.touched[string(name)] {
			return
		}
		if w.touched == nil {
			w.touched = map[string]bool{}
		}
		w.touched[string(name)] = true
		if value, found := stream.Of(s.view(j.record), nil).Part(name); found {
			p := piece{job: j, saver: s}
			p.add(element.Element{Name: name, Value: value})
			p.close()
		}
	})
}

func (j *job) saveNextParts(s *saver) {
	w, p := &j.stream, piece{job: j, saver: s}
	parts, bytes, stopped := 0, 0, false
	stream.Of(s.view(j.record), nil).Parts(w.next, func(name, value []byte) bool {
		if stopped = parts == s.sizes.holdElements || bytes > s.sizes.pieceBytes; stopped {
			w.next = append([]byte(nil), name...)
			return false
		}
		if parts++; w.touched[string(name)] {
			delete(w.touched, string(name))
		} else {
			p.add(element.Element{Name: name, Value: value})
			bytes += len(value)
		}
		return true
	})
	if p.close(); !stopped && j.unsaved > 0 {
		panic("keyspace: a stream changed during a snapshot without warning its guard")
	}
}
