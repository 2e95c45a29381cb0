package tlsconfig

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/riffledb/riffle/internal/config"
)

// outline is a certificate as far as its first header goes.
var outline = "\x30\x81\xc8" + strings.Repeat("x", 200)

func block(kind, der string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(der)}))
}

func readText(t *testing.T, text string) (string, error) {
	path := filepath.Join(t.TempDir(), "ca.crt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	blocks, err := ReadPEM(path)
	return string(blocks), err
}

func TestBundlesAsPeopleJoinThem(t *testing.T) {
	one := block("CERTIFICATE", outline)
	unended, notepad := strings.TrimSpace(one), "\ufeff"+strings.ReplaceAll(one, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(one + one)
	for _, text := range []string{
		one + one, unended + unended, notepad + notepad, unended + notepad, utf16,
		"subject=CN=ca\n" + one + "\n# " + one + one, one + block("TRUSTED CERTIFICATE", outline),
	} {
		if got, err := readText(t, text); got != one+one {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func TestNoBlockIsLeftOutInSilence(t *testing.T) {
	one := block("CERTIFICATE", outline)
	lines := strings.SplitAfter(one, "\n")
	for second, want := range map[string]string{
		one[:100]:                             "cut short",
		one[:len(one)-3]:                      "cut short",
		lines[0] + lines[1] + one:             "cut short",
		strings.Replace(one, lines[2], "", 1): "damaged",
		strings.Replace(one, "eHh", "e*h", 1): "damaged",

		block("TRUSTED CERTIFICATE", outline+"\x30\x00"): "trust settings",
	} {
		_, err := readText(t, one+second)
		if got := fmt.Sprint(err); !strings.Contains(got, fmt.Sprintf("ca.crt:%d: ", len(lines))) || !strings.Contains(got, want) {
			t.Errorf("%q gave %v", second, err)
		}
	}
}

func TestErrorsNameTheSettingAtFault(t *testing.T) {
	for want, settings := range map[string]config.TLS{
		"tls-client-cert-file needs tls-client-key-file": {ClientCertFile: "none"},
		"tls-client-cert-file: open":                     {ClientCertFile: "none", ClientKeyFile: "none"},
		"tls-cert-file needs tls-key-file":               {CertFile: "none"},
	} {
		if _, err := replicaCertificates(settings); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
