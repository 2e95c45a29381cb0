package journal

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/vfs"
)

// progressStep is how many bytes are read between reports of progress.
const progressStep = 1 << 20

// A liveFile is a file that recovery has read.
type liveFile struct {
	header  fileHeader // With first filled in.
	end     int64      // Of its last good record.
	extent  int64      // Of whatever follows that, not counting zeros.
	records uint64
}

// A scanner reads a log from the file that holds the first record needed.
type scanner struct {
	*Recovery
	apply       func(payload []byte) error
	progress    func(done, total int64)
	next        uint64 // The number that the next record must have.
	done, total int64
}

// scan reads the log and changes nothing. With a *DamageError it also returns
// what came before the damage.
func scan(fs vfs.FS, after uint64, apply func([]byte) error, progress func(done, total int64)) (*Recovery, error) {
	numbers, err := listFiles(fs)
	s := scanner{
		Recovery: &Recovery{Last: after, fs: fs, after: after, numbers: numbers},
		apply:    apply,
		progress: progress,
	}
	if err == nil && len(numbers) > 0 {
		err = s.run()
	}
	return s.Recovery, err
}

func (s *scanner) run() error {
	start, err := s.findStart()
	if err != nil {
		return err
	}
	numbers := s.numbers[start:]
	for _, number := range numbers {
		info, err := s.fs.Stat(fileName(number))
		if err != nil {
			return err
		}
		s.total += info.Size
	}
	expected := numbers[0]
	for _, number := range numbers {
		if number != expected {
			return s.missing(expected)
		}
		if err := withReader(s.fs, number, func(r *reader) error { return s.scanFile(r, number) }); err != nil {
			return err
		}
		expected++
	}
	state := s.live[len(s.live)-1].header.state
	if state == stateContinued {
		return s.missing(expected)
	}
	s.Sealed = state == stateClosed
	return nil
}

func (s *scanner) missing(number uint64) error {
	return &DamageError{File: s.fs.Path(fileName(number)), Reason: "the file is missing"}
}

// findStart returns the index of the newest file that begins no later than the
// first record needed. Files before it do not matter, whatever their state.
func (s *scanner) findStart() (int, error) {
	var damage error
	for i := len(s.numbers) - 1; i >= 0; i-- {
		err := withReader(s.fs, s.numbers[i], func(r *reader) error {
			err := r.readHeader(s.numbers[i])
			s.next = r.header.first
			return err
		})
		if _, damaged := errors.AsType[*DamageError](err); damaged {
			damage = err
		} else if err != nil || s.next != 0 && s.next-1 <= s.after {
			return i, err
		}
	}
	if damage != nil {
		return 0, damage
	}
	return 0, &DamageError{
		File:   s.fs.Path(fileName(s.numbers[0])),
		Reason: fmt.Sprintf("it begins after record %d: an earlier file or a newer snapshot is missing", s.after+1),
	}
}

func (s *scanner) scanFile(r *reader, number uint64) error {
	if err := r.readHeader(number); err != nil {
		return err
	}
	if first := r.header.first; first != 0 && first != s.next {
		return r.damage(0, "it begins with record %d, where record %d is due", first, s.next)
	}
	file := &liveFile{header: r.header, end: fileHeaderSize}
	file.header.first = s.next
	s.live = append(s.live, file)
	s.Files++

	last, flaw, err := s.scanRecords(r, file)
	if err != nil {
		return err
	}
	if file.extent, err = r.extent(file.end); err != nil {
		return err
	}
	if err := s.judgeEnd(r, file, flaw, int64(len(last))); err != nil {
		return err
	}
	if file.extent > file.end {
		s.Tails = append(s.Tails, Tail{File: r.path, Offset: file.end, Size: file.extent - file.end, number: number})
	}
	s.done += r.size
	s.report(s.done)
	return nil
}

// scanRecords applies records until it meets a flaw, and returns that, with the
// flawed record if its length is known.
func (s *scanner) scanRecords(r *reader, file *liveFile) ([]byte, flaw, error) {
	var reported int64
	for !r.header.sealed() || file.end < r.header.synced {
		record, flaw, err := r.record(file.end, s.next)
		if flaw != noFlaw {
			return record, flaw, err
		}
		if s.next > s.after {
			payload := payloadOf(record)
			if err := s.apply(payload[:len(payload):len(payload)]); err != nil {
				return nil, noFlaw, fmt.Errorf("journal %s, record %d at offset %d: %w", r.path, s.next, file.end, err)
			}
			s.Last = s.next
			s.Records++
			s.Bytes += int64(len(payload))
		}
		file.records++
		s.next++
		file.end += int64(len(record))
		if file.end-reported >= progressStep {
			reported = file.end
			s.report(s.done + file.end)
		}
	}
	return nil, noFlaw, nil
}

func (s *scanner) report(done int64) {
	if s.progress != nil {
		s.progress(done, s.total)
	}
}

// judgeEnd returns nil if a clean stop or a crash can explain why the records
// of a file stop where they do.
func (s *scanner) judgeEnd(r *reader, file *liveFile, flaw flaw, flawedSize int64) error {
	header, rest := r.header, file.extent-file.end
	switch {
	case file.end < header.synced:
		return r.damage(file.end, "%s, though the file was synced up to offset %d", flaw, header.synced)
	case rest == 0:
		return nil
	case header.sealed():
		return r.damage(file.end, "there is data after the end of a sealed file")
	case header.boot.same(currentBoot(s.fs)):
		if flaw == cutShort || flaw == badHeader && rest < recordHeaderSize || flaw == badPayload && rest < flawedSize {
			return nil
		}
		return r.damage(file.end, "%s, and the machine has not restarted since it was written", flaw)
	case flaw == outOfSequence && (header.first != 0 || file.end > fileHeaderSize):
		// Only a file begun while the end of the previous one was unsynced can
		// have lost the records before its own.
		return r.damage(file.end, "%s", flaw)
	}
	synced, err := r.notedAsSynced(file.end, file.extent)
	if synced {
		return r.damage(file.end, "%s, though a later record notes that it was synced", flaw)
	}
	return err
}
