package consensus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/riffledb/riffle/internal/vfs"
)

const (
	snapshotMagic       = "RIFFLE-R"
	snapshotHeaderSize  = 12
	snapshotTrailerSize = 8
	snapshotPattern     = FilePrefix + "%d.snapshot"
	incomingName        = FilePrefix + "incoming"
)

// A snapshot describes a snapshot file. The zero value stands for the empty state before the log.
type snapshot struct {
	Index  uint64 `json:"index"`
	Term   uint64 `json:"term"`
	Roster roster `json:"roster"`

	after       uint64 // The journal record after which this member's log goes on.
	size        int64
	machineSize int64
}

func snapshotName(after uint64) string { return fmt.Sprintf(snapshotPattern, after) }

func parseSnapshotName(name string) (after uint64, ok bool) {
	_, err := fmt.Sscanf(name, snapshotPattern, &after)
	return after, err == nil && name == snapshotName(after)
}

// writeSnapshot writes a snapshot file, whose place in the log is known only once fill has written the machine's bytes.
func writeSnapshot(file io.Writer, fill func(io.Writer) (snapshot, error)) error {
	sum := crc32.New(castagnoli)
	w := io.MultiWriter(file, sum)
	if _, err := w.Write(le.AppendUint32([]byte(snapshotMagic), Version)); err != nil {
		return err
	}
	s, err := fill(w)
	if err != nil {
		return err
	}
	description := mustMarshal(s)
	if _, err := w.Write(le.AppendUint32(description, uint32(len(description)))); err != nil {
		return err
	}
	_, err = file.Write(le.AppendUint32(nil, sum.Sum32()))
	return err
}

// describeSnapshot reads what a snapshot file says of itself, without checking it.
func describeSnapshot(file io.ReaderAt, size int64) (s snapshot, err error) {
	var header [snapshotHeaderSize]byte
	var trailer [snapshotTrailerSize]byte
	if size < snapshotHeaderSize+snapshotTrailerSize {
		return s, errors.New("it is cut short")
	}
	if err := errors.Join(readAt(file, header[:], 0), readAt(file, trailer[:], size-snapshotTrailerSize)); err != nil {
		return s, err
	}
	if string(header[:8]) != snapshotMagic {
		return s, errors.New("it does not begin as a snapshot does")
	}
	if version := le.Uint32(header[8:]); version != Version {
		return s, versionError(version)
	}
	length := int64(le.Uint32(trailer[:]))
	s.size, s.machineSize = size, size-snapshotHeaderSize-snapshotTrailerSize-length
	if s.machineSize < 0 || length > maxFrameSize {
		return s, errors.New("its end is damaged")
	}
	description := make([]byte, length)
	if err := readAt(file, description, snapshotHeaderSize+s.machineSize); err != nil {
		return s, err
	}
	if json.Unmarshal(description, &s) != nil || s.Index == 0 || s.Index >= 1<<63 || s.Roster.check() != nil {
		return s, errors.New("its description is damaged")
	}
	return s, nil
}

func verifySnapshot(file io.ReaderAt, size int64) error {
	var stored [4]byte
	sum := crc32.New(castagnoli)
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, size-4), make([]byte, min(size, 256<<10))); err != nil {
		return err
	}
	if err := readAt(file, stored[:], size-4); err != nil {
		return err
	}
	if le.Uint32(stored[:]) != sum.Sum32() {
		return errors.New("it has a bad checksum")
	}
	return nil
}

func readAt(file io.ReaderAt, b []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(file, offset, int64(len(b))), b)
	return err
}

// withSnapshot opens a snapshot file for the duration of use. Reads fail once ctx is done.
func withSnapshot(ctx context.Context, fs vfs.FS, name string, use func(snapshot, io.ReaderAt) error) error {
	return vfs.Read(vfs.Interruptible(ctx, fs), name, func(file *io.SectionReader) error {
		s, err := describeSnapshot(file, file.Size())
		if err == nil {
			s.after, _ = parseSnapshotName(name)
			err = use(s, file)
		}
		if err != nil {
			return fmt.Errorf("snapshot %s: %w", fs.Path(name), err)
		}
		return nil
	})
}

func statSnapshot(ctx context.Context, fs vfs.FS, name string) (s snapshot, err error) {
	err = withSnapshot(ctx, fs, name, func(found snapshot, _ io.ReaderAt) error {
		s = found
		return nil
	})
	return s, err
}
