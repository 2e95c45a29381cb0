package interop

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/vfs"
)

const (
	// longAgo is the time at which data is loaded. Nothing has expired by then,
	// for a later command may have put a key's deadline off.
	longAgo object.Deadline = 1
	// pauseBytes is about a millisecond's worth of input.
	pauseBytes = 64 << 10
)

// Load adds the source's data to an empty keyspace. progress is told, while no
// lock is held, how many bytes have been read. After an error, the keyspace
// holds some of the data.
func (s *Source) Load(r *command.Replayer, progress func(done, total int64)) error {
	all, err := s.stat()
	if err != nil {
		return err
	}
	defer r.Pause()
	l := loader{source: s, replayer: r, progress: progress, total: all.Size}
	for i, name := range s.files {
		err := vfs.Read(s.fs, name, func(f *io.SectionReader) error { return l.loadFile(f, name, i == len(s.files)-1) })
		if err != nil {
			return fmt.Errorf("%s: %w", s.fs.Path(name), err)
		}
	}
	return nil
}

type loader struct {
	source   *Source
	replayer *command.Replayer

	progress func(done, total int64)
	// before is the size of the files that have been loaded.
	before, total int64
	pausedAt      int64
}

func (l *loader) loadFile(f *io.SectionReader, name string, last bool) error {
	size := f.Size()
	start, err := glimpse(f, 0)
	if err != nil {
		return err
	}
	if size == 0 && (!l.source.isAOF || path.Ext(name) == ".rdb") {
		return errors.New("the file is empty, which an RDB file never is")
	}
	var offset int64
	if !l.source.isAOF || rdb.HasMagic(start) {
		if offset, err = l.loadRDB(f); err != nil {
			return err
		}
	}
	if l.source.isAOF {
		if offset, err = l.loadCommands(io.NewSectionReader(f, offset, size-offset), offset); err != nil {
			return err
		}
	}
	if offset < size {
		if err := l.source.leaveOut(f, name, offset, last); err != nil {
			return err
		}
	}
	l.pause(size)
	l.before, l.pausedAt = l.before+size, 0
	return nil
}

// glimpse returns enough of what is at an offset to tell its format.
func glimpse(f *io.SectionReader, offset int64) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(f, offset, 256))
}

// moreData finds an RDB header or a command.
var moreData = regexp.MustCompile(`REDIS\d{4}|VALKEY\d{3}|\*\d+\r\n\$`)

// leaveOut gives notice that the end of a file was not loaded, if that is allowed.
func (s *Source) leaveOut(f *io.SectionReader, name string, offset int64, last bool) error {
	tail := "an unfinished command or transaction"
	switch rest, err := glimpse(f, offset); {
	case err != nil:
		return err
	case !s.isAOF && moreData.Match(rest): // The next save would overwrite it.
		return &rdb.Error{Offset: offset, Err: rdb.ErrTrailing}
	case !s.isAOF:
		tail = "bytes that follow its end mark"
	case !last:
		return fmt.Errorf("offset %d: the file is cut short, and is not the last of the AOF", offset)
	case !s.mayBeCut:
		return fmt.Errorf("offset %d: the file ends in %s: set aof-load-truncated yes to leave that out", offset, tail)
	}
	s.notice("%s ends in %s: the %d bytes from offset %d were left out", s.fs.Path(name), tail, f.Size()-offset, offset)
	return nil
}

// pauseIfDue is told the offset that has been reached in the present file.
func (l *loader) pauseIfDue(offset int64) {
	if offset-l.pausedAt >= pauseBytes {
		l.pause(offset)
	}
}

func (l *loader) pause(offset int64) {
	l.replayer.Pause()
	l.pausedAt = offset
	l.progress(l.before+offset, l.total)
}
