package server

import (
	"cmp"
	"crypto/tls"
	"net"
	"runtime"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/command"
)

// loops shares connections among the event loops.
type loops struct {
	engine *command.Engine
	all    []*loop
}

func (ls *loops) start(count int, engine *command.Engine, g *gate, running *sync.WaitGroup) error {
	ls.engine = engine
	for range count {
		p, err := newPoller()
		if err != nil {
			return err
		}
		l := &loop{engine: engine, gate: g, poller: p, running: running, mayLinger: runtime.GOMAXPROCS(0) > count}
		if l.courier.ring, err = newRing(); err != nil {
			engine.Log().Debug("io_uring is not available", "cause", err)
		}
		ls.all = append(ls.all, l)
		running.Go(l.run)
	}
	return nil
}

func (ls *loops) running() bool { return len(ls.all) > 0 }

// adopt moves nc from the Go runtime's poller to the loop with the fewest clients.
func (ls *loops) adopt(nc net.Conn, peer command.Peer) error {
	raw := nc
	secure, _ := nc.(*tls.Conn)
	if secure != nil {
		raw = secure.NetConn().(*transport).Conn
	}
	defer raw.Close()
	sock, err := socketOf(raw)
	if err != nil {
		return err
	}
	peer.FD, peer.Hangup = sock.fd, sock.hangup
	session := openSession(ls.engine, nc, peer)
	if session == nil {
		sock.close()
		return nil
	}
	l := slices.MinFunc(ls.all, func(a, b *loop) int { return cmp.Compare(a.clients.Load(), b.clients.Load()) })
	l.clients.Add(1)
	c := &loopConn{conn: conn{session: session}, socket: sock, queued: true}
	if secure != nil {
		// The handshake may have read requests too.
		c.secure, c.readable = &secureSocket{socket: sock, tls: secure}, true
		secure.NetConn().(*transport).through = c.secure
	} else {
		c.out.Lender = ls.engine.Keyspace().Heap()
	}
	session.OnMail(func() { l.announce(c) })
	l.post(c)
	return nil
}

// stop makes each loop end once its connections have closed.
func (ls *loops) stop() {
	for _, l := range ls.all {
		l.stop()
	}
}
