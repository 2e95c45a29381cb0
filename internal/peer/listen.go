package peer

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/topology"
)

// Listen opens the peer port. One address is enough, since members dial only the announced one.
func Listen(cfg *config.Config) (net.Listener, error) {
	port, err := cfg.PeerPort()
	if err != nil {
		return nil, err
	}
	host, err := listenHost(cfg)
	if err != nil {
		return nil, err
	}
	network := "tcp4"
	if strings.Contains(host, ":") {
		network = "tcp6"
	}
	l, err := net.Listen(network, net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("cluster-port: %w", err)
	}
	return l, nil
}

var wildcards = map[string]string{"*": "0.0.0.0", "::*": "::"}

func listenHost(cfg *config.Config) (string, error) {
	var binds []string
	for _, bind := range cfg.Bind {
		bind = strings.TrimPrefix(bind, "-")
		binds = append(binds, cmp.Or(wildcards[bind], bind))
	}
	if len(binds) == 0 {
		return "", errors.New("cluster-enabled needs an address in bind")
	}
	outward := binds[max(0, slices.IndexFunc(binds, func(host string) bool { return !isLoopback(host) }))]
	announced, _, _ := cfg.Announced(outward, 0)
	switch {
	case isLoopback(announced) && (!cfg.AuthenticatesPeers() || cfg.ClusterAnnounceBusPort == 0):
		return announced, nil
	case !cfg.AuthenticatesPeers():
		return "", fmt.Errorf("other members would reach this one at %s, which is not loopback: "+
			"set cluster-secret, or tls-cluster, on every member", announced)
	case slices.Contains(binds, announced):
		return announced, nil
	}
	return outward, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// Self returns where others reach the member whose peer port is at listening, without its ID.
func Self(cfg *config.Config, listening net.Addr) (topology.Member, error) {
	listenHost, listenPort, err := net.SplitHostPort(listening.String())
	if err != nil {
		return topology.Member{}, err
	}
	number, err := strconv.Atoi(listenPort)
	if err != nil {
		return topology.Member{}, err
	}
	host, port, peerPort := cfg.Announced(listenHost, number)
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsUnspecified() {
		if host, err = machineAddress(ip.Is4()); err != nil {
			return topology.Member{}, err
		}
	}
	return topology.Member{Host: host, Port: port, Peer: net.JoinHostPort(host, strconv.Itoa(peerPort))}, nil
}

// machineAddress returns the first address of a family by which others can
// reach this machine, or failing that its loopback address.
func machineAddress(v4 bool) (string, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return "", fmt.Errorf("set cluster-announce-ip: %w", err)
	}
	for _, suits := range []func(net.IP) bool{net.IP.IsGlobalUnicast, net.IP.IsLoopback} {
		for _, address := range addresses {
			if a, ok := address.(*net.IPNet); ok && suits(a.IP) && (a.IP.To4() != nil) == v4 {
				return a.IP.String(), nil
			}
		}
	}
	return "", errors.New("set cluster-announce-ip: this machine has no address of the family that bind asks for")
}
