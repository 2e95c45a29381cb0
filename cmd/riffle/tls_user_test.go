//go:build unix

package main

import "testing"

func TestTLSCertificateSignsTheClientIn(t *testing.T) {
	c := newCertificates(t)
	_, addr := c.serve("--tls-auth-clients", "optional", "--tls-auth-clients-user", "CN",
		"--user", "client", "on", "+@connection", "+acl|whoami")
	admin, ctx := c.client(addr, c.config("")), t.Context()
	expectUser := func(certificate, want string) {
		t.Helper()
		if got, err := c.client(addr, c.config(certificate)).Do(ctx, "ACL", "WHOAMI").Text(); got != want {
			t.Errorf("with certificate %q the user is %q, not %q: %v", certificate, got, want, err)
		}
	}
	expectUser("client", "client")
	expectUser("renewed", "default")
	if err := admin.ACLSetUser(ctx, "client", "off").Err(); err != nil {
		t.Fatal(err)
	}
	expectUser("client", "default")

	log, err := admin.ACLLog(ctx, 10).Result()
	if len(log) != 2 || log[0].Reason != "tls-cert" || log[0].Username != "client" || log[1].Username != "renewed" {
		t.Errorf("the log is %v, %v", log, err)
	}
}
