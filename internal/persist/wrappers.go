package persist

import (
	"context"
	"time"

	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/vfs"
)

// interruptible is a directory whose files cannot be read once a context has ended.
type interruptible struct {
	vfs.FS
	ctx context.Context
}

func (d interruptible) Open(name string) (vfs.File, error) {
	file, err := d.FS.Open(name)
	if err != nil {
		return nil, err
	}
	return interruptibleFile{file, d.ctx}, nil
}

type interruptibleFile struct {
	vfs.File
	ctx context.Context
}

func (f interruptibleFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

// background is a directory whose user, one goroutine, now and then lets clients
// have the core before it reads or writes.
type background struct {
	vfs.FS
	rested time.Time
}

func (d *background) Open(name string) (vfs.File, error)   { return d.wrap(d.FS.Open(name)) }
func (d *background) Create(name string) (vfs.File, error) { return d.wrap(d.FS.Create(name)) }

func (d *background) wrap(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return backgroundFile{file, d}, nil
}

func (d *background) rest() {
	const workBetweenRests = 300 * time.Microsecond
	if time.Since(d.rested) > workBetweenRests {
		process.StandAside()
		d.rested = time.Now()
	}
}

type backgroundFile struct {
	vfs.File
	dir *background
}

func (f backgroundFile) ReadAt(p []byte, offset int64) (int, error) {
	f.dir.rest()
	return f.File.ReadAt(p, offset)
}

func (f backgroundFile) WriteAt(p []byte, offset int64) (int, error) {
	f.dir.rest()
	return f.File.WriteAt(p, offset)
}
