package element

import (
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/set"
	"github.com/riffledb/riffle/internal/types/zset"
)

// Revert takes back a change to one element of a hash, set or sorted set in the
// Linked form, which the change may have emptied. If the element was not
// present, only its name counts. counter is what [Counter] returned.
func Revert(o *object.Object, was Element, present bool, counter uint64) {
	switch o.Type() {
	case object.Hash:
		revertField(hash.Of(o), was, present, counter)
	case object.ZSet:
		revertScored(zset.Of(o), was, present)
	default:
		revertMember(set.Of(o), was.Name, present)
	}
}

func revertField(h hash.Hash, was Element, present bool, counter uint64) {
	if at := h.Find(was.Name); at.Entry != 0 {
		h.Delete(at)
	}
	if present {
		keepLinked(h.Dict)
		h.Load(h.Find(was.Name), was.Name, was.Value, was.Number, was.Deadline)
	}
	*h.Word() = counter
}

func revertScored(z zset.ZSet, was Element, present bool) {
	// Setting the score would not tell zero from negative zero.
	if at := z.Dict().Find(was.Name); at.Entry != 0 {
		z.Delete(at)
	}
	if present {
		z.Link()
		z.Set(was.Name, was.Score())
	}
}

func revertMember(s set.Set, member []byte, present bool) {
	if present {
		keepLinked(s.Dict())
		s.Add(member)
	} else {
		s.Delete(member)
	}
}

func keepLinked(d dict.Dict) {
	if !d.Exists() {
		d.Unpack()
	}
}
