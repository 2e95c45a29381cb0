// Package simnet is a network in memory, for tests that run in a
// [testing/synctest] bubble.
//
// Its connections behave as TCP's do. Bytes arrive in order, after a delay; a
// writer waits when too many are unread; and a partition loses nothing, but
// holds everything until it heals. Delays are drawn from the seed.
package simnet

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

// A Network joins hosts, which are named by IP address. It is safe for concurrent use.
type Network struct {
	mu        sync.Mutex // Guards the listeners and connections too.
	random    *rand.Rand
	shortest  time.Duration
	longest   time.Duration
	blocked   map[route]bool
	listeners map[netip.AddrPort]*listener
	conns     map[*conn]bool
	lastPort  uint16
	healed    event
}

type route struct{ from, to netip.Addr }

// New returns a network without delays or partitions.
func New(seed uint64) *Network {
	return &Network{
		random:    rand.New(rand.NewPCG(seed, 0)),
		blocked:   map[route]bool{},
		listeners: map[netip.AddrPort]*listener{},
		conns:     map[*conn]bool{},
	}
}

// SetDelay makes each write from now on take between shortest and longest to arrive.
func (n *Network) SetDelay(shortest, longest time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.shortest, n.longest = shortest, longest
}

func (n *Network) delay() time.Duration {
	return n.shortest + time.Duration(n.random.Int64N(int64(n.longest-n.shortest)+1))
}

// Block holds all that one host sends to another. The other way stays open.
func (n *Network) Block(from, to string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.blocked[route{netip.MustParseAddr(from), netip.MustParseAddr(to)}] = true
}

// Partition blocks both ways between each of some hosts and each of others.
func (n *Network) Partition(some, others []string) {
	for _, a := range some {
		for _, b := range others {
			n.Block(a, b)
			n.Block(b, a)
		}
	}
}

// Heal ends every partition.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.blocked)
	n.healed.fire()
}

// Reset breaks the connections between two hosts, and loses what was on its way.
func (n *Network) Reset(a, b string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	between := route{netip.MustParseAddr(a), netip.MustParseAddr(b)}
	for c := range n.conns {
		if c.out.route == between || c.in.route == between {
			c.in.reset()
			c.out.reset()
		}
	}
}

// A Host is one run of a machine on the network.
type Host struct {
	network *Network
	ip      netip.Addr
	dead    bool
}

// Host returns a machine with the given IP address. After a Kill, call it again for the next run.
func (n *Network) Host(ip string) *Host { return &Host{network: n, ip: netip.MustParseAddr(ip)} }

// Kill cuts the host off for good, and loses what it had on its way. The other
// ends are told at once, as when a process dies; or if silent only when they
// next write, as when a machine restarts.
func (h *Host) Kill(silent bool) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	h.dead = true
	for address, l := range n.listeners {
		if l.host == h {
			delete(n.listeners, address)
		}
	}
	for c := range n.conns {
		if c.host != h {
			continue
		}
		c.in.reset()
		c.out.chunks = nil
		if !silent {
			c.out.reset()
		}
	}
}

// Dial connects to address, which takes a round trip.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	failed := func(err error) error {
		return &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(to), Err: err}
	}
	for due := time.Now().Add(n.delay() + n.delay()); ctx.Err() == nil; {
		if n.blocked[route{h.ip, to.Addr()}] || n.blocked[route{to.Addr(), h.ip}] {
			n.wait(ctx.Done(), time.Time{}, &n.healed)
		} else if time.Now().Before(due) {
			n.wait(ctx.Done(), due, &n.healed)
		} else if l := n.listeners[to]; l != nil && !h.dead {
			return h.connect(l), nil
		} else {
			return nil, failed(syscall.ECONNREFUSED)
		}
	}
	return nil, failed(ctx.Err())
}

func (h *Host) connect(l *listener) *conn {
	n := h.network
	n.lastPort++
	from := netip.AddrPortFrom(h.ip, 1<<15|n.lastPort)
	up, down := &pipe{route: route{h.ip, l.host.ip}}, &pipe{route: route{l.host.ip, h.ip}}
	near := &conn{host: h, local: from, remote: l.address, in: down, out: up}
	far := &conn{host: l.host, local: l.address, remote: from, in: up, out: down}
	n.conns[near], n.conns[far] = true, true
	l.waiting = append(l.waiting, far)
	l.changed.fire()
	return near
}

// Listen listens on a port of the host.
func (h *Host) Listen(port int) (net.Listener, error) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	l := &listener{host: h, address: netip.AddrPortFrom(h.ip, uint16(port))}
	if n.listeners[l.address] != nil || h.dead {
		return nil, &net.OpError{Op: "listen", Net: "tcp", Addr: l.Addr(), Err: syscall.EADDRINUSE}
	}
	n.listeners[l.address] = l
	return l, nil
}

type listener struct {
	host    *Host
	address netip.AddrPort
	waiting []*conn
	closed  bool
	changed event
}

func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.address) }

func (l *listener) Accept() (net.Conn, error) {
	n := l.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for !l.closed {
		if len(l.waiting) > 0 {
			c := l.waiting[0]
			l.waiting = l.waiting[1:]
			return c, nil
		}
		n.wait(nil, time.Time{}, &l.changed)
	}
	return nil, &net.OpError{Op: "accept", Net: "tcp", Addr: l.Addr(), Err: net.ErrClosed}
}

func (l *listener) Close() error {
	n := l.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners[l.address] == l {
		delete(n.listeners, l.address)
	}
	for _, c := range l.waiting {
		c.close()
	}
	l.closed, l.waiting = true, nil
	l.changed.fire()
	return nil
}

// An event wakes all who wait for it. The network's mutex guards it.
type event struct{ waiters chan struct{} }

func (e *event) fire() {
	if e.waiters != nil {
		close(e.waiters)
		e.waiters = nil
	}
}

func (e *event) next() <-chan struct{} {
	if e.waiters == nil {
		e.waiters = make(chan struct{})
	}
	return e.waiters
}

// wait releases the mutex until e fires, other is ready, or the time, if any, has come.
func (n *Network) wait(other <-chan struct{}, until time.Time, e *event) {
	fired := e.next()
	n.mu.Unlock()
	defer n.mu.Lock()
	var due <-chan time.Time
	if !until.IsZero() {
		timer := time.NewTimer(time.Until(until))
		defer timer.Stop()
		due = timer.C
	}
	select {
	case <-fired:
	case <-other:
	case <-due:
	}
}
