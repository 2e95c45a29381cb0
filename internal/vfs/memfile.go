package vfs

import (
	"bytes"
	"io"
	"io/fs"
	"syscall"
	"time"
)

// sectorSize is the unit that a disk writes whole or not at all.
const sectorSize = 512

type inode struct {
	data     []byte // What reads see.
	durable  []byte // What the disk is sure to hold.
	unsynced []edit
	modified time.Time
}

// An edit writes data at offset, or, without data, makes offset the size.
type edit struct {
	offset int64
	data   []byte
}

func (e edit) apply(file []byte) []byte {
	end := int(e.offset) + len(e.data)
	if end > len(file) {
		file = append(file, make([]byte, end-len(file))...)
	}
	if e.data == nil {
		return file[:end]
	}
	copy(file[e.offset:], e.data)
	return file
}

func (n *inode) size() int64 { return int64(len(n.data)) }

func (n *inode) afterPowerLoss(survives func() bool) *inode {
	data := bytes.Clone(n.durable)
	for _, e := range n.unsynced {
		if survives() {
			data = e.apply(data)
		}
	}
	return &inode{data: data, durable: bytes.Clone(data), modified: n.modified}
}

type memFile struct {
	process  *Mem
	name     string
	node     *inode
	writable bool
	closed   bool
}

func (f *memFile) do(op string, run func() error) error {
	return f.process.do(op, f.name, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return run()
	})
}

// edit changes the file, if the disk has room.
func (f *memFile) edit(e edit) error {
	disk := f.process.disk
	growth := e.offset + int64(len(e.data)) - f.node.size()
	switch {
	case f.closed:
		return fs.ErrClosed
	case !f.writable:
		return fs.ErrPermission
	case growth > 0 && growth > disk.capacity-disk.used():
		return syscall.ENOSPC
	}
	f.node.data = e.apply(f.node.data)
	f.node.unsynced = append(f.node.unsynced, e)
	f.node.modified = disk.tick()
	return nil
}

func (f *memFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.do("read", func() error {
		n = copy(p, f.node.data[min(offset, f.node.size()):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *memFile) WriteAt(p []byte, offset int64) (n int, err error) {
	m := f.process
	m.mu.Lock()
	defer m.mu.Unlock()
	if first := restOfSector(offset); m.operations+1 == m.crashAt && len(p) > first {
		// The crash cuts this write short, anywhere but in its first sector.
		n, _ = f.write(p[:first+m.random.IntN(len(p)-first+1)], offset)
	}
	err = m.doLocked("write", f.name, func() (err error) {
		n, err = f.write(p, offset)
		return err
	})
	return n, err
}

func restOfSector(offset int64) int { return int(sectorSize - offset%sectorSize) }

func (f *memFile) write(p []byte, offset int64) (n int, err error) {
	p = bytes.Clone(p)
	for n < len(p) {
		at := offset + int64(n)
		end := min(len(p), n+restOfSector(at))
		if err := f.edit(edit{at, p[n:end]}); err != nil {
			return n, err
		}
		n = end
	}
	return n, nil
}

func (f *memFile) Allocate(offset, n int64) error {
	return f.do("allocate", func() error { return f.edit(edit{offset: max(offset+n, f.node.size())}) })
}

func (f *memFile) Truncate(size int64) error {
	return f.do("truncate", func() error { return f.edit(edit{offset: size}) })
}

func (f *memFile) Sync() error {
	return f.do("sync", func() error {
		for _, e := range f.node.unsynced {
			if f.process.syncErr == nil || e.data == nil {
				f.node.durable = e.apply(f.node.durable)
			}
		}
		f.node.unsynced = nil
		return f.process.syncErr
	})
}

func (*memFile) Evict(_, _ int64) {}

func (f *memFile) Size() (size int64, err error) {
	err = f.do("stat", func() error {
		size = f.node.size()
		return nil
	})
	return size, err
}

func (f *memFile) Close() error {
	return f.do("close", func() error {
		f.closed = true
		return nil
	})
}
