package tlsconfig

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// blockStart also finds a block that follows another on its line, or a byte
// order mark, as one does in files that have been joined.
var blockStart = regexp.MustCompile(`(?m)(?:^|-----)\x{feff}?(-----BEGIN )`)

var errDamagedBlock = errors.New("the block that begins here is cut short or damaged")

// ReadPEM returns the blocks in a file, as PEM. It fails at a damaged one, which
// crypto/tls and crypto/x509 would pass over in silence.
func ReadPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var blocks []byte
	starts := blockStart.FindAllSubmatchIndex(text, -1)
	for i, at := range starts {
		start, end := at[2], len(text)
		if i+1 < len(starts) {
			end = starts[i+1][2]
		}
		block, err := decodeBlock(bytes.TrimSuffix(text[start:end], []byte("\ufeff")))
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(text[:start], []byte("\n")), err)
		}
		blocks = append(blocks, pem.EncodeToMemory(block)...)
	}
	return blocks, nil
}

func decodeBlock(text []byte) (*pem.Block, error) {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errDamagedBlock
	}
	if block.Type != "CERTIFICATE" && block.Type != "TRUSTED CERTIFICATE" {
		return block, nil
	}
	// Only the outline is checked: a system's bundle may hold a certificate that Go will not parse.
	uses, err := asn1.Unmarshal(block.Bytes, new(asn1.RawValue))
	switch {
	case err != nil, len(uses) > 0 && block.Type == "CERTIFICATE":
		return nil, errDamagedBlock
	case len(uses) > 0:
		return nil, errors.New("the certificate comes with OpenSSL's trust settings, which Riffle cannot honour: openssl x509 writes it without them")
	}
	return &pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes}, nil
}

// AddAuthorities adds the certificates in a file to pool.
func AddAuthorities(pool *x509.CertPool, path string) error {
	text, err := ReadPEM(path)
	if err == nil && !pool.AppendCertsFromPEM(text) {
		err = fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return err
}
