//go:build unix

package main

import (
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

func TestConsoleFollowsTheTLSSettings(t *testing.T) {
	c := newCertificates(t)
	get := func(url string, config *tls.Config) (body string, served *tls.ConnectionState) {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
		response, err := client.Get(url + "/api/session")
		if err != nil {
			return "", nil
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return string(text), response.TLS
	}
	port, err := redistest.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	_, addr := c.serve(append(strings.Fields("--tls-auth-clients-user CN --user client on +@all --http"), port)...)
	secure := "https://127.0.0.1:" + port
	if body, _ := get(secure, c.config("client")); !strings.Contains(body, `"user":"client"`) {
		t.Errorf("with a certificate: %q", body)
	}
	for _, try := range []struct{ url, certificate string }{{secure, ""}, {secure, "stranger"}, {"http://127.0.0.1:" + port, ""}} {
		if body, _ := get(try.url, c.config(try.certificate)); strings.Contains(body, "user") {
			t.Errorf("%+v was admitted: %q", try, body)
		}
	}
	err = c.client(addr, c.config("client")).Do(t.Context(), "CONFIG", "SET",
		"tls-cert-file", c.path("renewed.crt"), "tls-key-file", c.path("renewed.key")).Err()
	if _, served := get(secure, c.config("client")); err != nil || served == nil || served.PeerCertificates[0].Subject.CommonName != "renewed" {
		t.Errorf("the certificate was not renewed: %v", err)
	}
}
