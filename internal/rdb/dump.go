package rdb

import (
	"encoding/binary"
	"math"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/list"
	"github.com/riffledb/riffle/internal/types/listpack"
	"github.com/riffledb/riffle/internal/types/set"
	"github.com/riffledb/riffle/internal/types/stream"
	"github.com/riffledb/riffle/internal/types/zset"
)

// AppendDump appends what DUMP returns for o, which must exist.
func AppendDump(b []byte, o *object.Object, style Style) []byte {
	return appendPayload(b, style, func(e *Encoder, b []byte) []byte {
		switch o.Type() {
		case object.String:
			return e.AppendString(append(b, plainCodes[object.String]), o.Value())
		case object.List:
			return e.appendList(b, list.Of(o))
		case object.Set:
			return e.appendSet(b, set.Of(o))
		case object.ZSet:
			return e.appendZSet(b, zset.Of(o))
		case object.Hash:
			return e.appendHash(b, hash.Of(o))
		}
		return e.appendStream(b, stream.Of(o, nil))
	})
}

func appendPlainHead(b []byte, o *object.Object) []byte {
	return appendLength(append(b, plainCodes[o.Type()]), element.Len(o))
}

// disputedSize is the least size of a listpack's entry whose ending some versions pad.
const disputedSize = 1<<14 - 1

// appendList writes each chunk as a node of a quicklist, unless one is so long
// that readers might disagree about its bytes.
func (e *Encoder) appendList(b []byte, l list.List) []byte {
	nodes := 0
	for entries := range l.Listpacks {
		if nodes++; len(entries) >= disputedSize {
			b = appendPlainHead(b, l.Object)
			l.Walk(0, l.Len(), list.Right, func(text []byte) { b = e.AppendString(b, text) })
			return b
		}
	}
	b = appendLength(append(b, quicklistCode), nodes)
	for entries, count := range l.Listpacks {
		e.listpack = listpack.Seal(append(append(e.listpack[:0], make([]byte, listpack.HeaderSize)...), entries...), count)
		b = e.AppendString(appendLength(b, packedNode), e.listpack)
	}
	return b
}

func (e *Encoder) appendSet(b []byte, s set.Set) []byte {
	b = appendPlainHead(b, s.Object)
	for member := range s.All {
		b = e.AppendString(b, member)
	}
	return b
}

func (e *Encoder) appendZSet(b []byte, z zset.ZSet) []byte {
	b = appendPlainHead(b, z.Dict().Object)
	z.Walk(z.Whole(), false, func(en entry.Entry) bool {
		member, score := zset.Split(en)
		b = binary.LittleEndian.AppendUint64(e.AppendString(b, member), math.Float64bits(score))
		return true
	})
	return b
}

func (e *Encoder) appendHash(b []byte, h hash.Hash) []byte {
	if h.Due().Pending() {
		return e.appendDatedHash(b, h)
	}
	b = appendPlainHead(b, h.Object)
	for field := range h.InAddedOrder {
		name, value := hash.Field(field)
		b = e.AppendString(e.AppendString(b, name), value)
	}
	return b
}
