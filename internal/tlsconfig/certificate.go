package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"github.com/youmark/pkcs8"
)

// loadCertificate reads a chain and its key, whose settings' names start with prefix.
func loadCertificate(prefix, certFile, keyFile, password string) ([]tls.Certificate, error) {
	if keyFile == "" {
		return nil, fmt.Errorf("%s-cert-file needs %[1]s-key-file", prefix)
	}
	chain, err := ReadPEM(certFile)
	if err != nil {
		return nil, fmt.Errorf("%s-cert-file: %w", prefix, err)
	}
	key, err := ReadPEM(keyFile)
	if err != nil {
		return nil, fmt.Errorf("%s-key-file: %w", prefix, err)
	}
	if key, err = decrypt(key, []byte(password)); err != nil {
		return nil, fmt.Errorf("%s-key-file-pass does not open %[1]s-key-file: %w", prefix, err)
	}
	c, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("%s-cert-file and %[1]s-key-file: %w", prefix, err)
	}
	return []tls.Certificate{c}, nil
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
