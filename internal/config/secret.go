package config

// IsSecret reports whether the value of the named setting must not be shown to
// other clients, or logged.
func IsSecret(name string) bool {
	s := lookup(name)
	return s != nil && s.is(secret)
}

// An Audience is the clients that may do something: "yes" is all, "local" those
// on the loopback interface or a Unix socket, and "no" none.
type Audience string

// Includes reports whether a client, local or not, is among them.
func (a Audience) Includes(local bool) bool { return a == "yes" || a == "local" && local }
