package script

import (
	"strings"
	"testing"
)

func FuzzShebang(f *testing.F) {
	for _, seed := range []string{"return 1", "#!lua flags=no-writes,allow-oom\nreturn 1", "#!LUA Name=l\n", "#!lua 'a\n", "#!\n", "#!lua"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		keepsLines := func(code string) bool {
			return strings.HasSuffix(source, code) && strings.Count(code, "\n") == strings.Count(source, "\n")
		}
		if _, code, err := parseScript(source); err == nil && !keepsLines(code) {
			t.Errorf("a script's code is %q", code)
		}
		if name, code, err := parseLibrary(source); err == nil && (!keepsLines(code) || !validName(name)) {
			t.Errorf("library %q has the code %q", name, code)
		}
	})
}
