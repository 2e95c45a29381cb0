package keyspace

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/riffledb/riffle/internal/object"
)

// BenchmarkEviction writes new keys to a keyspace that is full with a million.
func BenchmarkEviction(b *testing.B) {
	for _, every := range []int{0, 1, 1000} {
		b.Run(fmt.Sprint("deadlineEvery=", every), func(b *testing.B) {
			ks := openKeyspace(b, 16, tinyLimits)
			tx, key, value, n := ks.NewTx(func() {}), make([]byte, 16), make([]byte, 32), 0
			defer tx.Trim()
			set := func(volatile bool) {
				n++
				binary.BigEndian.PutUint64(key, uint64(n))
				deadline := object.Never
				if volatile {
					deadline = 1 << 50
				}
				tx.Forget(0)
				_ = tx.Lock(tx.Expect(key)) // Nobody else is here.
				tx.SetString(key, value, deadline)
				tx.Unlock()
			}
			for i := range 1_000_000 {
				set(every > 0 && i%every == 0)
			}
			ks.SetBudget(Budget{Limit: tx.Used(), Victims: LeastRecent, Volatile: every > 0, Samples: 5})
			for b.Loop() {
				if n%32 == 0 || tx.budget.Limit == 0 {
					tx.Refresh()
				}
				if tx.NeedsRoom() && !tx.MakeRoom(0) {
					b.Fatal("found nothing to evict")
				}
				set(every > 0)
			}
		})
	}
}
