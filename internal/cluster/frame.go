package cluster

import (
	"encoding/binary"
	"io"
	"slices"
)

// A frame is the length of its body in eight bytes, a tag of one, and the body.
const headerLen = 9

// writeFrame fills in the header, for which frame starts with room.
func writeFrame(w io.Writer, frame []byte, tag byte) error {
	binary.BigEndian.PutUint64(frame, uint64(len(frame)-headerLen))
	frame[headerLen-1] = tag
	_, err := w.Write(frame)
	return err
}

// readFrame appends a frame's body to dst, which grows only as bytes arrive.
func readFrame(r io.Reader, dst []byte) (_ []byte, tag byte, err error) {
	var header [headerLen]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return dst, 0, err
	}
	for left := binary.BigEndian.Uint64(header[:]); left > 0; {
		size := int(min(left, uint64(max(len(dst), keptBuffer))))
		dst = slices.Grow(dst, size)
		if _, err := io.ReadFull(r, dst[len(dst):len(dst)+size]); err != nil {
			return dst, 0, err
		}
		dst, left = dst[:len(dst)+size], left-uint64(size)
	}
	return dst, header[headerLen-1], nil
}
