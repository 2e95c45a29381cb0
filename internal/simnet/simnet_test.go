package simnet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

const left, right = "10.0.0.1", "10.0.0.2"

// connected runs test with the two ends of a connection from left to right.
func connected(t *testing.T, test func(t *testing.T, n *Network, dialer *Host, near, far net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		n := New(1)
		n.SetDelay(time.Millisecond, 10*time.Millisecond)
		listener, _ := n.Host(right).Listen(1)
		dialer := n.Host(left)
		near, err := dialer.Dial(t.Context(), right+":1")
		if err != nil {
			t.Fatal(err)
		}
		far, _ := listener.Accept()
		test(t, n, dialer, near, far)
	})
}

func readWithin(conn net.Conn, limit time.Duration) error {
	_ = conn.SetReadDeadline(time.Now().Add(limit))
	_, err := conn.Read(make([]byte, 1))
	return err
}

func want(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBytesArriveInOrder(t *testing.T) {
	connected(t, func(t *testing.T, _ *Network, _ *Host, near, far net.Conn) {
		sent := make([]byte, 3*capacity)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		go func() {
			_, _ = io.CopyBuffer(near, io.LimitReader(bytes.NewReader(sent), 1<<30), make([]byte, 5000))
			near.Close()
		}()
		if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("read %d other bytes, and then %v", len(got), err)
		}
	})
}

func TestABlockedWayHoldsBytesUntilItHeals(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, dialer *Host, near, far net.Conn) {
		n.Block(left, right)
		_ = near.SetWriteDeadline(time.Now().Add(time.Second))
		_, err := near.Write(make([]byte, capacity+1))
		want(t, err, os.ErrDeadlineExceeded)
		want(t, readWithin(far, time.Minute), os.ErrDeadlineExceeded)
		_, _ = far.Write([]byte("x"))
		want(t, readWithin(near, time.Second), nil)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = dialer.Dial(ctx, right+":1")
		want(t, err, context.DeadlineExceeded)

		time.AfterFunc(time.Second, n.Heal)
		want(t, readWithin(far, time.Minute), nil)
		_, err = dialer.Dial(t.Context(), right+":2")
		want(t, err, syscall.ECONNREFUSED)
	})
}

func TestAResetLosesWhatWasOnItsWay(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, _ *Host, near, far net.Conn) {
		_, _ = near.Write([]byte("x"))
		n.Reset(right, left)
		want(t, readWithin(far, time.Second), syscall.ECONNRESET)
		want(t, readWithin(near, time.Second), syscall.ECONNRESET)
	})
}

func TestASilentDeathShowsOnlyOnWriting(t *testing.T) {
	connected(t, func(t *testing.T, _ *Network, dialer *Host, near, far net.Conn) {
		dialer.Kill(true)
		near.Close()
		want(t, readWithin(far, time.Minute), os.ErrDeadlineExceeded)
		_, err := far.Write([]byte("x"))
		want(t, err, syscall.EPIPE)
		want(t, readWithin(far, time.Minute), syscall.ECONNRESET)
	})
}
