package interop_test

import (
	"io"
	"testing"

	"github.com/riffledb/riffle/internal/interop"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/vfs"
)

func BenchmarkExportLargeHash(b *testing.B) {
	dir := b.TempDir()
	r := startRiffle(b, dir, "--appendonly", "no")
	must(b, r.Conn, "EVAL", "for i = 1, 1e6 do redis.call('hset', 'h', 'field:' .. i, redis.sha1hex(i)) end", "0")
	must(b, r.Conn, "SAVE")
	for b.Loop() {
		check(b, interop.Export(vfs.OS(dir), "riffle.snapshot", io.Discard, rdb.Style{Compress: true}))
	}
}
