package peer

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type testMesh struct {
	*Mesh
	address string
	served  atomic.Int32
}

func start(t *testing.T, opts Options) *testMesh {
	t.Helper()
	var err error
	opts.Listener, err = net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	m := &testMesh{address: opts.Listener.Addr().String()}
	m.Mesh, err = New(opts)
	must(t, err)
	Answer(m.Mesh, "double", func(ctx context.Context, n int) (int, error) {
		m.served.Add(1)
		switch {
		case n < 0:
			return 0, errors.New("negative")
		case n == 0:
			<-ctx.Done()
		}
		return 2 * n, nil
	})
	m.Start()
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func (m *testMesh) double(ctx context.Context, other *testMesh, n int) (int, error) {
	return Ask[int](ctx, m.Mesh, other.address, "double", n)
}

// certify returns a certificate signed by signer, or an authority if that is nil.
func certify(t *testing.T, signer *tls.Certificate, usages ...x509.ExtKeyUsage) *tls.Certificate {
	public, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().Add(time.Hour),
		IsCA: signer == nil, BasicConstraintsValid: true, ExtKeyUsage: usages,
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, public, signer.PrivateKey)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func TestOnlyMembersGetThrough(t *testing.T) {
	const secret, otherSecret = "0123456789abcdef", "0123456789abcdeg"
	authority := certify(t, nil)
	holding := func(c *tls.Certificate) func() *tls.Config {
		pool := x509.NewCertPool()
		pool.AddCert(authority.Leaf)
		return func() *tls.Config { return &tls.Config{Certificates: []tls.Certificate{*c}, ClientCAs: pool} }
	}
	member := holding(certify(t, authority))
	members := map[string]*testMesh{
		"open":         start(t, Options{}),
		"secret":       start(t, Options{Secret: secret}),
		"other secret": start(t, Options{Secret: otherSecret}),
		"certificate":  start(t, Options{TLS: member}),
		"both":         start(t, Options{TLS: member, Secret: secret}),
		"half":         start(t, Options{TLS: member, Secret: otherSecret}),
		// These trust the members, so it is the members that must refuse.
		"stranger": start(t, Options{TLS: holding(certify(t, certify(t, nil)))}),
		"client":   start(t, Options{TLS: holding(certify(t, authority, x509.ExtKeyUsageClientAuth))}),
	}
	for from, asker := range members {
		for to, asked := range members {
			before := asked.served.Load()
			got, err := asker.double(t.Context(), asked, 21)
			if want := from == to && from != "stranger" && from != "client"; want != (err == nil && got == 42) || !want && asked.served.Load() != before {
				t.Errorf("%s asking %s: got %d, %v", from, to, got, err)
			}
		}
	}
	for pair, want := range map[[2]string]string{
		{"secret", "other secret"}: "cluster-secret: the peer has a different secret",
		{"open", "both"}:           `it uses "tls-cluster and cluster-secret", and this member "no authentication"`,
	} {
		if _, err := members[pair[0]].double(t.Context(), members[pair[1]], 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", pair, err, want)
		}
	}

	// The greeting is only a courtesy: a dialler that disregards it gets nowhere.
	conn, err := net.Dial("tcp", members["secret"].address)
	must(t, err)
	defer conn.Close()
	before := members["secret"].served.Load()
	must(t, writeFrame(conn, []byte("double")))
	_ = send(conn, 21) // It may have been cut off already.
	_, _ = io.Copy(io.Discard, conn)
	if members["secret"].served.Load() != before {
		t.Error("a question was answered without the secret")
	}
}

func TestAsk(t *testing.T) {
	var dials atomic.Int32
	asked := start(t, Options{})
	asker := start(t, Options{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}})
	_, err := asker.double(t.Context(), asked, -1)
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Reason != "negative" {
		t.Errorf("got %v", err)
	}
	if got, err := asker.double(t.Context(), asked, 2); got != 4 || err != nil || dials.Load() != 1 {
		t.Errorf("got %d, %v, after %d dials", got, err, dials.Load())
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := asker.double(ctx, asked, 0); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	if got, err := asker.double(t.Context(), asked, 3); got != 6 || err != nil {
		t.Errorf("after a question that was given up: got %d, %v", got, err)
	}
	if _, err := asker.Dial(t.Context(), asked.address, "treble"); err == nil || !strings.Contains(err.Error(), "no such service") {
		t.Errorf("got %v", err)
	}
}

func TestWhereAMemberListens(t *testing.T) {
	const secret = " --cluster-secret 0123456789abcdef"
	for args, want := range map[string]string{
		"":           "127.0.0.1",
		"--bind ::1": "::1",
		"--bind 0.0.0.0 --cluster-announce-ip 127.0.0.1": "127.0.0.1",
		"--bind *":                            "set cluster-secret",
		"--bind 127.0.0.1 192.0.2.1":          "set cluster-secret",
		"--cluster-announce-ip 192.0.2.1":     "set cluster-secret",
		"--bind * -::*" + secret:              "0.0.0.0",
		"--bind 127.0.0.1 192.0.2.1" + secret: "192.0.2.1",
		"--bind 192.0.2.1 192.0.2.2 --cluster-announce-ip 192.0.2.2" + secret: "192.0.2.2",
		"--bind 192.0.2.1 --cluster-announce-hostname a.example" + secret:     "192.0.2.1",
	} {
		cfg, _, err := config.Load(strings.Fields("--cluster-enabled yes "+args), nil)
		must(t, err)
		if got, err := listenHost(cfg); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v, want %s", args, got, err, want)
		}
	}
}

func TestWhatAMemberAnnounces(t *testing.T) {
	for args, want := range map[string]string{
		"--port 7000": "192.0.2.1 7000 192.0.2.1:17000",
		"--cluster-announce-ip ::1 --cluster-announce-port 1 --cluster-announce-bus-port 2":                  "::1 1 [::1]:2",
		"--cluster-announce-ip ::1 --cluster-announce-hostname a --cluster-preferred-endpoint-type hostname": "a 6379 a:17000",
		"--tls-cluster yes --tls-port 7001": "192.0.2.1 7001 192.0.2.1:17000",
	} {
		cfg, _, err := config.Load(strings.Fields("--cluster-enabled yes "+args), nil)
		must(t, err)
		m, err := Self(cfg, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 17000})
		if got := m.Host + " " + strconv.Itoa(m.Port) + " " + m.Peer; got != want || err != nil {
			t.Errorf("%s: got %s, %v, want %s", args, got, err, want)
		}
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02ab"))
	f.Add([]byte("*1\r\n$4\r\nPING\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if body, err := readFrame(bytes.NewReader(data), maxLine); err == nil {
			var again bytes.Buffer
			if must(t, writeFrame(&again, body)); !bytes.HasPrefix(data, again.Bytes()) {
				t.Errorf("read %q", body)
			}
		}
	})
}
