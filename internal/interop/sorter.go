package interop

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/vfs"
)

const (
	// runSize is how much a sorter holds in memory, and what it shares among
	// its runs' buffers, down to leastBuffer each.
	runSize     = 1 << 20
	leastBuffer = 512
	// recordSize is the memory that a record takes besides its bytes.
	recordSize = 64
)

// A rank orders the parts of large values.
type rank struct {
	value int
	part  uint64
}

func (a rank) compare(b rank) int {
	if a.value != b.value {
		return a.value - b.value
	}
	return cmp.Compare(a.part, b.part)
}

// A sorter puts more bytes in order than memory should hold: it writes sorted
// runs to a scratch file, and then merges them.
type sorter struct {
	fs      vfs.FS
	name    string
	runSize int

	records, spare []record
	bytes          []byte

	file vfs.File
	out  *bufio.Writer
	// ends holds where each run ends in the file. A run is records, each as
	// three varints (value, part and length) and its bytes.
	ends []int64
}

type record struct {
	rank
	from, to int
}

func (s *sorter) add(at rank, b []byte) error {
	if s.bytes == nil { // Growing by steps would set off the garbage collector at each.
		s.bytes, s.records = make([]byte, 0, s.runSize), make([]record, 0, s.runSize/recordSize+1)
	}
	s.records = append(s.records, record{at, len(s.bytes), len(s.bytes) + len(b)})
	if s.bytes = append(s.bytes, b...); len(s.bytes)+recordSize*len(s.records) >= s.runSize {
		return s.spill()
	}
	return nil
}

// drain visits what was added, in order, and empties the sorter. A record's
// bytes may come in several visits.
func (s *sorter) drain(visit func(rank, []byte)) error {
	if len(s.ends) == 0 {
		s.drainMemory(visit)
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	err := s.merge(visit)
	s.ends = s.ends[:0]
	return err
}

func (s *sorter) drainMemory(visit func(rank, []byte)) {
	s.sortBy(func(r *record) uint64 { return r.part })
	s.sortBy(func(r *record) uint64 { return uint64(r.value) })
	for _, r := range s.records {
		visit(r.rank, s.bytes[r.from:r.to])
	}
	s.records, s.bytes = s.records[:0], s.bytes[:0]
}

// sortBy is a stable radix sort. Ranks are small numbers, so it takes few passes.
func (s *sorter) sortBy(key func(*record) uint64) {
	const digitBits = 11
	const radix = 1 << digitBits
	var used uint64
	for i := range s.records {
		used |= key(&s.records[i])
	}
	for shift := 0; used>>shift != 0; shift += digitBits {
		var starts [radix + 1]int
		for i := range s.records {
			starts[key(&s.records[i])>>shift%radix+1]++
		}
		for digit := range radix {
			starts[digit+1] += starts[digit]
		}
		sorted := slices.Grow(s.spare[:0], len(s.records))[:len(s.records)]
		for i := range s.records {
			next := &starts[key(&s.records[i])>>shift%radix]
			sorted[*next] = s.records[i]
			*next++
		}
		s.records, s.spare = sorted, s.records
	}
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		f, err := s.fs.Create(s.name)
		if err != nil {
			return err
		}
		s.file, s.out = f, bufio.NewWriterSize(nil, 64<<10)
	}
	var end int64
	if len(s.ends) > 0 {
		end = s.ends[len(s.ends)-1]
	}
	w := s.out
	w.Reset(io.NewOffsetWriter(s.file, end))
	var header []byte
	s.drainMemory(func(at rank, b []byte) {
		header = header[:0]
		for _, n := range [...]uint64{uint64(at.value), at.part, uint64(len(b))} {
			header = binary.AppendUvarint(header, n)
		}
		_, _ = w.Write(header) // Flush reports any failure.
		_, _ = w.Write(b)
		end += int64(len(header) + len(b))
	})
	s.ends = append(s.ends, end)
	return w.Flush()
}

func (s *sorter) merge(visit func(rank, []byte)) error {
	var runs runHeap
	start := int64(0)
	for _, end := range s.ends {
		if end > start {
			r := &run{in: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), max(s.runSize/len(s.ends), leastBuffer))}
			if err := r.advance(); err != nil {
				return err
			}
			heap.Push(&runs, r)
		}
		start = end
	}
	for len(runs) > 0 {
		if err := runs[0].emit(visit); err != nil {
			return err
		}
		switch err := runs[0].advance(); {
		case err == nil:
			heap.Fix(&runs, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&runs)
		default:
			return err
		}
	}
	return nil
}

// close removes the scratch file.
func (s *sorter) close() error {
	if s.file == nil {
		return nil
	}
	return cmp.Or(s.file.Close(), s.fs.Remove(s.name))
}

// A run is read up to the bytes of a record.
type run struct {
	in     *bufio.Reader
	at     rank
	length int
}

func (r *run) advance() (err error) {
	var header [3]uint64
	for i := 0; i < len(header) && err == nil; i++ {
		header[i], err = binary.ReadUvarint(r.in)
	}
	r.at, r.length = rank{int(header[0]), header[1]}, int(header[2])
	return err
}

func (r *run) emit(visit func(rank, []byte)) error {
	for r.length > 0 {
		b, err := r.in.Peek(min(r.length, r.in.Size()))
		if err != nil {
			return err
		}
		visit(r.at, b)
		r.length -= len(b)
		_, _ = r.in.Discard(len(b)) // They are in the buffer.
	}
	return nil
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return h[i].at.compare(h[j].at) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
