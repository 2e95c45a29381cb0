//go:build linux

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/riffledb/riffle/internal/redistest"
)

// secure makes the server's pools speak TLS, and returns the settings for that.
func (s *server) secure() (settings []string, err error) {
	port, err := redistest.FreePort()
	if err != nil {
		return nil, err
	}
	certificate, keyPair, err := selfSigned()
	if err != nil {
		return nil, err
	}
	s.tlsPort, _ = strconv.Atoi(port)
	s.tls = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: certificate.DNSNames[0]}
	s.tls.RootCAs.AddCert(certificate)
	path := filepath.Join(s.dir, "server.pem")
	settings = []string{"--tls-port", port, "--tls-cert-file", path, "--tls-key-file", path, "--tls-auth-clients", "no"}
	return settings, os.WriteFile(path, keyPair, 0o600)
}

// selfSigned returns a new certificate, and that and its key as PEM.
func selfSigned() (certificate *x509.Certificate, keyPair []byte, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(24 * time.Hour)}
	der, err1 := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err2 := x509.MarshalPKCS8PrivateKey(private)
	certificate, err = x509.ParseCertificate(der)
	return certificate, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	), errors.Join(err1, err2, err)
}

// A tunnel is TLS over a descriptor that a pool drives. What crypto/tls writes
// is kept for the pool to send, and its reads end in EAGAIN, which it can resume from.
type tunnel struct {
	net.Conn // Nil: crypto/tls is asked only to read and write.
	fd       int
	tls      *tls.Conn
	sealed   []byte
	// shaking means that the descriptor still blocks, and that no pool drives it yet.
	shaking bool
}

func openTunnel(fd int, config *tls.Config) (*tunnel, error) {
	t := &tunnel{fd: fd, shaking: true}
	t.tls = tls.Client(t, config)
	timeout := unix.NsecToTimeval(patience.Nanoseconds())
	err := errors.Join(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout), t.tls.Handshake())
	t.shaking = false
	return t, err
}

// seal returns the ciphertext of data, which is valid until the next call.
func (t *tunnel) seal(data []byte) ([]byte, error) {
	t.sealed = t.sealed[:0]
	_, err := t.tls.Write(data)
	return t.sealed, err
}

func (t *tunnel) Write(b []byte) (int, error) {
	if t.shaking {
		return unix.Write(t.fd, b)
	}
	t.sealed = append(t.sealed, b...)
	return len(b), nil
}

func (t *tunnel) Read(b []byte) (n int, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, err = unix.Read(t.fd, b)
	}
	if n == 0 {
		err = errHungUp
	}
	return max(n, 0), err
}
