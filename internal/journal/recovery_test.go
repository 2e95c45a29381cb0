package journal

import (
	"bytes"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/vfs"
)

// twoFiles writes the records "one" and "two" to file 1, and "three" and "four" to file 2.
func twoFiles(t testing.TB, sealed bool) *vfs.Mem {
	fs := vfs.NewMem(1)
	j := openStill(t, fs)
	write(j, "one", "two")
	must(t, j.Rotate())
	write(j, "three", "four")
	if sealed {
		must(t, j.Close())
	} else {
		truncate(t, fs, 2, j.Stats().CurrentSize+40)
	}
	return fs
}

func TestEveryBitFlip(t *testing.T) {
	for _, test := range []struct {
		name           string
		sealed, reboot bool
		allowed        []string // What may load in place of an error.
	}{
		{"sealed", true, false, nil},
		{"sealed, after a reboot", true, true, nil},
		{"open", false, false, []string{"onetwothreefour"}},
		{"open, after a reboot", false, true, []string{"onetwo", "onetwothree", "onetwothreefour"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var fs vfs.FS = twoFiles(t, test.sealed)
			if test.reboot {
				fs = rebooted{fs}
			}
			for number := uint64(1); number <= 2; number++ {
				for offset, b := range contents(t, fs, fileName(number)) {
					for bit := range 8 {
						overwrite(t, fs, number, int64(offset), []byte{b ^ 1<<bit})
						got, _, err := replayAll(fs, 0)
						_, damaged := errors.AsType[*DamageError](err)
						if !damaged && (err != nil || !slices.Contains(test.allowed, string(got))) {
							t.Fatalf("file %d, byte %d, bit %d: loaded %q, %v", number, offset, bit, got, err)
						}
					}
					overwrite(t, fs, number, int64(offset), []byte{b})
				}
			}
		})
	}
}

func TestTornTailIsSetAside(t *testing.T) {
	const entry = "a record that is cut short"
	for written := 1; written < recordOverhead+len(entry); written++ {
		fs := vfs.NewMem(1)
		j := openStill(t, fs)
		write(j, "whole")
		offset := write(j, entry)
		overwrite(t, fs, 1, offset+int64(written), zeros(100))
		torn := bytes.TrimRight(contents(t, fs, fileName(1))[offset:][:written], "\x00")

		tail := wantReplay(t, fs, 0, "whole").Tails[0]
		if tail.Offset != offset || tail.Size != int64(len(torn)) || !bytes.Equal(contents(t, fs, tail.Copy), torn) {
			t.Fatalf("after %d bytes: %+v", written, tail)
		}
		write(openStill(t, fs), "!")
		if tails := wantReplay(t, fs, 0, "whole!").Tails; tails != nil {
			t.Fatalf("the tail is still there: %+v", tails)
		}
	}
}

func TestHole(t *testing.T) {
	for name, test := range map[string]struct {
		finish  func(*Journal)
		damaged bool // Even after a reboot.
	}{
		"never synced":      {func(j *Journal) { write(j, "c") }, false},
		"noted by a record": {func(j *Journal) { must(t, j.Sync()); write(j, "c") }, true},
		"noted when idle":   {func(j *Journal) { must(t, j.Sync()); j.noteSyncPoint() }, true},
		"sealed":            {func(j *Journal) { must(t, j.Close()) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			fs := vfs.NewMem(1)
			j := openStill(t, fs)
			write(j, "a")
			offset := write(j, "b")
			test.finish(j)
			overwrite(t, fs, 1, offset, zeros(recordOverhead+1))

			wantDamage(t, fs, 1, offset)
			if test.damaged {
				wantDamage(t, rebooted{fs}, 1, offset)
			} else {
				wantReplay(t, rebooted{fs}, 0, "a")
			}
		})
	}
}

func TestStoredRecordCannotPoseAsOne(t *testing.T) {
	fs := vfs.NewMem(1)
	j := openStill(t, fs)
	// Even with the file's salts, a record is valid at one offset only.
	forged := append(append(zeros(recordHeaderSize), "forged"...), trailer)
	j.current.Load().header.salts.stamp(forged, 2, 200, fileHeaderSize+1)
	offset := write(j, string(forged))
	overwrite(t, fs, 1, offset, zeros(recordHeaderSize))
	wantReplay(t, rebooted{fs}, 0, "")
}

func TestRecoveryOnAFullDisk(t *testing.T) {
	fs := twoFiles(t, false)
	truncate(t, fs, 2, fileHeaderSize+50)
	fs.SetCapacity(0)
	recovery := wantReplay(t, fs, 0, "onetwothree")
	if len(recovery.Tails) != 1 || recovery.Tails[0].Copy != "" {
		t.Fatalf("tails: %+v", recovery.Tails)
	}
	if err := openStill(t, fs).Reserve(1); !vfs.IsFull(err) {
		t.Fatalf("Reserve: %v", err)
	}
}

