//go:build unix

package main

import "testing"

func TestToolsConnectWithTLS(t *testing.T) {
	c := newCertificates(t)
	_, addr := c.serve()
	tool := func(name string, args ...string) *child {
		return spawn(t, c.dir, append([]string{name, "-u", "redis://" + addr}, args...)...)
	}
	trusted := func(name string, args ...string) *child {
		return tool(name, append([]string{"--cacert", "ca.crt", "--cert", "client.crt", "--key", "client.key"}, args...)...)
	}
	trusted("cli", "SET", "a", "1").expectExit(0, "OK")
	trusted("export", "data.rdb").expectExit(0, "Exported 1 key")
	trusted("import", "-n", "1", "data.rdb").expectExit(0, "Imported 1 key")
	writeFile(t, c.path("notepad.crt"), "\ufeff"+readFile(t, c.path("ca.crt")))
	trusted("cli", "--cacert", "notepad.crt", "PING").expectExit(0, "PONG")
	c.openssl("pkey", "-in", "client.key", "-out", "locked.key", "-aes256", "-passout", "pass:sesame")
	trusted("cli", "--key", "locked.key", "PING").expectExit(1, "locked.key is encrypted")
	trusted("cli", "--sni", "elsewhere", "PING").expectExit(1, "failed to verify certificate")
	tool("cli", "--cacert", "other.crt", "PING").expectExit(1, "unknown authority")
	tool("cli", "PING").expectExit(1, "give --tls")
	tool("import", "data.rdb").expectExit(1, "give --tls", "nothing was imported")
}
