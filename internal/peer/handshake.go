package peer

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
)

// A connection opens like this:
//
//	listener: the protocol, and the names of its guards
//	both:     a TLS handshake for each guard, each inside the one before
//	dialler:  the service
//	listener: "", or why not
//
// The first frame only makes errors clear. Each side applies its own guards, whatever it hears.
const (
	protocol = "riffle-peer/1 "
	maxLine  = 256
)

var errNotAPeer = errors.New("that is not the peer port of a Riffle of this version")

func (m *Mesh) guardNames() string {
	var names []string
	for _, g := range m.guards {
		names = append(names, g.setting)
	}
	if names == nil {
		return "no authentication"
	}
	return strings.Join(names, " and ")
}

// admit is the listener's side of the handshake.
func (m *Mesh) admit(raw net.Conn) (conn net.Conn, service string, err error) {
	if err := writeFrame(raw, []byte(protocol+m.guardNames())); err != nil {
		return nil, "", err
	}
	if conn, err = m.secure(raw, tls.Server); err != nil {
		return nil, "", err
	}
	name, err := readFrame(conn, maxLine)
	if err != nil {
		return nil, "", err
	}
	if m.services[string(name)] == nil {
		_ = writeFrame(conn, []byte("no such service")) // The refusal stands whether or not it is heard.
		return nil, "", fmt.Errorf("no service is named %q", name)
	}
	return conn, string(name), writeFrame(conn, nil)
}

// request is the dialler's side of the handshake.
func (m *Mesh) request(raw net.Conn, service string) (net.Conn, error) {
	greeting, err := readFrame(raw, maxLine)
	theirs, isPeer := strings.CutPrefix(string(greeting), protocol)
	switch ours := m.guardNames(); {
	case errors.Is(err, errTooLarge), err == nil && !isPeer:
		return nil, errNotAPeer
	case err != nil:
		return nil, err
	case theirs != ours:
		return nil, fmt.Errorf("it uses %q, and this member %q", theirs, ours)
	}
	conn, err := m.secure(raw, tls.Client)
	if err != nil {
		return nil, err
	}
	if err := writeFrame(conn, []byte(service)); err != nil {
		return nil, err
	}
	refusal, err := readFrame(conn, maxLine)
	if err == nil && len(refusal) > 0 {
		err = fmt.Errorf("%s: %q", service, refusal)
	}
	return conn, err
}

func (m *Mesh) secure(raw net.Conn, side func(net.Conn, *tls.Config) *tls.Conn) (net.Conn, error) {
	conn := raw
	for _, g := range m.guards {
		inner := side(conn, g.config())
		if err := inner.Handshake(); err != nil {
			return nil, fmt.Errorf("%s: %w", g.setting, err)
		}
		conn = abrupt{inner, raw}
	}
	return conn, nil
}

// An abrupt connection closes without TLS's farewell, which would wait for a peer that has stalled.
type abrupt struct {
	net.Conn
	raw net.Conn
}

func (c abrupt) Close() error { return c.raw.Close() }

func isHangUp(err error) bool {
	hangUps := []error{io.EOF, io.ErrClosedPipe, net.ErrClosed, syscall.ECONNRESET, syscall.EPIPE}
	return slices.ContainsFunc(hangUps, func(target error) bool { return errors.Is(err, target) })
}

const frameHeaderLen = 4

var errTooLarge = errors.New("the message is too large")

func writeFrame(w io.Writer, body []byte) error {
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, frameHeaderLen+len(body)), uint32(len(body)))
	_, err := w.Write(append(frame, body...))
	return err
}

func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var header [frameHeaderLen]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > limit {
		return nil, errTooLarge
	}
	body := make([]byte, size)
	_, err := io.ReadFull(r, body)
	return body, err
}
