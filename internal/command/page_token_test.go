package command

import (
	"bytes"
	"testing"

	"github.com/riffledb/riffle/internal/resp"
)

func FuzzPageToken(f *testing.F) {
	f.Add(uint64(7), []byte("order:7"))
	f.Add(^uint64(0), bytes.Repeat([]byte{0xFF}, 200))
	f.Add(uint64(0), []byte{})
	f.Fuzz(func(t *testing.T, number uint64, name []byte) {
		q, w := pageQuery{order: byNatural, reverse: true}, resp.Writer{}
		q.writeToken(&w, pageMark{number, name})
		token := bytes.Fields(w.Buf)[1]
		if m, err := q.decodeToken(token); err != nil || m.number != number || !bytes.Equal(m.name, name) {
			t.Fatalf("%s decodes to %v, %v", token, m, err)
		}
		for _, bad := range [][]byte{token[:len(token)-1], token[1:], name} {
			if _, err := q.decodeToken(bad); err == nil {
				t.Fatalf("%q was accepted", bad)
			}
		}
	})
}

func FuzzPageOptions(f *testing.F) {
	f.Add([]byte("ZPAGE z LIMIT 2 MIN (1 GET get REV"))
	f.Add([]byte("ZPAGE z GET"))
	f.Fuzz(func(t *testing.T, line []byte) {
		args := resp.Args(bytes.Fields(line))
		var q pageQuery
		if len(args) < 2 || q.parse(&zpageSyntax, args[2:]) != nil {
			return
		}
		// A key that the handler reads must be one that was locked.
		if first, end := locateGetKey(args); (first < end) != (q.get != nil) || first < end && &args[first][0] != &q.get[0] {
			t.Fatalf("the key of GET is %q, but arguments %d to %d are declared", q.get, first, end)
		}
	})
}
