package persist

import (
	"time"

	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/vfs"
)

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
