package peer

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/config"

	"github.com/riffledb/riffle/internal/tlsconfig"
)

// A guard is one way in which members prove themselves to each other.
type guard struct {
	setting string
	config  func() *tls.Config // For either side.
}

func guardsFor(opts Options) (guards []guard, err error) {
	if opts.TLS != nil {
		guards = append(guards, guard{"tls-cluster", func() *tls.Config { return signedByAuthority(opts.TLS()) }})
	}
	if opts.Secret != "" {
		shared, err := knowsSecret(opts.Secret)
		if err != nil {
			return nil, fmt.Errorf("cluster-secret: %w", err)
		}
		guards = append(guards, guard{"cluster-secret", func() *tls.Config { return shared }})
	}
	return guards, nil
}

// mutual returns a configuration in which each side proves that it holds the key
// of a certificate, and verify judges that certificate's chain.
func mutual(own []tls.Certificate, verify func(chain []*x509.Certificate) error) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                own,
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // VerifyConnection does it, and asks for no host name.
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return errors.New("the peer has no certificate")
			}
			return verify(state.PeerCertificates)
		},
	}
}

// signedByAuthority admits servers only, so that a certificate which is marked
// as a client's does not make its holder a member.
func signedByAuthority(base *tls.Config) *tls.Config {
	return mutual(base.Certificates, func(chain []*x509.Certificate) error {
		if base.ClientCAs == nil {
			return errors.New("neither tls-ca-cert-file nor tls-ca-cert-dir is set") // The system's would admit anyone.
		}
		return tlsconfig.VerifyServer(chain, base.ClientCAs)
	})
}

// Whoever connects learns the public key, and can test guesses against it, so each is made slow.
const (
	kdfSalt       = "riffle cluster-secret 1"
	kdfIterations = 600_000
)

func knowsSecret(secret string) (*tls.Config, error) {
	if len(secret) < config.MinSecretLen {
		return nil, fmt.Errorf("it is shorter than %d characters", config.MinSecretLen)
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(kdfSalt), kdfIterations, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	public := key.Public().(ed25519.PublicKey)
	var blank x509.Certificate // Only its key matters.
	der, err := x509.CreateCertificate(rand.Reader, &blank, &blank, public, key)
	if err != nil {
		return nil, err
	}
	return mutual([]tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, func(chain []*x509.Certificate) error {
		if !public.Equal(chain[0].PublicKey) {
			return errors.New("the peer has a different secret")
		}
		return nil
	}), nil
}
