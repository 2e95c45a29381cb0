package keyspace

import (
	"bytes"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/list"
)

var (
	benchLimits = object.Limits{HashEntries: 128, HashValue: 64, ZSetEntries: 128, ZSetValue: 64, ListSize: -2}
	benchKey    = []byte("large")
	benchValue  = make([]byte, 32)
)

// Each dataset's write both fills it and overwrites it.
var datasets = []struct {
	name  string
	size  int
	write func(tx *Tx, name []byte, i int)
}{
	{"strings", 3_000_000, func(tx *Tx, name []byte, _ int) { tx.SetString(name, benchValue, object.Never) }},
	{"smallHashes", 3_000_000, func(tx *Tx, name []byte, _ int) {
		h, _ := editHash(tx, name[:len(name)-1])
		h.Set(name, benchValue)
	}},
	{"hash", 2_000_000, func(tx *Tx, name []byte, _ int) {
		h, _ := editHash(tx, benchKey)
		h.Set(name, benchValue)
	}},
	{"zset", 2_000_000, func(tx *Tx, name []byte, _ int) {
		z, _ := tx.EditZSet(benchKey)
		z.Set(name, rand.Float64())
	}},
	{"zsetOfTies", 2_000_000, func(tx *Tx, name []byte, _ int) {
		z, _ := tx.EditZSet(benchKey)
		z.Set(name, 0)
	}},
	{"list", 2_000_000, func(tx *Tx, name []byte, _ int) {
		l, _ := tx.EditList(benchKey)
		if l.Push(list.Left, name); l.Len() > 2_000_000 {
			l.Drop(list.Right, 1)
		}
	}},
}

// BenchmarkSnapshotUnderWrites reports a writer's worst wait for a batch of 32
// writes, and the memory that a snapshot takes. To see one core's figures, pin
// the process to it and pass -cpu 2, as the server keeps a thread to spare.
func BenchmarkSnapshotUnderWrites(b *testing.B) {
	for _, data := range datasets {
		b.Run(data.name, func(b *testing.B) {
			ks := openKeyspace(b, 16, benchLimits)
			fill(ks, data.size, data.write)
			var stop atomic.Bool
			var writer sync.WaitGroup
			var worst time.Duration
			writes, name := 0, make([]byte, 0, 16)
			writer.Go(func() {
				tx := ks.NewTx(func() {})
				defer tx.Trim()
				for last := time.Now(); !stop.Load(); last = time.Now() {
					_ = tx.Roam() // Nobody is busy.
					for range 32 {
						i := rand.IntN(data.size)
						name = appendName(name[:0], i)
						data.write(tx, name, i)
						tx.Settle()
						tx.release(tx.held)
					}
					tx.Unlock()
					worst, writes = max(worst, time.Since(last)), writes+32
				}
			})
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				if err := ks.Snapshot(b.Context(), io.Discard, noPreamble); err != nil {
					b.Fatal(err)
				}
			}
			stop.Store(true)
			writer.Wait()
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(worst.Microseconds()), "worst-wait-µs")
			b.ReportMetric(float64(writes)/b.Elapsed().Seconds(), "writes/s")
			b.ReportMetric(1+float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N)/float64(ks.Used()), "x-memory")
		})
	}
}

func BenchmarkRestore(b *testing.B) {
	for _, data := range datasets {
		b.Run(data.name, func(b *testing.B) {
			ks := openKeyspace(b, 16, benchLimits)
			fill(ks, data.size, data.write)
			var file bytes.Buffer
			if err := ks.Snapshot(b.Context(), &file, noPreamble); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(file.Len()))
			for b.Loop() {
				b.StopTimer()
				fill(ks, 1, func(tx *Tx, _ []byte, _ int) { tx.Flush(0, true) })
				arena.Release()
				b.StartTimer()
				if err := restoreFrom(ks, file.Bytes()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
