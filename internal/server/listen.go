package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/riffledb/riffle/internal/config"
)

// Listen opens the sockets that cfg asks for.
func Listen(cfg *config.Config) (listeners []net.Listener, err error) {
	defer func() {
		if err != nil {
			closeAll(listeners)
			listeners = nil
		}
	}()
	if listeners, err = listenPorts(cfg.Bind, cfg.Port, cfg.TLS.Port); err != nil {
		return listeners, err
	}
	if cfg.UnixSocket != "" {
		l, err := listenUnix(cfg.UnixSocket, cfg.UnixSocketPerm)
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, l)
	}
	if len(listeners) == 0 {
		return nil, errors.New("configured not to listen anywhere: set bind and port or tls-port, or unixsocket")
	}
	return listeners, nil
}

// listenPorts returns what it has opened even if it fails, as listenEach does.
func listenPorts(binds []string, port, tlsPort int) ([]net.Listener, error) {
	listeners, err := listenEach(binds, port)
	if err != nil {
		return listeners, err
	}
	secure, err := listenEach(binds, tlsPort)
	for _, l := range secure {
		listeners = append(listeners, secureListener{l})
	}
	return listeners, err
}

func listenEach(binds []string, port int) (listeners []net.Listener, err error) {
	if port == 0 {
		return nil, nil
	}
	for _, bind := range binds {
		host, optional := strings.CutPrefix(bind, "-")
		l, err := listenTCP(host, port)
		if err == nil {
			listeners = append(listeners, l)
		} else if !optional || errors.Is(err, syscall.EADDRINUSE) {
			return listeners, err
		}
	}
	return listeners, nil
}

func listenTCP(host string, port int) (net.Listener, error) {
	// Each family is bound by itself, so that "*" does not also open IPv6.
	network := "tcp4"
	if strings.Contains(host, ":") {
		network = "tcp6"
	}
	if host == "*" || host == "::*" {
		host = ""
	}
	return net.Listen(network, net.JoinHostPort(host, strconv.Itoa(port)))
}

func listenUnix(path string, perm fs.FileMode) (net.Listener, error) {
	if err := removeStaleSocket(path); err != nil {
		return nil, err
	}
	l, err := net.Listen("unix", path)
	if err != nil || perm == 0 {
		return l, err
	}
	if err := os.Chmod(path, perm); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// removeStaleSocket removes what a server that crashed left at path, but
// neither a live socket nor any other kind of file.
func removeStaleSocket(path string) error {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil
	}
	if live, err := net.Dial("unix", path); err == nil {
		live.Close()
		return fmt.Errorf("unixsocket %s: another server is listening there", path)
	}
	return os.Remove(path)
}

func closeAll(listeners []net.Listener) {
	for _, l := range listeners {
		l.Close()
	}
}
