package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"

	"github.com/riffledb/riffle/internal/config"
)

// Replica returns the configuration for a link to a primary. As in Redis, the
// primary's certificate must come from a trusted authority, but may name any
// host: Sentinel hands out addresses.
func Replica(settings config.TLS) (*tls.Config, error) {
	if settings.CACertFile == "" && settings.CACertDir == "" {
		return nil, errors.New("tls-replication needs tls-ca-cert-file or tls-ca-cert-dir")
	}
	authorities, err := loadAuthorities(settings)
	if err != nil {
		return nil, err
	}
	c := &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection does it.
		VerifyConnection:   func(state tls.ConnectionState) error { return VerifyServer(state.PeerCertificates, authorities) },
	}
	if c.Certificates, err = replicaCertificates(settings); err != nil {
		return nil, err
	}
	return c, restrict(c, settings)
}

func replicaCertificates(settings config.TLS) ([]tls.Certificate, error) {
	switch {
	case settings.ClientCertFile != "":
		return loadCertificate("tls-client", settings.ClientCertFile, settings.ClientKeyFile, settings.ClientKeyFilePass)
	case settings.CertFile != "":
		return loadCertificate("tls", settings.CertFile, settings.KeyFile, settings.KeyFilePass)
	}
	return nil, nil
}

// VerifyServer checks that one of the authorities has vouched for a server, of whatever name.
func VerifyServer(chain []*x509.Certificate, authorities *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, c := range chain[1:] {
		intermediates.AddCert(c)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: authorities, Intermediates: intermediates})
	return err
}
