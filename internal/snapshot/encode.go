package snapshot

import (
	"encoding/binary"
	"io"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
)

// A Writer frames items, which the Append functions encode, into a snapshot.
// The two are apart so that items can be encoded under a lock and written outside it.
type Writer struct {
	w        io.Writer
	sequence uint32
	frame    [frameSize]byte
}

// NewWriter starts a snapshot on w.
func NewWriter(w io.Writer, h Header) (*Writer, error) {
	if _, err := w.Write(binary.LittleEndian.AppendUint32([]byte(Magic), Version)); err != nil {
		return nil, err
	}
	b := binary.LittleEndian.AppendUint64(nil, h.Secret)
	b = binary.LittleEndian.AppendUint64(b, h.Record)
	b = appendCount(b, len(h.Keys))
	for _, keys := range h.Keys {
		b = appendCount(b, keys)
	}
	b = appendCount(b, len(h.Preamble))
	for _, command := range h.Preamble {
		b = appendCount(b, len(command))
		for _, arg := range command {
			b = appendText(b, arg)
		}
	}
	if h.BySlot {
		b = appendCount(appendCount(b, orderBySlot), len(h.Slots))
		for _, keys := range h.Slots {
			b = appendCount(b, keys)
		}
	}
	writer := &Writer{w: w}
	return writer, writer.writeBlock(headerBlock, b)
}

// WriteItems writes one block, of items that are not cut off.
func (w *Writer) WriteItems(items []byte) error { return w.writeBlock(itemBlock, items) }

// Finish writes the end mark.
func (w *Writer) Finish() error { return w.writeBlock(endBlock, nil) }

func (w *Writer) writeBlock(kind byte, payload []byte) error {
	binary.LittleEndian.PutUint32(w.frame[sequenceOffset:], w.sequence)
	w.frame[kindOffset] = kind
	binary.LittleEndian.PutUint64(w.frame[lengthOffset:], uint64(len(payload)))
	binary.LittleEndian.PutUint32(w.frame[:], checksumOf(&w.frame, payload))
	w.sequence++
	if _, err := w.w.Write(w.frame[:]); err != nil || len(payload) == 0 {
		return err
	}
	_, err := w.w.Write(payload)
	return err
}

// AppendWhole starts a whole key. The caller appends h.Count bytes or elements.
func AppendWhole(b []byte, h *Head) []byte { return appendHead(b, Whole, h) }

// AppendOpening appends the head of a value whose pieces will follow.
func AppendOpening(b []byte, h *Head, id uint64) []byte {
	return binary.AppendUvarint(appendHead(b, Opening, h), id)
}

func appendHead(b []byte, shape Shape, h *Head) []byte {
	tag := len(b)
	b = append(b, byte(shape)<<shapeShift|byte(h.Type))
	if h.DB != 0 {
		b = appendCount(b, h.DB)
		b[tag] |= databaseFlag
	}
	if h.Deadline != object.Never {
		b = binary.LittleEndian.AppendUint64(b, uint64(h.Deadline))
		b[tag] |= deadlineFlag
	}
	b = appendCount(appendText(b, h.Key), h.Count)
	if h.Type == object.Hash {
		b = appendDated(b, h.Counter, h.Due)
	}
	return b
}

// AppendPiece starts a piece. The caller appends bytes or elements, and then
// tells [SetCount] how many.
func AppendPiece(b []byte, kind object.Type, id uint64, index int) []byte {
	b = append(b, byte(Piece)<<shapeShift|byte(kind))
	return append(appendCount(binary.AppendUvarint(b, id), index), 0, 0, 0, 0)
}

// SetCount completes the piece whose contents start at b[contents].
func SetCount(b []byte, contents, count int) {
	binary.LittleEndian.PutUint32(b[contents-4:], uint32(count))
}

// AppendElement appends an element of a collection of the given type.
func AppendElement(b []byte, kind object.Type, e element.Element) []byte {
	b = appendText(b, e.Name)
	switch kind {
	case object.Hash:
		return appendDated(appendText(b, e.Value), e.Number, e.Deadline)
	case object.Stream:
		return appendText(b, e.Value)
	case object.ZSet:
		return binary.LittleEndian.AppendUint64(b, e.Number)
	}
	return b
}

// appendDated appends a number, whose lowest bit says whether a deadline follows.
func appendDated(b []byte, n uint64, d object.Deadline) []byte {
	if d == object.Never {
		return binary.AppendUvarint(b, n<<1)
	}
	return binary.AppendUvarint(binary.AppendUvarint(b, n<<1|1), uint64(d))
}

func appendCount(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }
func appendText(b, text []byte) []byte   { return append(appendCount(b, len(text)), text...) }
