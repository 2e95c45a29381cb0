package keyspace

import (
	"strconv"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/object"
)

// BenchmarkFieldWave times the sweeping of a million fields that expire at once.
func BenchmarkFieldWave(b *testing.B) {
	const fields = 1_000_000
	now := time.UnixMilli(1000)
	ks, err := New(1, object.Limits{}, func() time.Time { return now })
	if err != nil {
		b.Fatal(err)
	}
	defer ks.Close()
	tx, sweeper := ks.NewTx(func() {}), ks.NewSweeper()
	defer tx.Trim()
	for b.Loop() {
		b.StopTimer()
		tx.Refresh()
		tx.RoamEventually()
		h, _ := editHash(tx, []byte("hash"))
		h.Set([]byte("survivor"), nil)
		for i := range fields {
			h.SetAll([][]byte{strconv.AppendInt(nil, int64(i), 10), nil}, tx.Now()+1)
		}
		tx.Settle()
		tx.Unlock()
		now = now.Add(time.Second)
		b.StartTimer()
		sweeper.Sweep(time.Hour)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(ks.Stats().ExpiredFields), "ns/field")
}
