package command

import (
	"bytes"
	"testing"
)

// FuzzAnswer reads what another member might send, which must never panic or be read twice.
func FuzzAnswer(f *testing.F) {
	f.Add([]byte("*3\r\n$1\r\na\r\n_\r\n%1\r\n$0\r\n\r\n$-1\r\n"))
	f.Add([]byte("*3\r\n$-1\r\n:9\r\n*99999999999999999999\r\n$9223372036854775807\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		a := answer(data)
		if raw := a.raw(); a != nil && !bytes.Equal(append(bytes.Clone(raw), a...), data) {
			t.Errorf("%q was split into %q and %q", data, raw, a)
		}
		parseKeyPages([]*part{{answer: data}})
	})
}
