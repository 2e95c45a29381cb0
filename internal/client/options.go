// Package client connects Riffle's command-line tools to a Riffle, Redis or
// Valkey server: the flags that name one, and the client's side of the protocol.
package client

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/tlsconfig"
)

const (
	defaultHost = "127.0.0.1"
	defaultPort = 6379
)

// Options say which server to reach, and as whom. They are redis-cli's flags,
// tagged for kong: a command embeds them with `embed:""`.
type Options struct {
	Host     string `group:"Connection" short:"h" placeholder:"HOST" help:"The server's name or address (default: 127.0.0.1)."`
	Port     uint16 `group:"Connection" short:"p" placeholder:"PORT" help:"Its port (default: 6379)."`
	Socket   string `group:"Connection" short:"s" placeholder:"PATH" help:"A Unix socket, in place of host and port."`
	URL      string `group:"Connection" short:"u" placeholder:"URL" help:"redis://[[USER:]PASSWORD@]HOST[:PORT][/DB], rediss://... for TLS, or unix://PATH. Other flags override its parts."`
	User     string `group:"Connection" placeholder:"NAME" help:"The user to sign in as."`
	Password string `group:"Connection" short:"a" name:"pass" placeholder:"PASSWORD" help:"The password. Other users can read command lines, so prefer to set RIFFLE_PASSWORD or REDISCLI_AUTH."`
	DB       *int   `group:"Connection" short:"n" name:"db" placeholder:"N" help:"The database's number."`

	TLS      bool   `group:"TLS" name:"tls" help:"Connect with TLS. The flags below imply it."`
	CACert   string `group:"TLS" name:"cacert" placeholder:"FILE" help:"The authorities to trust, in place of the system's."`
	Cert     string `group:"TLS" placeholder:"FILE" help:"A certificate to present."`
	Key      string `group:"TLS" placeholder:"FILE" help:"Its private key, if that is not in the same file."`
	SNI      string `group:"TLS" name:"sni" placeholder:"NAME" help:"The name to ask for and to verify, in place of the host."`
	Insecure bool   `group:"TLS" help:"Do not verify the server's certificate."`
}

// Validate completes the options from the URL, the environment and the
// defaults. Kong calls it, and reports what it returns as a mistake in usage.
func (o *Options) Validate() error {
	if err := o.applyURL(); err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	switch {
	case o.DB != nil && *o.DB < 0:
		return errors.New("--db cannot be negative")
	case o.Key != "" && o.Cert == "":
		return errors.New("--key needs --cert")
	}
	o.Password = cmp.Or(o.Password, os.Getenv("RIFFLE_PASSWORD"), os.Getenv("REDISCLI_AUTH"))
	o.TLS = o.TLS || o.Insecure || cmp.Or(o.CACert, o.Cert, o.SNI) != ""
	return nil
}

// applyURL never repeats the URL in an error, since it may hold a password.
func (o *Options) applyURL() error {
	if o.URL == "" {
		return nil
	}
	u, err := url.Parse(o.URL)
	if err != nil {
		return errors.New("not a URL; characters such as / # ? % in a password must be percent-encoded")
	}
	user := u.User.Username()
	password, both := u.User.Password()
	if !both {
		user, password = "", user
	}
	o.User, o.Password = cmp.Or(o.User, user), cmp.Or(o.Password, password)
	switch u.Scheme {
	case "unix":
		o.Socket = cmp.Or(o.Socket, u.Host+u.Path)
		return nil
	case "rediss", "valkeys":
		o.TLS = true
	case "redis", "valkey":
	default:
		return errors.New("must start with redis://, rediss:// or unix://")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16)
	if err != nil {
		return errors.New("the port is out of range")
	}
	o.Host, o.Port = cmp.Or(o.Host, u.Hostname()), cmp.Or(o.Port, uint16(port))
	if path := strings.Trim(u.Path, "/"); path != "" && o.DB == nil {
		db, err := strconv.Atoi(path)
		if err != nil {
			return errors.New("the path must be a database's number")
		}
		o.DB = &db
	}
	return nil
}

// Addr returns the server's host:port, or the path of its socket.
func (o Options) Addr() string {
	return cmp.Or(o.Socket, net.JoinHostPort(o.host(), strconv.Itoa(int(cmp.Or(o.Port, defaultPort)))))
}

func (o Options) host() string { return cmp.Or(o.Host, defaultHost) }

// At returns the same options for another node, whose address is written as a
// cluster writes them: IPv6 may lack brackets, and no host means the same host.
func (o Options) At(addr string) (Options, error) {
	colon := strings.LastIndexByte(addr, ':')
	port, err := strconv.ParseUint(addr[colon+1:], 10, 16)
	if colon < 0 || err != nil || port == 0 {
		return o, fmt.Errorf("%q is not HOST:PORT", addr)
	}
	o.Host, o.Port, o.Socket = cmp.Or(strings.Trim(addr[:colon], "[]"), o.Host), uint16(port), ""
	return o, nil
}

// TLSConfig reads the files that the options name. It returns nil without TLS.
func (o Options) TLSConfig() (*tls.Config, error) {
	if !o.TLS {
		return nil, nil
	}
	c := &tls.Config{ServerName: cmp.Or(o.SNI, o.host()), InsecureSkipVerify: o.Insecure, DynamicRecordSizingDisabled: true}
	if o.CACert != "" {
		c.RootCAs = x509.NewCertPool()
		if err := tlsconfig.AddAuthorities(c.RootCAs, o.CACert); err != nil {
			return nil, fmt.Errorf("--cacert: %w", err)
		}
	}
	if o.Cert != "" {
		pair, err := loadKeyPair(o.Cert, cmp.Or(o.Key, o.Cert))
		if err != nil {
			return nil, fmt.Errorf("--cert and --key: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

func loadKeyPair(certFile, keyFile string) (pair tls.Certificate, err error) {
	chain, badChain := tlsconfig.ReadPEM(certFile)
	key, badKey := tlsconfig.ReadPEM(keyFile)
	if err := cmp.Or(badChain, badKey); err != nil {
		return pair, err
	}
	if pair, err = tls.X509KeyPair(chain, key); err != nil && bytes.Contains(key, []byte("ENCRYPTED")) {
		err = fmt.Errorf("%s is encrypted: openssl pkey writes it in the clear", keyFile)
	}
	return pair, err
}
