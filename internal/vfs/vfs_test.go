package vfs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replace(dir FS, name string, data []byte) error {
	return WriteAtomic(dir, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func read(t *testing.T, dir FS, name string) []byte {
	t.Helper()
	data, err := ReadFile(dir, name)
	must(t, err)
	return data
}

func TestBothBehaveAlike(t *testing.T) {
	disk := OS(t.TempDir())
	must(t, os.Mkdir(disk.Path("sub"), 0o700))
	for name, dir := range map[string]FS{"OS": disk, "Mem": NewMem(1)} {
		t.Run(name, func(t *testing.T) {
			f, err := dir.Create("a")
			must(t, err)
			must(t, f.Allocate(0, 10))
			_, err = f.WriteAt([]byte("xy"), 2)
			must(t, errors.Join(err, f.Truncate(5), f.Sync(), f.Close(), dir.Rename("a", "b"), dir.SyncDir()))
			if got := read(t, dir, "b"); string(got) != "\x00\x00xy\x00" {
				t.Errorf("read %q", got)
			}
			if info, err := dir.Stat("b"); err != nil || info.Size != 5 || info.ModTime.IsZero() {
				t.Errorf("Stat: %+v, %v", info, err)
			}

			large := bytes.Repeat([]byte("abc"), syncInterval/2)
			must(t, replace(dir, "sub/c", large))
			if !bytes.Equal(read(t, dir, "sub/c"), large) {
				t.Error("a large file changed on its way")
			}
			for sub, want := range map[string][]string{".": {"b", "sub"}, "sub": {"c"}} {
				if got, err := dir.List(sub); err != nil || !slices.Equal(got, want) {
					t.Errorf("List(%q): %q, %v", sub, got, err)
				}
			}
			must(t, dir.Remove("b"))
			if _, err := dir.Open("b"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("Open of a removed file: %v", err)
			}

			for range 2 {
				lock, err := dir.Lock("lock")
				must(t, err)
				if _, err := dir.Lock("lock"); !errors.Is(err, ErrLocked) {
					t.Errorf("second Lock: %v", err)
				}
				must(t, lock.Close())
			}
		})
	}
}

func TestCreateIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := OS(t.TempDir())
	must(t, os.WriteFile(dir.Path("a"+TempSuffix), nil, 0o644))
	must(t, replace(dir, "a", nil))
	if info, err := os.Stat(dir.Path("a")); err != nil || info.Mode().Perm() != ownerOnly {
		t.Fatal(info, err)
	}
}

func TestWriteAtomicSurvivesACrash(t *testing.T) {
	before, after := bytes.Repeat([]byte("o"), 2000), bytes.Repeat([]byte("n"), 3000)
	for seed := range uint64(400) {
		dir := NewMem(seed)
		must(t, replace(dir, "a", before))
		dir.CrashAt(1 + int(seed/2%8))
		err := replace(dir, "a", after)
		got := read(t, dir.Restart(Crash(seed%2)), "a")
		if !bytes.Equal(got, after) && (err == nil || !bytes.Equal(got, before)) {
			t.Fatalf("seed %d: %d bytes are left after %v", seed, len(got), err)
		}
	}
}

// unsyncedFile returns a directory whose file "a" has two sectors, both unsynced.
func unsyncedFile(t *testing.T, seed uint64) (*Mem, File) {
	dir := NewMem(seed)
	must(t, replace(dir, "a", bytes.Repeat([]byte("o"), 2*sectorSize)))
	f, err := dir.OpenWritable("a")
	must(t, err)
	_, err = f.WriteAt(bytes.Repeat([]byte("n"), 2*sectorSize), 0)
	must(t, err)
	return dir, f
}

func TestPowerLossDropsSectorsInAnyOrder(t *testing.T) {
	outcomes := map[[2]byte]bool{}
	for seed := range uint64(100) {
		dir, _ := unsyncedFile(t, seed)
		boot := dir.BootID()
		dir = dir.Restart(PowerLoss)
		data := read(t, dir, "a")
		outcomes[[2]byte{data[0], data[sectorSize]}] = true
		if dir.BootID() == boot {
			t.Fatal("the boot id is unchanged")
		}
	}
	if len(outcomes) != 4 {
		t.Fatalf("outcomes: %v", outcomes)
	}
}

func TestFailedSyncLosesData(t *testing.T) {
	dir, f := unsyncedFile(t, 1)
	dir.FailSyncs(syscall.EIO)
	if err := f.Sync(); !errors.Is(err, syscall.EIO) {
		t.Fatal(err)
	}
	dir.FailSyncs(nil)
	must(t, f.Sync())
	if read(t, dir, "a")[0] != 'n' || read(t, dir.Restart(PowerLoss), "a")[0] != 'o' {
		t.Fatal("the data should be readable, and not durable")
	}
	if err := f.Sync(); !errors.Is(err, ErrCrashed) {
		t.Fatalf("a file of the crashed process: %v", err)
	}
}

func TestCapacity(t *testing.T) {
	dir := NewMem(1)
	dir.SetCapacity(1500)
	must(t, replace(dir, "a", make([]byte, 1000)))
	if err := replace(dir, "b", make([]byte, 1000)); !IsFull(err) || dir.Used() != 1000 {
		t.Fatalf("%v, with %d bytes used", err, dir.Used())
	}
	must(t, dir.Remove("a"))
	must(t, replace(dir, "b", make([]byte, 1000)))
}
