// Package tlsconfig turns Redis's tls-* settings into a configuration for crypto/tls.
//
// It never allows more than the settings do, and often less: TLS 1.2 is the
// oldest version, and there only with forward secrecy and an AEAD cipher.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/riffledb/riffle/internal/config"
)

// Server reads the files that the settings name. Its errors name a setting.
func Server(settings config.TLS) (*tls.Config, error) {
	c := &tls.Config{
		SessionTicketsDisabled: !settings.SessionCaching,
		// Small first records help a browser paint; here they would only be more writes.
		DynamicRecordSizingDisabled: true,
	}
	if settings.CertFile == "" || settings.KeyFile == "" {
		return nil, errors.New("tls-port needs tls-cert-file and tls-key-file")
	}
	var err error
	if c.Certificates, err = loadCertificate("tls", settings.CertFile, settings.KeyFile, settings.KeyFilePass); err != nil {
		return nil, err
	}
	if err := restrict(c, settings); err != nil {
		return nil, err
	}
	if settings.AuthClients != "no" {
		c.ClientAuth = tls.RequireAndVerifyClientCert
		if settings.AuthClients == "optional" {
			c.ClientAuth = tls.VerifyClientCertIfGiven
		}
		c.ClientCAs, err = loadAuthorities(settings)
	}
	return c, err
}

// Member is like Server, for the peer port of tls-cluster, where the other side always needs a certificate.
func Member(settings config.TLS) (*tls.Config, error) {
	if settings.CertFile == "" || settings.KeyFile == "" || settings.CACertFile == "" && settings.CACertDir == "" {
		return nil, errors.New("tls-cluster needs tls-cert-file, tls-key-file, and tls-ca-cert-file or tls-ca-cert-dir")
	}
	settings.AuthClients = "yes"
	return Server(settings)
}

// UserOf returns the user names that a client's verified certificate claims,
// by the field that tls-auth-clients-user chooses.
func UserOf(state tls.ConnectionState, settings config.TLS) (names []string) {
	if len(state.VerifiedChains) == 0 {
		return nil
	}
	switch leaf := state.VerifiedChains[0][0]; settings.AuthClientsUser {
	case "CN":
		names = append(names, leaf.Subject.CommonName)
	case "URI":
		for _, uri := range leaf.URIs {
			names = append(names, uri.String())
		}
	}
	return names
}

// restrict leaves c the versions and ciphers that the settings allow.
func restrict(c *tls.Config, settings config.TLS) error {
	if err := setVersions(c, settings.Protocols); err != nil {
		return fmt.Errorf("tls-protocols: %w", err)
	}
	return setCiphers(c, settings)
}

func setVersions(c *tls.Config, protocols []string) error {
	old, current := len(protocols) == 0, len(protocols) == 0
	for _, name := range protocols {
		switch strings.ToLower(name) {
		case "tlsv1", "tlsv1.1":
		case "tlsv1.2":
			old = true
		case "tlsv1.3":
			current = true
		default:
			return errors.New("expected TLSv1.2, TLSv1.3 or both")
		}
	}
	c.MinVersion, c.MaxVersion = tls.VersionTLS12, tls.VersionTLS13
	switch {
	case !old && !current:
		return errors.New("the oldest version that Riffle speaks is TLSv1.2")
	case !old:
		c.MinVersion = tls.VersionTLS13
	case !current:
		c.MaxVersion = tls.VersionTLS12
	}
	return nil
}

func loadAuthorities(settings config.TLS) (*x509.CertPool, error) {
	if settings.CACertFile == "" && settings.CACertDir == "" {
		return nil, errors.New("tls-auth-clients needs tls-ca-cert-file or tls-ca-cert-dir; set it to no if clients have no certificates")
	}
	pool := x509.NewCertPool()
	if path := settings.CACertFile; path != "" {
		if err := AddAuthorities(pool, path); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-file: %w", err)
		}
	}
	if dir := settings.CACertDir; dir != "" {
		if err := addHashedAuthorities(pool, dir); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-dir: %w", err)
		}
	}
	return pool, nil
}

// addHashedAuthorities trusts what OpenSSL would: only the files that `openssl
// rehash` has linked, and not whatever else lies in the directory.
func addHashedAuthorities(pool *x509.CertPool, dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	err = fmt.Errorf("%s holds no file named for its hash; run openssl rehash on it", dir)
	for _, file := range files {
		if hashed, _ := filepath.Match(strings.Repeat("[0-9a-f]", 8)+".[0-9]*", file.Name()); hashed {
			if err = AddAuthorities(pool, filepath.Join(dir, file.Name())); err != nil {
				break
			}
		}
	}
	return err
}
