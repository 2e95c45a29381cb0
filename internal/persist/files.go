package persist

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/vfs"
)

const (
	snapshotName = "riffle.snapshot"
	lockName     = "riffle.lock"
)

func isJournal(name string) bool {
	return strings.HasPrefix(name, "riffle-") && strings.HasSuffix(name, ".journal")
}

func holdsData(name string) bool { return name == snapshotName || isJournal(name) }

func isReserved(name string) bool {
	return holdsData(name) || name == lockName || name == recognisedName || name == memberName
}

func checkRDBName(name string) error {
	if isReserved(name) {
		return fmt.Errorf("dbfilename cannot be %s, which is the name of one of Riffle's own files", name)
	}
	return nil
}

// ownFiles lists the snapshot, and then the journal from its end.
func ownFiles(dir vfs.FS) ([]string, error) {
	names, err := dir.List(".")
	slices.Reverse(names)
	return slices.DeleteFunc(names, func(name string) bool { return !holdsData(name) }), err
}

// removeUnfinished frees the space of files that a crash cut short. They are
// never read, so failure is harmless.
func removeUnfinished(dir vfs.FS, rdbName string) {
	names, _ := dir.List(".")
	for _, name := range names {
		// Scratch files and copies add a second extension to one of ours.
		stem, extension, _ := strings.Cut(name, ".")
		extension, _, _ = strings.Cut(extension, ".")
		if name == rdbName+vfs.TempSuffix || strings.HasSuffix(name, vfs.TempSuffix) && isReserved(stem+"."+extension) {
			_ = dir.Remove(name)
		}
	}
}

// asideName returns name with a suffix that says why, numbered if that is taken.
func asideName(dir vfs.FS, name, why string) (string, error) {
	taken, err := dir.List(".")
	aside := name + "." + why
	for n := 2; slices.Contains(taken, aside); n++ {
		aside = fmt.Sprintf("%s.%s-%d", name, why, n)
	}
	return aside, err
}

// setAside renames files, durably and in order, and returns their new paths.
func setAside(dir vfs.FS, names []string, why string) (paths []string, err error) {
	for _, name := range names {
		aside, err := asideName(dir, name, why)
		if err == nil {
			err = dir.Rename(name, aside)
		}
		if err == nil {
			paths, err = append(paths, dir.Path(aside)), dir.SyncDir()
		}
		if err != nil {
			return paths, err
		}
	}
	return paths, nil
}

var errNoSnapshot = errors.New("the file is missing, and the journal is of no use without it")

var errTrailing = errors.New("the snapshot ends, but more follows, as in files joined together")

// readSnapshot has read go through a snapshot to its end, which must be the file's.
func readSnapshot(dir vfs.FS, name string, read func(d *snapshot.Decoder, size int64) error) error {
	err := vfs.Read(dir, name, func(file *io.SectionReader) error {
		d, err := snapshot.NewDecoder(file, file.Size())
		if err != nil {
			return err
		}
		if err := read(d, file.Size()); err != nil || d.Offset() == file.Size() {
			return err
		}
		return &snapshot.Error{Offset: d.Offset(), Err: errTrailing}
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = errNoSnapshot
	}
	if err != nil {
		return fmt.Errorf("%s: %w", dir.Path(name), err)
	}
	return nil
}

func lockDirectory(dir vfs.FS) (io.Closer, error) {
	lock, err := dir.Lock(lockName)
	if errors.Is(err, vfs.ErrLocked) {
		return nil, inUseError(dir.Path("."))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep data in %s: %w", dir.Path("."), err)
	}
	return lock, nil
}

type inUseError string

func (dir inUseError) Error() string {
	return fmt.Sprintf("another Riffle is using %s: stop it, or give each server its own dir", string(dir))
}
