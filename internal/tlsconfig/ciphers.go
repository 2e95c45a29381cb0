package tlsconfig

import (
	"crypto/tls"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/config"
)

const (
	anySuite = " ALL DEFAULT HIGH TLSv1.2 ECDH ECDHE EECDH kECDHE kEECDH"
	rsa      = anySuite + " aRSA"
	ecdsa    = anySuite + " aECDSA ECDSA"
)

// suites are those on offer in TLS 1.2, with the words that OpenSSL selects each by.
var suites = map[uint16]string{
	tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256:         "ECDHE-RSA-AES128-GCM-SHA256 AES AES128 AESGCM" + rsa,
	tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384:         "ECDHE-RSA-AES256-GCM-SHA384 AES AES256 AESGCM" + rsa,
	tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256:   "ECDHE-RSA-CHACHA20-POLY1305 CHACHA20" + rsa,
	tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256:       "ECDHE-ECDSA-AES128-GCM-SHA256 AES AES128 AESGCM" + ecdsa,
	tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384:       "ECDHE-ECDSA-AES256-GCM-SHA384 AES AES256 AESGCM" + ecdsa,
	tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256: "ECDHE-ECDSA-CHACHA20-POLY1305 CHACHA20" + ecdsa,
}

// fixedSuites are those of TLS 1.3, which crypto/tls does not let anyone choose among.
var fixedSuites = []string{"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"}

func setCiphers(c *tls.Config, settings config.TLS) error {
	if c.CipherSuites = chooseSuites(settings.Ciphers); len(c.CipherSuites) == 0 && c.MinVersion == tls.VersionTLS12 {
		return errors.New("tls-ciphers allows none of Riffle's ciphers, which are ECDHE with AES-GCM or CHACHA20")
	}
	if settings.Ciphersuites != "" && c.MaxVersion == tls.VersionTLS13 && !containsAll(strings.Split(settings.Ciphersuites, ":"), fixedSuites) {
		return errors.New("tls-ciphersuites: Riffle cannot offer fewer than " + strings.Join(fixedSuites, ":"))
	}
	return nil
}

// chooseSuites applies an OpenSSL cipher list. Its order is not kept.
func chooseSuites(list string) []uint16 {
	if list == "" {
		list = "DEFAULT"
	}
	chosen, banned := map[uint16]bool{}, map[uint16]bool{}
	for _, item := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(":, ", r) }) {
		words := strings.Split(strings.TrimLeft(item, "!-"), "+")
		for id, selectors := range suites {
			if !containsAll(strings.Fields(selectors), words) {
				continue
			}
			if banned[id] = banned[id] || item[0] == '!'; banned[id] || item[0] == '-' {
				delete(chosen, id)
			} else {
				chosen[id] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(chosen))
}

func containsAll(have, want []string) bool {
	return !slices.ContainsFunc(want, func(word string) bool { return !slices.Contains(have, word) })
}
