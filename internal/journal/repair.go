package journal

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/vfs"
)

// Repaired describes what [Repair] did.
type Repaired struct {
	Damage    *DamageError // Nil if there was none, and nothing was changed.
	Last      uint64       // The number of the last record that is left.
	Dropped   int64        // Bytes cut from the log, not counting space allocated ahead.
	Originals []string     // The paths under which the affected files are kept.
}

// Repair cuts a log that is not open at its first damage, so that [Replay]
// accepts it. Every file that loses data is kept whole under another name. If
// Repair is interrupted, it can be run again.
func Repair(fs vfs.FS, after uint64) (Repaired, error) {
	recovery, err := Check(fs, after)
	damage, damaged := errors.AsType[*DamageError](err)
	r := Repaired{Damage: damage, Last: recovery.Last}
	if !damaged {
		return r, err
	}
	var kept *liveFile
	if n := len(recovery.live); n > 0 {
		kept = recovery.live[n-1]
	}
	// Newest first, so that the damage stays in sight until all after it is gone.
	for _, number := range slices.Backward(recovery.numbers) {
		if kept != nil && number == kept.header.number {
			return r, r.cut(fs, kept)
		}
		if err := r.moveAside(fs, number); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (r *Repaired) moveAside(fs vfs.FS, number uint64) error {
	err := withReader(fs, number, func(file *reader) error {
		extent, err := file.extent(0)
		r.Dropped += extent
		return err
	})
	if err != nil {
		return err
	}
	if err := r.keepOriginal(fs, number, func(name string) error { return fs.Rename(fileName(number), name) }); err != nil {
		return err
	}
	return fs.SyncDir()
}

// cut makes file the end of the log.
func (r *Repaired) cut(fs vfs.FS, file *liveFile) error {
	number := file.header.number
	if dropped := max(file.extent, file.header.synced) - file.end; dropped > 0 {
		r.Dropped += dropped
		err := r.keepOriginal(fs, number, func(name string) error { return copyAside(fs, number, 0, math.MaxInt64, name) })
		if err != nil {
			return err
		}
	}
	return file.seal(fs, stateClosed)
}

// keepOriginal calls save with a name that no earlier repair has used.
func (r *Repaired) keepOriginal(fs vfs.FS, number uint64, save func(name string) error) error {
	taken, err := fs.List(".")
	if err != nil {
		return err
	}
	name := fileName(number) + ".original"
	for n := 2; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("%s.original-%d", fileName(number), n)
	}
	if err := save(name); err != nil {
		return err
	}
	r.Originals = append(r.Originals, fs.Path(name))
	return nil
}

// Unread returns how many bytes follow the last record that was read, not
// counting space allocated ahead.
func (r *Recovery) Unread() (total int64, err error) {
	from, read := uint64(0), int64(0)
	if n := len(r.live); n > 0 {
		from, read = r.live[n-1].header.number, r.live[n-1].end
	}
	for _, number := range r.numbers {
		if number >= from && err == nil {
			err = withReader(r.fs, number, func(file *reader) error {
				extent, err := file.extent(0)
				total += extent
				return err
			})
		}
	}
	return max(total-read, 0), err
}

// Size returns the bytes that a log holds, whatever its state.
func Size(fs vfs.FS) (int64, error) {
	numbers, err := listFiles(fs)
	if err != nil {
		return 0, err
	}
	return (&Recovery{fs: fs, numbers: numbers}).Unread()
}

// IsFirst reports whether a log starts at record 1 and has never been rotated,
// so that no snapshot has been cut within it.
func IsFirst(fs vfs.FS) bool {
	numbers, _ := listFiles(fs)
	var first uint64
	return slices.Equal(numbers, []uint64{1}) && withReader(fs, 1, func(r *reader) error {
		err := r.readHeader(1)
		first = r.header.first
		return err
	}) == nil && first == 1
}
