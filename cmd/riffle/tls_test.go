//go:build unix

package main

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/redistest"
)

// certificates is a directory of files made by OpenSSL, as users make theirs:
// two authorities, ca and other, and what each has signed.
type certificates struct {
	t   *testing.T
	dir string
}

func newCertificates(t *testing.T) certificates {
	version, _ := exec.Command(redistest.Program(t, "openssl"), "version").Output()
	if strings.HasPrefix(string(version), "LibreSSL") || strings.HasPrefix(string(version), "OpenSSL 1") {
		t.Skipf("this test needs OpenSSL 3, not %s", version)
	}
	c := certificates{t, t.TempDir()}
	c.make("ca")
	c.make("other")
	for name, signer := range map[string]string{"server": "ca", "renewed": "ca", "client": "ca", "stranger": "other"} {
		c.make(name, "-CA", signer+".crt", "-CAkey", signer+".key", "-addext", "subjectAltName=IP:127.0.0.1")
	}
	return c
}

func (c certificates) openssl(args ...string) {
	c.t.Helper()
	cmd := exec.Command("openssl", args...)
	cmd.Dir = c.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("openssl %v: %v\n%s", args, err, out)
	}
}

func (c certificates) make(name string, args ...string) {
	c.openssl(append(strings.Fields("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 1"+
		" -subj /CN="+name+" -keyout "+name+".key -out "+name+".crt"), args...)...)
}

func (c certificates) path(name string) string { return filepath.Join(c.dir, name) }

// args are the settings for a server with a free TLS port.
func (c certificates) args(more ...string) (addr string, args []string) {
	port, err := redistest.FreePort()
	if err != nil {
		c.t.Fatal(err)
	}
	return "127.0.0.1:" + port, append([]string{
		"--dir", c.t.TempDir(), "--port", "0", "--tls-port", port,
		"--tls-cert-file", c.path("server.crt"), "--tls-key-file", c.path("server.key"), "--tls-ca-cert-file", c.path("ca.crt"),
	}, more...)
}

func (c certificates) serve(more ...string) (*child, string) {
	addr, args := c.args(more...)
	riffle := spawn(c.t, c.dir, args...)
	riffle.await("Ready")
	return riffle, addr
}

// config is for a client with the named certificate, or with none.
func (c certificates) config(name string) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(readFile(c.t, c.path("ca.crt"))))
	if name != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(c.path(name+".crt"), c.path(name+".key"))
			return &pair, err
		}
	}
	return config
}

func (c certificates) client(addr string, config *tls.Config) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr, TLSConfig: config, MaxRetries: -1, DialerRetries: 1, ReadTimeout: -1})
	c.t.Cleanup(func() { client.Close() })
	return client
}

func (c certificates) admits(addr string, config *tls.Config) bool {
	return c.client(addr, config).Ping(c.t.Context()).Err() == nil
}

func TestTLSAdmitsOnlyTheClientsAskedFor(t *testing.T) {
	c := newCertificates(t)
	for mode, want := range map[string]map[string]bool{
		"yes":      {"client": true},
		"optional": {"client": true, "": true},
		"no":       {"client": true, "": true, "stranger": true},
	} {
		_, addr := c.serve("--tls-auth-clients", mode)
		for _, name := range []string{"client", "", "stranger"} {
			if got := c.admits(addr, c.config(name)); got != want[name] {
				t.Errorf("with tls-auth-clients %s, certificate %q is admitted: %t", mode, name, got)
			}
		}
		if c.admits(addr, nil) {
			t.Errorf("with tls-auth-clients %s, plain text is admitted", mode)
		}
	}

	_, addr := c.serve("--tls-protocols", "TLSv1.3")
	old := c.config("client")
	if old.MaxVersion = tls.VersionTLS12; c.admits(addr, old) {
		t.Error("TLS 1.2 is admitted against tls-protocols")
	}
}

func TestTLSTrustsOnlyHashedFilesInADirectory(t *testing.T) {
	c := newCertificates(t)
	if err := os.Mkdir(c.path("trusted"), 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, c.path("trusted/ca.crt"), readFile(t, c.path("ca.crt")))
	c.openssl("rehash", "trusted")
	writeFile(t, c.path("trusted/other.crt"), readFile(t, c.path("other.crt")))
	_, addr := c.serve("--tls-ca-cert-file", "", "--tls-ca-cert-dir", c.path("trusted"))
	if !c.admits(addr, c.config("client")) || c.admits(addr, c.config("stranger")) {
		t.Error("the wrong clients are admitted")
	}
}

func TestTLSKeysAsPeopleSaveThem(t *testing.T) {
	c := newCertificates(t)
	c.openssl("pkey", "-in", "server.key", "-out", "pkcs8.key", "-aes256", "-passout", "pass:sesame")
	c.openssl("pkey", "-in", "server.key", "-out", "old.key", "-aes256", "-passout", "pass:sesame", "-traditional")
	writeFile(t, c.path("notepad.key"), "\ufeff"+strings.ReplaceAll(readFile(t, c.path("server.key")), "\n", "\r\n"))
	for _, key := range []string{"pkcs8.key", "old.key", "notepad.key"} {
		if _, addr := c.serve("--tls-key-file", c.path(key), "--tls-key-file-pass", "sesame"); !c.admits(addr, c.config("client")) {
			t.Errorf("%s does not serve", key)
		}
	}
	for want, bad := range map[string][]string{
		"tls-key-file-pass": {"--tls-key-file", c.path("pkcs8.key"), "--tls-key-file-pass", "wrong"},
		"does not match":    {"--tls-key-file", c.path("client.key")},
		"tls-ca-cert-file":  {"--tls-ca-cert-file", ""},
		"no certificate":    {"--tls-ca-cert-file", c.path("ca.key")},
	} {
		_, args := c.args(bad...)
		spawn(t, c.dir, args...).expectExit(1, want)
	}
}

func TestTLSCertificateIsRenewedWhileServing(t *testing.T) {
	c := newCertificates(t)
	riffle, addr := c.serve()
	client, ctx := c.client(addr, c.config("client")), t.Context()
	expectServer := func(want string) {
		conn, err := tls.Dial("tcp", addr, c.config("client"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if got := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; got != want {
			t.Errorf("the server is %s, not %s", got, want)
		}
	}
	writeFile(t, c.path("server.crt"), readFile(t, c.path("renewed.crt")))
	if client.ConfigSet(ctx, "tls-cert-file", c.path("server.crt")).Err() == nil {
		t.Error("a certificate was taken without its key")
	}
	expectServer("server")
	writeFile(t, c.path("server.key"), readFile(t, c.path("renewed.key")))
	if err := client.ConfigSet(ctx, "tls-cert-file", c.path("server.crt")).Err(); err != nil {
		t.Error(err)
	}
	expectServer("renewed")

	silent, err := net.Dial("tcp", addr) // Its handshake must not hold up the exit.
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	client.Shutdown(ctx)
	riffle.expectExit(0)
}

func TestTLSAnswersAPipelineLargerThanTheSockets(t *testing.T) {
	c := newCertificates(t)
	_, addr := c.serve()
	text := strings.Repeat("0123456789", 1000)
	replies, err := c.client(addr, c.config("client")).Pipelined(t.Context(), func(p redis.Pipeliner) error {
		for range 4000 {
			p.Echo(t.Context(), text)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, reply := range replies {
		if reply.(*redis.StringCmd).Val() != text {
			t.Fatalf("reply %d is wrong", i)
		}
	}
}
