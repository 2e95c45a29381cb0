package journal

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/riffledb/riffle/internal/vfs"
)

var benchEntry = bytes.Repeat([]byte("x"), 60)

// BenchmarkAppend leaves out the disk: it throws the records away.
func BenchmarkAppend(b *testing.B) {
	j := openStill(b, vfs.NewMem(1))
	for i := 0; b.Loop(); i++ {
		j.Append(benchEntry)
		if i%512 == 0 {
			j.queue = j.pending.take(j.queue[:0], &j.spare)
			j.spare = j.queue[0].bytes
		}
	}
}

// BenchmarkFlush gives the whole cost of an entry on the real disk. With -cpu 1
// and pinned to one core, that includes the background work.
func BenchmarkFlush(b *testing.B) {
	for _, batch := range []int{1, 32, 512} {
		b.Run(fmt.Sprint("entries=", batch), func(b *testing.B) {
			j := openRunning(b, vfs.OS(b.TempDir()), Options{})
			b.ReportAllocs()
			for i := 1; b.Loop(); i++ {
				if err := j.Reserve(len(benchEntry)); err != nil {
					b.Fatal(err)
				}
				j.Append(benchEntry)
				if i%batch == 0 {
					j.Flush()
				}
			}
		})
	}
}

func BenchmarkReplay(b *testing.B) {
	fs := vfs.OS(b.TempDir())
	j := openRunning(b, fs, Options{})
	record := string(bytes.Repeat(benchEntry, 32))
	for range 30_000 {
		write(j, record)
	}
	must(b, j.Close())
	b.SetBytes(j.Stats().Size)
	for b.Loop() {
		_, err := Check(fs, 0)
		must(b, err)
	}
}
