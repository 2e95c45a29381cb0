//go:build !linux

package server

import (
	"errors"
	"net"
	"sync"

	"github.com/riffledb/riffle/internal/command"
)

// loops is always empty: the event loop is built on Linux's epoll.
type loops struct{}

func (*loops) start(int, *command.Engine, *gate, *sync.WaitGroup) error { return nil }
func (*loops) running() bool                                            { return false }
func (*loops) adopt(net.Conn, command.Peer) error                       { return errors.ErrUnsupported }
func (*loops) stop()                                                    {}
