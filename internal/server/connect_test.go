package server_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func TestInProcessPipelineSentWholeBeforeReading(t *testing.T) {
	const count = 1000 // More than the pipe and the reply limit hold.
	value := strings.Repeat("v", 40_000)
	conn := redistest.Over(t, servertest.Start(t).Running().Connect())
	for i := range count {
		conn.Send("ECHO", fmt.Sprint(i, value))
	}
	for i := range count {
		equal(t, "reply", conn.Receive().Text, fmt.Sprint(i, value))
	}
}

func TestInProcessClientIsJudgedByTheAddressItStandsFor(t *testing.T) {
	s := servertest.Start(t).Running()
	remote := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 7), Port: 4711}
	refused := redistest.Over(t, s.ConnectFrom(remote))
	if reply := refused.Do("PING"); !strings.HasPrefix(reply.Text, "DENIED") {
		t.Errorf("a remote client in protected mode got %v", reply)
	}
	equal(t, "CONFIG SET", redistest.Over(t, s.Connect()).Do("CONFIG", "SET", "protected-mode", "no").Text, "OK")
	if info := redistest.Over(t, s.ConnectFrom(remote)).Do("CLIENT", "INFO").Text; !strings.Contains(info, " addr=192.0.2.7:4711 ") {
		t.Errorf("CLIENT INFO is %q", info)
	}
}

func TestInProcessClientsEndWithTheServer(t *testing.T) {
	s := servertest.Start(t)
	stopped := s.Running()
	early := redistest.Over(t, stopped.Connect())
	early.Send("BLPOP", "never", "0")
	s.Restart()
	if late := redistest.Over(t, stopped.Connect()); !early.Closed() || !late.Closed() {
		t.Error("a connection outlived its server")
	}
}
