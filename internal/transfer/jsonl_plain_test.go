package transfer

import (
	"fmt"
	"slices"
	"testing"
)

// The shortcut for plain JSON must find just what the decoder does.
func FuzzPlainJSON(f *testing.F) {
	for _, seed := range []string{
		`{"key":"a","value":{"b":1,"c":["d",0]}} x`, `{"a": 1, "b": "é", "c": 2}`, `["a","b\n","c"]`, `[[[[[1]]]],2]`,
		`{"a":01}`, `{"a":1,}`, `[1,]`, `[1.5,-1,true]`, `{"a":1]`, `{"a"}`, `{1:2}`, `{}`, `[[],1]`, `["a`, `[1`, "[\"\x01\"]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if len(raw) == 0 || raw[0] != '{' && raw[0] != '[' {
			return
		}
		var p valueParser
		var got, want []string
		into := func(list *[]string) func(name, value []byte) error {
			return func(name, value []byte) error {
				*list = append(*list, string(name), string(value))
				return nil
			}
		}
		rest, err := p.each(raw, into(&got))
		wantRest, wantErr := p.decode(raw, 0, into(&want))
		if !slices.Equal(got, want) || len(rest) != len(wantRest) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("got %q, %q, %v; want %q, %q, %v", got, rest, err, want, wantRest, wantErr)
		}
	})
}
