package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// A Salvage is what can be trusted of a damaged snapshot: the keys whose every
// byte lies in an intact block. Each has the value that it was saved with.
type Salvage struct {
	// Header is nil if it is damaged.
	Header *Header
	// Gaps are the stretches of the file that are damaged or missing.
	Gaps []Gap
	// Kept counts the keys of each database that can be trusted.
	Kept []int
	// Broken are the large values that have lost a piece. The names of other
	// lost keys were in the gaps.
	Broken []Head

	file      *io.SectionReader
	itemsLost bool // A block other than the header may have been lost.
	// missing counts what each large value lacks, by id.
	missing map[uint64]int
}

// A Gap is a stretch of a file. One of size 0 is where the file was cut short.
type Gap struct{ Offset, Size int64 }

// NewSalvage surveys a snapshot. It fails only if the file cannot be read.
func NewSalvage(file *io.SectionReader) (*Salvage, error) {
	s := &Salvage{file: file, missing: map[uint64]int{}}
	var large []Item
	err := s.walk(func(it *Item, _ []byte) {
		switch it.Shape {
		case Whole:
			s.keep(it.DB)
		case Opening:
			large = append(large, Item{Head: it.Head, ID: it.ID})
			large[len(large)-1].Key, s.missing[it.ID] = bytes.Clone(it.Key), it.Count
		case Piece:
			s.missing[it.ID] -= it.Len() // Negative if the opening is lost.
		}
	})
	for _, it := range large {
		if s.missing[it.ID] == 0 {
			s.keep(it.DB)
		} else {
			s.Broken = append(s.Broken, it.Head)
		}
	}
	return s, err
}

func (s *Salvage) keep(db int) {
	s.Kept = append(s.Kept, make([]int, max(db+1-len(s.Kept), 0))...)
	s.Kept[db]++
}

// Lost returns how many keys each database has lost, or nil if that is unknown.
func (s *Salvage) Lost() []int {
	switch {
	case s.Header == nil && s.itemsLost:
		return nil
	case s.Header == nil:
		return []int{}
	}
	lost := append([]int{}, s.Header.Keys...)
	for db := range min(len(lost), len(s.Kept)) {
		lost[db] -= s.Kept[db]
	}
	return lost
}

// Keys calls visit with each key that is kept.
func (s *Salvage) Keys(visit func(db int, key []byte)) error {
	return s.walk(func(it *Item, _ []byte) {
		if it.Shape != Piece && s.keeps(it) {
			visit(it.DB, it.Key)
		}
	})
}

func (s *Salvage) keeps(it *Item) bool { return it.Shape == Whole || s.missing[it.ID] == 0 }

// Write writes what is kept as a sound snapshot. It fills in the header's Keys.
func (s *Salvage) Write(w io.Writer, h Header) error {
	const blockBytes = 128 << 10
	h.Keys, h.Slots = s.Kept, nil
	writer, err := NewWriter(w, h)
	var block []byte
	flush := func() {
		if err == nil && len(block) > 0 {
			err = writer.WriteItems(block)
		}
		block = block[:0]
	}
	readErr := s.walk(func(it *Item, encoded []byte) {
		if s.keeps(it) {
			if block = append(block, encoded...); len(block) >= blockBytes {
				flush()
			}
		}
	})
	if flush(); err != nil || readErr != nil {
		return errors.Join(err, readErr)
	}
	return writer.Finish()
}

// walk visits the items of every intact block, and notes the header and the gaps.
func (s *Salvage) walk(visit func(it *Item, encoded []byte)) error {
	s.Gaps = nil
	var d Decoder
	for at, sequence := int64(prefixSize), uint32(0); ; sequence = d.sequence {
		kind, err := s.blockAt(&d, at, sequence)
		if isFault(err) {
			gap := Gap{Offset: min(at, s.file.Size())}
			at, kind, err = s.resync(&d, at, sequence)
			s.itemsLost = s.itemsLost || sequence > 0 || d.sequence != 2
			gap.Size = at - gap.Offset
			s.Gaps = append(s.Gaps, gap)
		}
		if err != nil || kind == endBlock {
			return err
		}
		if p := &d.parser; kind == headerBlock && sequence == 0 {
			header := p.header()
			s.Header = &header
			p.reset(nil) // The preamble keeps the payload.
		}
		for p := &d.parser; p.left() > 0; {
			it, start := Item{}, p.at
			if p.item(&it); p.faulty || it.DB >= maxSalvagedDatabases {
				return malformed(at, "bad item in an intact block")
			}
			visit(&it, p.payload[start:p.at])
		}
		at = d.offset
	}
}

// maxSalvagedDatabases bounds memory when no header does.
const maxSalvagedDatabases = 1 << 20

func isFault(err error) bool {
	_, fault := errors.AsType[*Error](err)
	return fault
}

func (s *Salvage) blockAt(d *Decoder, offset int64, sequence uint32) (kind byte, err error) {
	d.offset, d.size, d.sequence = offset, s.file.Size(), sequence
	d.r = io.NewSectionReader(s.file, offset, max(d.size-offset, 0))
	return d.readBlock()
}

// resync reads the first intact block after a damaged one. If there is none, it
// reports an end block at the end of the file.
func (s *Salvage) resync(d *Decoder, damaged int64, sequence uint32) (at int64, kind byte, err error) {
	// The damaged block's own length is usually right. Following it avoids a
	// search through values, one of which could be a snapshot itself.
	var frame [frameSize]byte
	if n, _ := s.file.ReadAt(frame[:], damaged); n == frameSize {
		length := min(binary.LittleEndian.Uint64(frame[lengthOffset:]), uint64(s.file.Size()))
		at = damaged + frameSize + int64(length)
		if kind, err = s.blockAt(d, at, sequence+1); !isFault(err) {
			return at, kind, err
		}
	}
	window := make([]byte, 1<<20)
	for base := damaged + 1; base+frameSize <= s.file.Size(); base += int64(len(window) - frameSize + 1) {
		n, err := s.file.ReadAt(window, base)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, 0, err
		}
		for i := 0; i+frameSize <= n; i++ {
			at := base + int64(i)
			claimed := binary.LittleEndian.Uint32(window[i+sequenceOffset:])
			if skipped := int64(claimed - sequence); skipped == 0 || skipped*frameSize > at-damaged || !s.inChain(window[i:], at) {
				continue
			}
			if kind, err := s.blockAt(d, at, claimed); !isFault(err) {
				return at, kind, err
			}
		}
	}
	return s.file.Size(), endBlock, nil
}

// inChain reports whether a frame at offset leads on as the file's own do: to the
// end of the file, or through two more frames. Those of a snapshot that is stored
// as a value are cut into pieces, or reach their end mark too soon.
func (s *Salvage) inChain(frame []byte, offset int64) bool {
	for range 2 {
		length := binary.LittleEndian.Uint64(frame[lengthOffset:])
		if offset += frameSize; frame[kindOffset] != itemBlock || length > uint64(s.file.Size()-offset) {
			return frame[kindOffset] == endBlock && offset == s.file.Size()
		}
		offset += int64(length)
		next := make([]byte, frameSize)
		if n, _ := s.file.ReadAt(next, offset); n < frameSize {
			return true // The file is cut short.
		}
		if binary.LittleEndian.Uint32(next[sequenceOffset:]) != binary.LittleEndian.Uint32(frame[sequenceOffset:])+1 {
			return false
		}
		frame = next
	}
	return frame[kindOffset] == itemBlock || offset+frameSize == s.file.Size()
}
