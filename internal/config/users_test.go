package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/acl"
)

func noUsers(map[string]acl.Definition) []acl.Definition { return nil }

func TestHashInAUserLineIsNotAComment(t *testing.T) {
	cfg, _, err := Load([]string{"-"}, strings.NewReader("user ann on #abc -flushall # Our reader.\n"))
	must(t, err)
	if got, want := cfg.Users[0].Rules, []string{"on", "#abc", "-flushall"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
