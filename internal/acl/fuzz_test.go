package acl

import (
	"strings"
	"testing"
)

func testParser() Parser {
	catalog := new(Catalog)
	catalog.Add("get", "read", "fast")
	catalog.Add("set", "write", "slow")
	catalog.Add("config", "slow")
	catalog.Add("config|get", "admin", "slow")
	return Parser{Catalog: catalog}
}

// FuzzFile checks that whatever is accepted is saved as a line that loads as the same user.
func FuzzFile(f *testing.F) {
	f.Add("user ann on >secret ~a:* %R~b &c +@read -config +config|get +set|x (+set ~d)\n# A note.\n\nuser bob")
	f.Add(`user  on %RW~* ~a ("~b)" "~it's" allchannels) ()`)
	f.Fuzz(func(t *testing.T, text string) {
		p := testParser()
		users, _ := p.ParseFile("f", strings.Split(text, "\n"))
		p.AllChannels = true
		for _, u := range users {
			again, err := p.ParseFile("f", []string{u.String()})
			if err != nil || len(again) != 1 || again[0].Name() != u.Name() || again[0].String() != u.String() {
				t.Errorf("%q loads as %q, %v", u, again, err)
			}
		}
	})
}

func TestFileErrorsGiveTheLineAndNoPassword(t *testing.T) {
	for line, want := range map[string]string{
		"user bob on secret":        "f:2: rule 2: Syntax error",
		"user bob >my -secret":      "f:2: rule 2: Unknown command",
		"user bob <secret":          "f:2: rule 1: The password you",
		"user bob #secret":          "f:2: rule 1: The password hash",
		"user bob (>secret +get)":   "f:2: rule 1: Syntax error",
		"user bob on (+get >secret": "f:2: rule 2: Unmatched parenthesis",
		"user bob >secret on +gte":  `f:2: rule 3, "+gte": Unknown command`,
		"user ann >secret":          "f:2: Duplicate user 'ann' found, first at f:1",
		"bob >secret":               "f:2 should start with user",
		"u\x00s\x00 >secret":        "f:2: contains a NUL byte",
	} {
		_, err := testParser().ParseFile("f", []string{"user ann", line})
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %s", line, err, want)
		}
	}
}

func TestRulesLeaveTheOldUserAlone(t *testing.T) {
	p := testParser()
	old, _ := p.NewUser("ann", ">a", ">b", "%R~k", "+get|x", "+set", "(+get)")
	before := old.String()
	if _, err := p.Apply(old, "<a", "%W~k", "+get|y", "-set", "clearselectors", "(+set)"); err != nil {
		t.Fatal(err)
	}
	own := &old.Selectors()[0]
	if old.String() != before || own.AllowsCommand(0, [][]byte{nil, []byte("y")}) || !own.AllowsCommand(1, nil) {
		t.Errorf("%s has become %s", before, old)
	}
}