func TestRepair(t *testing.T) {
	const second = fileHeaderSize + recordOverhead + 3
	for name, test := range map[string]struct {
		harm      func(vfs.FS)
		file      uint64
		offset    int64
		left      string
		dropped   int64
		originals []uint64
	}{
		"bad record":         {func(fs vfs.FS) { overwrite(t, fs, 1, second+33, []byte("x")) }, 1, second, "one", 36 + 139, []uint64{2, 1}},
		"bad header":         {func(fs vfs.FS) { overwrite(t, fs, 2, 20, []byte("x")) }, 2, 0, "onetwo", 139, []uint64{2}},
		"bad first header":   {func(fs vfs.FS) { overwrite(t, fs, 1, 0, []byte("x")) }, 1, 0, "", 136 + 139, []uint64{2, 1}},
		"shortened":          {func(fs vfs.FS) { truncate(t, fs, 2, second+2) }, 2, second + 2, "onetwothree", 37, []uint64{2}},
		"last file missing":  {func(fs vfs.FS) { must(t, fs.Remove(fileName(2))) }, 2, 0, "onetwo", 0, nil},
		"first file missing": {func(fs vfs.FS) { must(t, fs.Remove(fileName(1))) }, 2, 0, "", 139, []uint64{2}},
		"file renamed":       {func(fs vfs.FS) { must(t, fs.Rename(fileName(2), fileName(3))) }, 2, 0, "onetwo", 139, []uint64{3}},
	} {
		t.Run(name, func(t *testing.T) {
			fs := twoFiles(t, true)
			test.harm(fs)
			wantDamage(t, fs, test.file, test.offset)
			var originals [][]byte
			for _, number := range test.originals {
				originals = append(originals, contents(t, fs, fileName(number)))
			}

			repaired, err := Repair(fs, 0)
			must(t, err)
			if repaired.Dropped != test.dropped || len(repaired.Originals) != len(originals) {
				t.Fatalf("%+v", repaired)
			}
			for i, name := range repaired.Originals {
				if !bytes.Equal(contents(t, fs, name), originals[i]) {
					t.Errorf("%s is not the original", name)
				}
			}
			write(openStill(t, fs), "!")
			wantReplay(t, fs, 0, test.left+"!")

			for crashAt, finished := 1, false; !finished; crashAt++ {
				fs = twoFiles(t, true).Restart(vfs.PowerLoss)
				test.harm(fs)
				fs.CrashAt(crashAt)
				_, err := Repair(fs, 0)
				finished = err == nil
				fs = fs.Restart(vfs.ProcessCrash)
				_, err = Repair(fs, 0)
				must(t, err)
				wantReplay(t, fs, 0, test.left)
			}
		})
	}
}

func TestRemoveAllSurvivesACrash(t *testing.T) {
	for crashAt, finished := 1, false; !finished; crashAt++ {
		fs := twoFiles(t, true)
		fs.CrashAt(crashAt)
		finished = RemoveAll(fs, 4) == nil
		if recovery := wantReplay(t, fs.Restart(vfs.PowerLoss), 4, ""); finished && recovery.Files != 0 {
			t.Fatal("files are left")
		}
	}
}

func TestCreateIgnoresOldFiles(t *testing.T) {
	fs := twoFiles(t, true)
	truncate(t, fs, 2, 3)
	j, err := Create(fs, 4, Options{})
	must(t, err)
	write(j, "five")
	must(t, j.Close())
	if recovery := wantReplay(t, fs, 4, "five"); recovery.Last != 5 || !recovery.Sealed {
		t.Fatalf("%+v", recovery)
	}
}

func fixHeaderChecksum(file []byte) { le.PutUint32(file[60:], crc32.Checksum(file[:60], castagnoli)) }

func TestNewerVersion(t *testing.T) {
	fs := twoFiles(t, true)
	file := contents(t, fs, fileName(2))
	le.PutUint32(file[8:], Version+1)
	fixHeaderChecksum(file)
	overwrite(t, fs, 2, 0, file)
	_, err := Repair(fs, 0)
	if newer, ok := errors.AsType[*VersionError](err); !ok || *newer != (VersionError{fileName(2), Version + 1}) {
		t.Fatal(err)
	}
}

func TestReplayReportsProgressAndErrors(t *testing.T) {
	fs := vfs.NewMem(1)
	write(openStill(t, fs), strings.Repeat("x", progressStep), "last")
	var reports []float64
	_, err := Replay(fs, 0, func([]byte) error { return nil }, func(done, total int64) {
		reports = append(reports, float64(done)/float64(total))
	})
	if err != nil || len(reports) != 2 || reports[0] >= 1 || reports[1] != 1 {
		t.Fatal(reports, err)
	}
	refusal := errors.New("refused")
	if _, err := Replay(fs, 1, func([]byte) error { return refusal }, nil); !errors.Is(err, refusal) {
		t.Fatal(err)
	}
}

// FuzzReplay checks that any second file is either refused, or recovered or
// repaired into a log that can be continued.
func FuzzReplay(f *testing.F) {
	first := contents(f, twoFiles(f, true), fileName(1))
	for _, sealed := range []bool{false, true} {
		f.Add(contents(f, twoFiles(f, sealed), fileName(2)), sealed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, second []byte, reboot bool, after uint8) {
		if second = bytes.Clone(second); len(second) >= fileHeaderSize {
			fixHeaderChecksum(second)
		}
		var fs vfs.FS = vfs.NewMem(1)
		for i, data := range [][]byte{first, second} {
			_, err := fs.Create(fileName(uint64(i + 1)))
			must(t, err)
			overwrite(t, fs, uint64(i+1), 0, data)
		}
		if reboot {
			fs = rebooted{fs}
		}
		_, err := Repair(fs, uint64(after))
		if _, newer := errors.AsType[*VersionError](err); newer {
			return
		}
		must(t, err)
		got, recovery, err := replayAll(fs, uint64(after))
		must(t, err)
		j, err := open(recovery, Options{})
		must(t, err)
		write(j, "!")
		wantReplay(t, fs, uint64(after), string(got)+"!")
	})
}
