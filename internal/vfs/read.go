package vfs

import (
	"context"
	"io"
)

// Read opens a file for the duration of use.
func Read(fs FS, name string, use func(*io.SectionReader) error) error {
	file, err := fs.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, size))
}

// ReadFile returns the whole of a file.
func ReadFile(fs FS, name string) (data []byte, err error) {
	err = Read(fs, name, func(file *io.SectionReader) error {
		data = make([]byte, file.Size())
		_, err := io.ReadFull(file, data)
		return err
	})
	return data, err
}

// Interruptible returns fs with an Open whose files cannot be read once ctx has ended.
func Interruptible(ctx context.Context, fs FS) FS { return interruptible{fs, ctx} }

type interruptible struct {
	FS
	ctx context.Context
}

func (d interruptible) Open(name string) (File, error) {
	file, err := d.FS.Open(name)
	if err != nil {
		return nil, err
	}
	return interruptibleFile{file, d.ctx}, nil
}

type interruptibleFile struct {
	File
	ctx context.Context
}

func (f interruptibleFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.ctx.Err() != nil {
		return 0, context.Cause(f.ctx)
	}
	return f.File.ReadAt(p, offset)
}
