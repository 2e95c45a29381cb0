package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestHTTPEndpoint(t *testing.T) {
	for args, want := range map[string]string{
		"--tls-cert-file a":                    " false",
		"--http 8080":                          "127.0.0.1:8080 false",
		"--http :8080 --tls-cert-file a":       ":8080 true",
		"--http http://:80/ --tls-cert-file a": ":80 false",
		"--http https://[::1]:443":             "[::1]:443 true",
		"--http localhost":                     "PORT or HOST:PORT",
		"--http ftp://host:21":                 "PORT or HOST:PORT",
		"--http 65536":                         "PORT or HOST:PORT",
		"--http-hosts https://cache.example":   "without a scheme",
	} {
		cfg, _, err := Load(strings.Fields(args), nil)
		if err != nil && strings.Contains(err.Error(), want) {
			continue
		} else if err != nil {
			t.Fatalf("%s: %v", args, err)
		}
		if address, secure := cfg.HTTPEndpoint(); fmt.Sprint(address, " ", secure) != want {
			t.Errorf("%s gave %q %t, want %s", args, address, secure, want)
		}
	}
}
