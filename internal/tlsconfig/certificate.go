package tlsconfig

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/youmark/pkcs8"

	"github.com/riffledb/riffle/internal/config"
)

func loadCertificate(settings config.TLS) (c tls.Certificate, err error) {
	if settings.CertFile == "" || settings.KeyFile == "" {
		return c, errors.New("tls-port needs tls-cert-file and tls-key-file")
	}
	chain, err := readPEM(settings.CertFile)
	if err != nil {
		return c, fmt.Errorf("tls-cert-file: %w", err)
	}
	key, err := readPEM(settings.KeyFile)
	if err != nil {
		return c, fmt.Errorf("tls-key-file: %w", err)
	}
	if key, err = decrypt(key, []byte(settings.KeyFilePass)); err != nil {
		return c, fmt.Errorf("tls-key-file-pass does not open tls-key-file: %w", err)
	}
	if c, err = tls.X509KeyPair(chain, key); err != nil {
		return c, fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
	}
	return c, nil
}

func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// decrypt returns the encrypted key in text, in the clear; or text, if it has none.
func decrypt(text, password []byte) ([]byte, error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "ENCRYPTED PRIVATE KEY" {
			key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, password)
			if err != nil {
				return nil, err
			}
			der, err := x509.MarshalPKCS8PrivateKey(key)
			return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
		}
		if block.Headers["DEK-Info"] != "" {
			der, err := x509.DecryptPEMBlock(block, password) //nolint:staticcheck // OpenSSL 1 writes keys so.
			return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: der}), err
		}
	}
	return text, nil
}
