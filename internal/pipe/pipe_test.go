package pipe_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffledb/riffle/internal/pipe"
)

func TestBytesArriveInOrderAndThenTheEnd(t *testing.T) {
	sent := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	client, server := pipe.New(nil, nil)
	go func() {
		defer client.Close()
		for rest, size := sent, 1; len(rest) > 0; size *= 3 {
			n, _ := client.Write(rest[:min(size, len(rest))])
			rest = rest[n:]
		}
	}()
	if got, err := io.ReadAll(server); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("read %d of %d bytes: %v", len(got), len(sent), err)
	}
}

func TestDeadlinesMayMoveWhileACallWaits(t *testing.T) {
	for _, moved := range []time.Duration{time.Second, 3 * time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			conn, _ := pipe.New(nil, nil)
			start := time.Now()
			_ = conn.SetDeadline(start.Add(3 * time.Second))
			for _, call := range []func([]byte) (int, error){conn.Read, conn.Write} {
				go func() {
					_, err := call(make([]byte, 1<<20))
					if !errors.Is(err, os.ErrDeadlineExceeded) || !os.IsTimeout(err) || time.Since(start) != moved {
						t.Errorf("after %v, not %v: %v", time.Since(start), moved, err)
					}
				}()
			}
			synctest.Wait()
			_ = conn.SetDeadline(start.Add(moved))
			time.Sleep(2 * time.Hour)
		})
	}
}

func TestCloseEndsCallsAtBothEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := pipe.New(nil, nil)
		expect := func(call func([]byte) (int, error), want error) {
			if _, err := call(make([]byte, 1<<20)); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		go expect(near.Read, net.ErrClosed)
		go expect(far.Read, io.EOF)
		synctest.Wait()
		near.Close()
		expect(near.Write, net.ErrClosed)
		expect(far.Write, io.ErrClosedPipe)
	})
}
