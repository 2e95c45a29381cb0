package journal

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/vfs"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// replayAll returns the joined payloads of the records later than after.
func replayAll(fs vfs.FS, after uint64) ([]byte, *Recovery, error) {
	var all []byte
	recovery, err := Replay(fs, after, func(payload []byte) error {
		all = append(all, payload...)
		return nil
	}, nil)
	return all, recovery, err
}

func wantReplay(t testing.TB, fs vfs.FS, after uint64, want string) *Recovery {
	t.Helper()
	got, recovery, err := replayAll(fs, after)
	must(t, err)
	if string(got) != want {
		t.Fatalf("replayed %q, want %q", got, want)
	}
	return recovery
}

func wantDamage(t testing.TB, fs vfs.FS, number uint64, offset int64) {
	t.Helper()
	_, err := Check(fs, 0)
	if damage, ok := errors.AsType[*DamageError](err); !ok || damage.File != fileName(number) || damage.Offset != offset {
		t.Fatalf("got %v, want damage in %s at offset %d", err, fileName(number), offset)
	}
}

// openRunning recovers a journal and closes it when the test ends.
func openRunning(t testing.TB, fs vfs.FS, options Options) *Journal {
	t.Helper()
	recovery, err := Check(fs, 0)
	must(t, err)
	j, err := Open(recovery, options)
	must(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

// openStill recovers a journal that does nothing in the background.
func openStill(t testing.TB, fs vfs.FS) *Journal {
	t.Helper()
	recovery, err := Check(fs, 0)
	must(t, err)
	j, err := open(recovery, Options{})
	must(t, err)
	return j
}

// wait flushes, and returns once mark is committed or the journal has halted.
func wait(j *Journal, mark Mark) error {
	for j.Flush(); j.Committed() < mark; time.Sleep(10 * time.Microsecond) {
		if err := j.halted.get(); err != nil {
			return err
		}
	}
	return nil
}

// write makes a record of each entry, and returns the offset of the first.
func write(j *Journal, entries ...string) int64 {
	offset := j.Stats().CurrentSize
	for _, entry := range entries {
		j.Append([]byte(entry))
		j.Flush()
	}
	return offset
}

func contents(t testing.TB, fs vfs.FS, name string) []byte {
	t.Helper()
	data, err := vfs.ReadFile(fs, name)
	must(t, err)
	return data
}

func overwrite(t testing.TB, fs vfs.FS, number uint64, offset int64, data []byte) {
	t.Helper()
	f, err := fs.OpenWritable(fileName(number))
	must(t, err)
	_, err = f.WriteAt(data, offset)
	must(t, errors.Join(err, f.Close()))
}

func truncate(t testing.TB, fs vfs.FS, number uint64, size int64) {
	t.Helper()
	f, err := fs.OpenWritable(fileName(number))
	must(t, err)
	must(t, errors.Join(f.Truncate(size), f.Close()))
}

func zeros(n int) []byte { return bytes.Repeat([]byte{0}, n) }

// rebooted is a directory after a restart of the machine that lost nothing.
type rebooted struct{ vfs.FS }

func (rebooted) BootID() string { return "a later boot" }
