package rdb

import (
	"encoding/binary"
	"io"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
)

// plainVersion is that of Redis 5, which already had all the plain encodings.
const plainVersion = 9

// AppendPayload appends a DUMP payload for a list, set, sorted set or hash that
// has the given elements.
func (e *Encoder) AppendPayload(b []byte, kind object.Type, elements []element.Element) []byte {
	start, due := len(b), object.Never
	for i := range elements {
		if d := elements[i].Deadline; d != object.Never && (due == object.Never || d < due) {
			due = d
		}
	}
	code, version := plainCodes[kind], plainVersion
	if due == object.Never {
		b = appendLength(append(b, code), len(elements))
		for i := range elements { // It is about to be parsed, so a shorter form would save nothing.
			el := &elements[i]
			switch b = appendVerbatim(b, el.Name); kind {
			case object.Hash:
				b = appendVerbatim(b, el.Value)
			case object.ZSet:
				b = binary.LittleEndian.AppendUint64(b, el.Number)
			}
		}
	} else {
		code, version = e.datedForm()
		b = e.appendDatedHead(append(b, code), due, len(elements))
		for _, field := range elements {
			b = e.AppendField(b, field, due)
		}
	}
	b = binary.LittleEndian.AppendUint16(b, uint16(version))
	return binary.LittleEndian.AppendUint64(b, checksum(0, b[start:]))
}

// StreamPayload returns what goes before and after a stream's nodes to make a
// DUMP payload. The nodes are what AppendPart appended while it filled o.
func (e *Encoder) StreamPayload(o *Outline, nodes io.Reader) (head, tail []byte, err error) {
	head = appendLength([]byte{o.code}, o.nodes)
	sum := summer(checksum(0, head))
	_, err = io.Copy(&sum, nodes)
	tail = binary.LittleEndian.AppendUint16(e.AppendOutline(nil, o), uint16(versionOfStream(o.code)))
	return head, binary.LittleEndian.AppendUint64(tail, checksum(uint64(sum), tail)), err
}
