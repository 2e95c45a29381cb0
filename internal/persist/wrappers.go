package persist

import (
	"context"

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

// background is a directory whose user lets clients have the core before each read.
type background struct{ vfs.FS }

func (d background) Open(name string) (vfs.File, error)   { return inBackground(d.FS.Open(name)) }
func (d background) Create(name string) (vfs.File, error) { return inBackground(d.FS.Create(name)) }

func inBackground(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return backgroundFile{file}, nil
}

type backgroundFile struct{ vfs.File }

func (f backgroundFile) ReadAt(p []byte, offset int64) (int, error) {
	process.StandAside()
	return f.File.ReadAt(p, offset)
}
