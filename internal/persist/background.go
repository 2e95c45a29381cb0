package persist

import (
	"slices"

	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/vfs"
)

// One system call keeps its core for a whole time slice, so files are worked on
// in steps that take a fraction of a millisecond.
const (
	writeStep = 64 << 10
	freeStep  = 4 << 20
)

// uncache frees the memory that caches a file which is about to be replaced. The
// rename would otherwise free it all at once.
func uncache(dir vfs.FS, name string) {
	info, err := dir.Stat(name)
	if err != nil || info.Size <= freeStep {
		return
	}
	f, err := dir.Open(name)
	if err != nil {
		return // This is only a hint.
	}
	defer f.Close()
	pace := process.NewPace()
	for at := int64(0); at < info.Size; at += freeStep {
		pace.Rest()
		f.Evict(at, freeStep)
	}
}

// background is a directory whose user, one goroutine, now and then lets clients
// have the core before it reads or writes.
type background struct {
	vfs.FS
	pace process.Pace
}

func (d *background) Open(name string) (vfs.File, error)   { return d.wrap(d.FS.Open(name)) }
func (d *background) Create(name string) (vfs.File, error) { return d.wrap(d.FS.Create(name)) }

// Remove first empties the file in steps, so it is only for one that nobody else reads.
func (d *background) Remove(name string) error {
	if f, err := d.OpenWritable(name); err == nil {
		for size, err := f.Size(); err == nil && size > freeStep; err = f.Truncate(size) {
			d.pace.Rest()
			size -= freeStep
		}
		_ = f.Close() // Its contents are of no more use.
	}
	return d.FS.Remove(name)
}

func (d *background) wrap(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return &backgroundFile{File: file, pace: &d.pace}, nil
}

type backgroundFile struct {
	vfs.File
	pace *process.Pace
	// The file is written up to end, and was synced up to synced.
	synced, end int64
}

func (f *backgroundFile) ReadAt(p []byte, offset int64) (int, error) {
	f.pace.Rest()
	return f.File.ReadAt(p, offset)
}

func (f *backgroundFile) WriteAt(p []byte, offset int64) (written int, err error) {
	f.end = max(f.end, offset+int64(len(p)))
	for piece := range slices.Chunk(p, writeStep) {
		f.pace.Rest()
		n, err := f.File.WriteAt(piece, offset+int64(written))
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// Sync also frees the memory that caches what was written, since an export is for others to read.
func (f *backgroundFile) Sync() error {
	err := f.File.Sync()
	if err == nil && f.end > f.synced {
		f.Evict(f.synced, f.end-f.synced)
		f.synced = f.end
	}
	return err
}
