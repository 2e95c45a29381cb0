package tlsconfig

import (
	"crypto/tls"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/redistest"
)

func TestCipherListsChooseAsOpenSSLDoes(t *testing.T) {
	openssl := redistest.Program(t, "openssl")
	for _, list := range []string{
		"DEFAULT:!MEDIUM", "HIGH:!aNULL:!MD5", "ALL:!AES128", "ALL:-AES:AES256", "ALL:!AES:AES256", "ALL:!RSA", "ALL:!aRSA",
		"EECDH+AESGCM:EDH+AESGCM", "ECDHE+CHACHA20, ECDHE+ECDSA+AES", "ECDHE-RSA-AES256-GCM-SHA384:@STRENGTH",
		"AES256-SHA", "CHACHA20:+AES", "ALL:!SHA256:!SHA384:!SHA1", "ALL:!ECDH",
	} {
		listed, err := exec.Command(openssl, "ciphers", list).Output()
		if err != nil {
			t.Fatalf("%s: %v", list, err)
		}
		for id, selectors := range suites {
			name := strings.Fields(selectors)[0]
			want := slices.Contains(strings.Split(strings.TrimSpace(string(listed)), ":"), name)
			if got := slices.Contains(chooseSuites(list), id); got != want {
				t.Errorf("%s allows %s: got %t, want %t", list, name, got, want)
			}
		}
	}
}

func TestCiphersThatCannotBeHonouredAreRefused(t *testing.T) {
	for _, c := range []struct {
		settings config.TLS
		want     string
	}{
		{config.TLS{Ciphers: "AES256-SHA"}, "tls-ciphers"},
		{config.TLS{Ciphers: "AES256-SHA", Protocols: []string{"TLSv1.3"}}, ""},
		{config.TLS{Ciphersuites: "TLS_CHACHA20_POLY1305_SHA256"}, "tls-ciphersuites"},
		{config.TLS{Ciphersuites: "TLS_CHACHA20_POLY1305_SHA256", Protocols: []string{"TLSv1.1", "tlsv1.2"}}, ""},
		{config.TLS{Ciphersuites: strings.Join(fixedSuites, ":")}, ""},
	} {
		var built tls.Config
		if err := setVersions(&built, c.settings.Protocols); err != nil {
			t.Fatal(err)
		}
		if err := setCiphers(&built, c.settings); (err == nil) != (c.want == "") || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want an error from %q", c.settings, err, c.want)
		}
	}
}
