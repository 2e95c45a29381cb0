package rdb

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"
)

func TestVerifyNamesTheCause(t *testing.T) {
	// Cut after the listpack's next key, or within the string, it ends as a whole file does.
	const body = "REDIS0014\x10\x01h" + twoInListpack + "\x00\x01s\x0a\xff" + noChecksum + "!\xff"
	sound := string(binary.LittleEndian.AppendUint64([]byte(body), checksum(0, []byte(body))))
	expect := func(file string, want error) {
		t.Helper()
		if err := Verify(strings.NewReader(file), int64(len(file))); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", file, err, want)
		}
	}
	for _, file := range []string{sound, body + noChecksum} {
		for _, trailer := range []string{"", "\n", "\r\n\r\n", strings.Repeat("5e", 20)} {
			expect(file+trailer, nil)
		}
		for _, more := range []string{"x", "*1\r\n$8\r\nFLUSHALL\r\n", file[:20], strings.Repeat("\n", 300) + "x"} {
			expect(file+more, ErrTrailing)
		}
		for size := HeaderSize; size < len(file); size++ {
			expect(file[:size], ErrTruncated)
		}
	}
	expect(strings.Replace(sound, "!", "?", 1), ErrChecksum)
}
