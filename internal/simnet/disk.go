package simnet

import (
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/vfs"
)

// A SlowDisk is a directory whose syncs take time, so that a crash can find data unsynced.
type SlowDisk struct {
	vfs.FS
	delay atomic.Int64
}

// NewSlowDisk returns fs with syncs that take delay.
func NewSlowDisk(fs vfs.FS, delay time.Duration) *SlowDisk {
	d := &SlowDisk{FS: fs}
	d.SetDelay(delay)
	return d
}

// SetDelay sets how long the syncs that begin from now on take.
func (d *SlowDisk) SetDelay(delay time.Duration) { d.delay.Store(int64(delay)) }

// Create implements [vfs.FS].
func (d *SlowDisk) Create(name string) (vfs.File, error) { return d.slow(d.FS.Create(name)) }

// OpenWritable implements [vfs.FS].
func (d *SlowDisk) OpenWritable(name string) (vfs.File, error) {
	return d.slow(d.FS.OpenWritable(name))
}

func (d *SlowDisk) slow(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return slowFile{f, d}, nil
}

type slowFile struct {
	vfs.File
	disk *SlowDisk
}

func (f slowFile) Sync() error {
	time.Sleep(time.Duration(f.disk.delay.Load()))
	return f.File.Sync()
}
