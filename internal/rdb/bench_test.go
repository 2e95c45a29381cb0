package rdb

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/stream"
)

type noLedger struct{}

func (noLedger) NoteChange() {}

func fill(o *object.Object, n int) {
	if o.Type() == object.Stream {
		s := stream.Of(o, noLedger{})
		s.Create()
		for i := range n {
			s.Add(stream.ID{Ms: uint64(i + 1)}, [][]byte{[]byte("event"), fmt.Appendf(nil, "value:%026d", i)}, 37)
		}
		s.AddGroup([]byte("group"), stream.Progress{})
		return
	}
	var b element.Builder
	b.Start(o, n)
	for number, i := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		_ = b.Add([]element.Element{{Name: fmt.Appendf(nil, "item:%011d", i), Value: strconv.AppendInt(nil, int64(i), 10), Number: uint64(number)}})
	}
	b.Finish(0)
}

func BenchmarkPayload(b *testing.B) {
	ks, err := keyspace.New(1, object.Limits{
		HashEntries: 128, HashValue: 64, SetEntries: 128, SetValue: 64, ZSetEntries: 128, ZSetValue: 64, ListSize: -2,
		StreamNodeBytes: 4096, StreamNodeEntries: 100, StreamReceiptSeconds: 100, StreamReceipts: 100,
	}, time.Now)
	if err != nil {
		b.Fatal(err)
	}
	defer ks.Close()
	for _, kind := range []object.Type{object.Hash, object.Set, object.ZSet, object.List, object.Stream} {
		for _, n := range []int{10, 10_000} {
			source, tx := ks.NewTx(func() {}), ks.NewTx(func() {})
			o := source.Scratch(kind)
			fill(o, n)
			payload := AppendDump(nil, o, Style{Compress: true})
			b.Run(fmt.Sprintf("dump/%v/%d", kind, n), func(b *testing.B) {
				for b.Loop() {
					payload = AppendDump(payload[:0], o, Style{Compress: true})
				}
				b.ReportMetric(float64(len(payload)), "bytes")
			})
			b.Run(fmt.Sprintf("restore/%v/%d", kind, n), func(b *testing.B) {
				for b.Loop() {
					if _, err := ParseDump(payload, tx.Scratch); err != nil {
						b.Fatal(err)
					}
					tx.Settle()
				}
			})
			source.Settle()
		}
	}
}
