package rdb

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A File is where a Splicer writes.
type File interface {
	io.Writer
	io.WriterAt
}

// A Splicer makes a file of values copied, as they are encoded, from other
// files and payloads. It gives the file the earliest version that holds them.
type Splicer struct {
	w       *Writer
	file    *measuredFile
	raw     func([]byte)
	version int
	valkey  bool
}

type measuredFile struct {
	File
	size int64
}

func (f *measuredFile) Write(b []byte) (int, error) {
	f.size += int64(len(b))
	return f.File.Write(b)
}

// NewSplicer starts a file in f, which is empty. For keys see [NewWriter].
func NewSplicer(f File, keys []int) *Splicer {
	s := &Splicer{file: &measuredFile{File: f}, version: writtenVersion}
	s.w = NewWriter(s.file, writtenVersion, keys, Style{})
	s.raw = s.w.Raw
	return s
}

// Library writes the code of a library of functions.
func (s *Splicer) Library(code []byte) error {
	s.w.Library(code)
	return s.w.err
}

// Copy writes the key that from has just returned, and its value.
func (s *Splicer) Copy(from *Walker) error {
	r := &from.r
	switch code := r.code; {
	case code <= lastShared:
	case r.version == valkeyVersion:
		s.valkey = true
	default:
		s.version = max(s.version, datedVersion, versionOfStream(code))
	}
	s.w.key(r.item.DB, r.item.Key, r.code, r.item.Deadline)
	r.copy, r.copyFrom = s.raw, r.at
	err := from.Skip()
	if r.copy = nil; err == nil {
		s.w.Raw(r.window[r.copyFrom:r.at])
	}
	return cmp.Or(s.w.err, err)
}

// Finish ends the file, and corrects its header.
func (s *Splicer) Finish() error {
	header := fmt.Appendf(nil, "%s%04d", redisMagic, s.version)
	if s.valkey {
		if s.version != writtenVersion {
			return errors.New("no RDB version holds both Valkey's field deadlines and Redis's newer types")
		}
		header = fmt.Appendf(nil, "%s%03d", valkeyMagic, valkeyVersion)
	}
	s.w.flush(append(s.w.buf, opEnd))
	written := fmt.Appendf(nil, "%s%04d", redisMagic, writtenVersion)
	sum := s.w.sum ^ shiftChecksum(checksum(0, written)^checksum(0, header), s.file.size-HeaderSize)
	s.w.flush(binary.LittleEndian.AppendUint64(nil, sum))
	_, err := s.file.WriteAt(header, 0)
	return cmp.Or(s.w.err, err)
}
