package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/riffledb/riffle/internal/vfs"
)

// syncEvery is how much is written between the syncs that run in the
// background, so that the last one has little left to do.
const syncEvery = 4 << 20

// An output is a file that gets its name only once it is whole and on the disk.
type output struct {
	*os.File
	name string
	// stream, if set, is sent the finished file, which then gets no name.
	stream io.Writer

	unsynced int
	syncs    errgroup.Group
}

// openStream returns where to write if name cannot be replaced by renaming: if
// it is standard output, a pipe or a device. Otherwise it returns nil.
func openStream(name string, stdout io.Writer) (io.Writer, error) {
	if name == standardStream {
		return stdout, nil
	}
	if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() {
		return nil, nil
	}
	return os.OpenFile(name, os.O_WRONLY, 0)
}

// createScratch returns a temporary file that, where the system allows it, has no
// name, so that no way of dying leaves a copy of the data behind.
func createScratch() (*os.File, error) {
	f, err := os.CreateTemp("", "riffle-*"+vfs.TempSuffix)
	if err == nil {
		os.Remove(f.Name())
	}
	return f, err
}

func createOutput(name string, stream io.Writer) (*output, error) {
	var f *os.File
	var err error
	if stream != nil {
		f, err = createScratch()
	} else {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			name = target
		}
		f, err = os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*"+vfs.TempSuffix)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot create a file in %s: %w", filepath.Dir(cause.Path), cause.Err)
	}
	o := &output{File: f, name: name, stream: stream}
	o.syncs.SetLimit(1)
	return o, err
}

func (o *output) Write(b []byte) (int, error) {
	if o.unsynced += len(b); o.unsynced > syncEvery && o.stream == nil && o.syncs.TryGo(o.Sync) {
		o.unsynced = 0
	}
	return o.File.Write(b)
}

func (o *output) publish() error {
	if o.stream != nil {
		_, err := io.Copy(o.stream, io.NewSectionReader(o.File, 0, 1<<62))
		return err
	}
	if err := cmp.Or(o.Sync(), o.syncs.Wait(), o.Close()); err != nil {
		return err
	}
	if err := os.Rename(o.Name(), o.name); err != nil {
		return err
	}
	return vfs.OS(filepath.Dir(o.name)).SyncDir()
}

// discard removes what publish has not named.
func (o *output) discard() {
	o.Close()
	os.Remove(o.Name())
}
