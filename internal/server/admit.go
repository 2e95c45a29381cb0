package server

import (
	"errors"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/riffledb/riffle/internal/command"
)

func (s *Server) accept(l net.Listener) {
	_, secure := l.(secureListener)
	for {
		nc, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			err = s.admit(nc, secure)
		}
		if err != nil && !isClientsFault(err) {
			// Most likely out of descriptors. Clients wait in the backlog meanwhile.
			s.log.Warn("cannot accept a client", "cause", err)
			time.Sleep(tickInterval)
		}
	}
}

// isClientsFault reports whether err is that of one new connection, which Linux
// gives as accept's own. The next in line may be sound.
func isClientsFault(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{
		syscall.ENETDOWN, syscall.ENETUNREACH, syscall.EHOSTDOWN, syscall.EHOSTUNREACH, syscall.EPROTO, syscall.ENOPROTOOPT,
	}, errno)
}

func (s *Server) admit(nc net.Conn, secure bool) error {
	peer := peerOf(nc)
	if tcp, ok := nc.(*net.TCPConn); ok {
		idle := s.engine.Config().TCPKeepalive
		// A connection that refuses has already broken, as its first read will show.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: idle > 0, Idle: idle, Interval: max(idle/3, time.Second), Count: 3})
	}
	peer.Hangup = func() { nc.Close() }
	if secure {
		s.accepting.Go(func() { s.greetSecurely(nc, peer) })
		return nil
	}
	return s.serve(nc, peer)
}

// serve gives nc a session and a driver.
func (s *Server) serve(nc net.Conn, peer command.Peer) error {
	if s.loops.running() {
		return s.loops.adopt(nc, peer)
	}
	s.serveStream(nc, peer)
	return nil
}

func (s *Server) serveStream(nc net.Conn, peer command.Peer) {
	if session := openSession(s.engine, nc, peer); session != nil {
		d := &streamDriver{conn: conn{session: session}, stream: nc, workers: &s.workers, gate: &s.gate}
		s.running.Go(d.run)
	}
}

// openSession returns a session for nc, or tells the client why not and closes it.
func openSession(engine *command.Engine, nc net.Conn, peer command.Peer) *command.Session {
	session, err := engine.NewSession(peer)
	if err != nil {
		// A new socket has room for a line, and there is nobody to tell if not.
		_, _ = nc.Write([]byte("-" + err.Error() + "\r\n"))
		nc.Close()
	}
	return session
}

func peerOf(nc net.Conn) command.Peer {
	local := nc.LocalAddr().String()
	if remote, ok := nc.RemoteAddr().(*net.TCPAddr); ok {
		return command.Peer{Addr: remote.String(), LocalAddr: local, FD: -1, Local: remote.IP.IsLoopback()}
	}
	return command.Peer{Addr: local + ":0", LocalAddr: local + ":0", FD: -1, Local: true, Unix: true}
}
