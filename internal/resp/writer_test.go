package resp

import (
	"fmt"
	"strings"
	"testing"
)

func TestLengthsAtEveryCapacity(t *testing.T) {
	for size := range 300 {
		text := strings.Repeat("x", size)
		want := fmt.Sprintf("*%d\r\n$%d\r\n%s\r\n:%d\r\n", size, size, text, -size)
		for capacity := range size + 40 {
			w := Writer{Buf: make([]byte, 0, capacity)}
			w.Array(size)
			w.BulkString(text)
			w.Int(-size)
			if string(w.Buf) != want {
				t.Fatalf("capacity %d: got %q, want %q", capacity, w.Buf, want)
			}
		}
	}
}

func TestShapes(t *testing.T) {
	for resp3, want := range map[bool]string{
		false: "*2\r\n*1\r\n*2\r\n$-1\r\n*-1\r\n$3\r\n1.5\r\n$2\r\nhi\r\n-ERR a  b\r\n",
		true:  "%1\r\n~1\r\n*1\r\n*2\r\n_\r\n_\r\n,1.5\r\n=6\r\ntxt:hi\r\n-ERR a  b\r\n",
	} {
		w := Writer{RESP3: resp3}
		w.Map(1)
		mark := w.Len()
		w.Pairs(1)
		w.Pair()
		w.Null()
		w.NullArray()
		w.Double(1.5)
		w.Verbatim("hi")
		w.Error("ERR a\r\nb")
		w.Insert(mark, func() { w.Set(1) })
		if string(w.Buf) != want {
			t.Errorf("RESP3 %v: got %q, want %q", resp3, w.Buf, want)
		}
	}
}
