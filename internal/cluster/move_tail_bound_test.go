package cluster

import (
	"strings"
	"testing"
)

func TestAFullTailHoldsWritersWhateverTheirCredit(t *testing.T) {
	tail, write := tailOfB(t), effectOf(0, "SET {b}1 "+strings.Repeat("v", chunkBytes))
	tail.most = 2 * len(write)
	if tail.Take(write) != nil {
		t.Fatal("a writer is held below the bound")
	}
	room := tail.Take(write)
	if _ = tail.credit(mostCredit); room == nil || tail.room == nil {
		t.Fatal("a writer goes on at the bound")
	}
	if _ = tail.credit(len(tail.take())); tail.room != nil {
		t.Fatal("a writer is still held after a chunk has left")
	}
}
