package command_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// BenchmarkFirstPage times the building of each index on a million fields.
func BenchmarkFirstPage(b *testing.B) {
	const size, batch = 1_000_000, 1000
	addr := servertest.Start(b, "--save", "").Addr
	c := redistest.Dial(b, addr)
	for from := 0; from < size; from += batch {
		args := []string{"HSET", "orders"}
		for i := range batch {
			args = append(args, fmt.Sprint("order:", from+i), strings.Repeat("v", 128))
		}
		c.Do(args...)
	}
	for _, order := range []string{"ADDED", "FIELD", "NATURAL"} {
		b.Run(order, func(b *testing.B) {
			c := redistest.Dial(b, addr)
			for b.Loop() {
				b.StopTimer()
				c.Do("COPY", "orders", "paged", "REPLACE")
				b.StartTimer()
				c.Do("HPAGE", "paged", "LIMIT", "20", "BY", order)
			}
			b.ReportMetric(float64(orderIndexBytes(c))/size, "index-B/field")
		})
	}
}
