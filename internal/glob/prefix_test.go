package glob

import "testing"

func TestPrefix(t *testing.T) {
	for pattern, want := range map[string]string{
		"": "", "*": "", "*a": "", "abc": "abc", "ab*c": "ab", "a?b*": "a", "a[bc]": "a", `a\*b*`: "a*b", `a\?b?`: "a?b", `a\`: `a\`,
	} {
		if p := Compile([]byte(pattern)); string(p.Prefix()) != want {
			t.Errorf("%q has the prefix %q, want %q", pattern, p.Prefix(), want)
		}
	}
}
