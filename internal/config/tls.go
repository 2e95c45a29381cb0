package config

// TLS is the settings of the TLS port.
type TLS struct {
	Port                           int // 0 turns TLS off.
	CertFile, KeyFile, KeyFilePass string
	CACertFile, CACertDir          string
	AuthClients                    string // "yes", "optional" or "no".
	AuthClientsUser                string // "CN", "URI" or "off".
	Protocols                      []string
	// Ciphers are for TLS 1.2 and Ciphersuites for 1.3, in OpenSSL's notation.
	Ciphers, Ciphersuites string
	SessionCaching        bool
	// Replication secures the link to a primary. The client files, if set, are its own certificate.
	Replication                                      bool
	ClientCertFile, ClientKeyFile, ClientKeyFilePass string
}

var tlsSettings = []*setting{
	declare("tls-port", port, "0").in(func(c *Config) any { return &c.TLS.Port }),
	declare("tls-cert-file", text, "").in(func(c *Config) any { return &c.TLS.CertFile }),
	declare("tls-key-file", text, "").in(func(c *Config) any { return &c.TLS.KeyFile }),
	declare("tls-key-file-pass", text, "", secret).in(func(c *Config) any { return &c.TLS.KeyFilePass }),
	declare("tls-ca-cert-file", text, "").in(func(c *Config) any { return &c.TLS.CACertFile }),
	declare("tls-ca-cert-dir", text, "").in(func(c *Config) any { return &c.TLS.CACertDir }),
	declare("tls-auth-clients", oneOf("no yes optional"), "yes").in(func(c *Config) any { return &c.TLS.AuthClients }),
	declare("tls-auth-clients-user", oneOf("CN off").or("URI", "URI"), "off").
		in(func(c *Config) any { return &c.TLS.AuthClientsUser }),
	declare("tls-protocols", text, "").in(func(c *Config) any { return &c.TLS.Protocols }),
	declare("tls-ciphers", text, "").in(func(c *Config) any { return &c.TLS.Ciphers }),
	declare("tls-ciphersuites", text, "").in(func(c *Config) any { return &c.TLS.Ciphersuites }),
	declare("tls-session-caching", yesNo, "yes").in(func(c *Config) any { return &c.TLS.SessionCaching }),
	declare("tls-replication", yesNo, "no").in(func(c *Config) any { return &c.TLS.Replication }),
	declare("tls-client-cert-file", text, "").in(func(c *Config) any { return &c.TLS.ClientCertFile }),
	declare("tls-client-key-file", text, "").in(func(c *Config) any { return &c.TLS.ClientKeyFile }),
	declare("tls-client-key-file-pass", text, "", secret).in(func(c *Config) any { return &c.TLS.ClientKeyFilePass }),

	declare("max-new-tls-connections-per-cycle", integer(1, 1000), "1"),
	declare("tls-auto-reload-interval", natural32, "0", hidden).ignoredAs("CONFIG SET tls-cert-file reloads the files"),
	declare("tls-dh-params-file", text, "").ignoredAs("key exchange always uses elliptic curves"),
	declare("tls-prefer-server-ciphers", yesNo, "no"),
	declare("tls-session-cache-size", natural32, "20480"),
	declare("tls-session-cache-timeout", natural32, "300"),
}
