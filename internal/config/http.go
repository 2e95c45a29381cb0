package config

import (
	"cmp"
	"errors"
	"net"
	"strings"
)

// HTTP is the settings of the web console and the metrics.
type HTTP struct {
	Address string   // [SCHEME://]HOST:PORT, or "" for none.
	Hosts   []string // Further names by which it may be reached.
}

var httpSettings = []*setting{
	declare("http", httpAddress, "", immutable).in(func(c *Config) any { return &c.HTTP.Address }),
	declare("http-hosts", text.and(matches(`^[[:alnum:]_. -]*$`), "argument(s) must be host names, without a scheme or port"), "", list).
		in(func(c *Config) any { return &c.HTTP.Hosts }),
}

// httpAddress puts a bare port on the loopback interface.
func httpAddress(value string) (string, error) {
	if value == "" {
		return "", nil
	}
	scheme, address := cutScheme(strings.TrimSuffix(value, "/"))
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, number, err := net.SplitHostPort(address)
	if _, portErr := port(number); cmp.Or(err, portErr) != nil {
		return "", errors.New("argument must be PORT or HOST:PORT, after http:// or https:// if you wish")
	}
	return scheme + address, nil
}

func cutScheme(url string) (scheme, address string) {
	for _, scheme := range []string{"http://", "https://"} {
		if address, ok := strings.CutPrefix(url, scheme); ok {
			return scheme, address
		}
	}
	return "", url
}

// HTTPEndpoint says where to serve HTTP, if anywhere. Unless the setting has a
// scheme, a server with a certificate uses it: passwords cross this port too.
func (c *Config) HTTPEndpoint() (address string, secure bool) {
	scheme, address := cutScheme(c.HTTP.Address)
	return address, scheme == "https://" || scheme == "" && address != "" && c.TLS.CertFile != ""
}
