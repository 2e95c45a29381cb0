package command

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/resp"
)

var (
	errConnecting = errors.New("IOERR error or timeout connecting to the client")
	errWriting    = errors.New("IOERR error or timeout writing to target instance")
	errReading    = errors.New("IOERR error or timeout reading to target instance")
)

// A target is the server that MIGRATE sends keys to.
type target struct {
	host, port, db []byte
	credentials    resp.Args
	// timeout bounds each wait, not their sum.
	timeout time.Duration

	conn net.Conn
	in   *bufio.Reader
	out  resp.Writer
	// broken is set once replies can no longer be matched with requests.
	broken error
}

// sendSize is how much a target must take within each timeout.
const sendSize = 64 << 10

// newTarget returns the target that MIGRATE's arguments name, not yet connected.
func newTarget(args, credentials resp.Args) (*target, error) {
	t := &target{host: args[1], port: args[2], db: args[4], credentials: credentials, timeout: time.Second}
	millis, timeoutErr := parseInt(args[5])
	if _, err := parseInt(t.db); timeoutErr != nil || err != nil {
		return nil, errNotInteger
	}
	if millis > 0 {
		t.timeout = time.Duration(min(millis, math.MaxInt32)) * time.Millisecond
	}
	return t, nil
}

// connect waits for the replies to its greeting, lest keys land in the wrong database.
func (t *target) connect() (err error) {
	if t.conn != nil {
		return t.broken
	}
	if _, numeric := number.ParseInt(t.port); !numeric || len(t.host) == 0 {
		return errConnecting
	}
	if t.conn, err = net.DialTimeout("tcp", net.JoinHostPort(string(t.host), string(t.port)), t.timeout); err != nil {
		return errConnecting
	}
	t.in = bufio.NewReader(t.conn)
	if t.credentials != nil {
		if err := t.call("AUTH", t.credentials...); err != nil {
			return err
		}
	}
	return t.call("SELECT", t.db)
}

func (t *target) close() {
	if t.conn != nil {
		t.conn.Close()
	}
}

func (t *target) call(name string, args ...[]byte) error {
	if err := t.send(append(resp.Args{[]byte(name)}, args...)); err != nil {
		return err
	}
	return t.receive(false)
}

func (t *target) send(args resp.Args) error {
	t.out.Array(len(args))
	for _, arg := range args {
		t.out.Bulk(arg)
	}
	if t.out.Len() < sendSize {
		return nil
	}
	return t.flush()
}

func (t *target) flush() error {
	for unsent := t.out.Buf; len(unsent) > 0 && t.broken == nil; {
		_ = t.conn.SetWriteDeadline(time.Now().Add(t.timeout)) // If this fails, so does the write.
		n, err := t.conn.Write(unsent[:min(len(unsent), sendSize)])
		if unsent = unsent[n:]; err != nil {
			t.broken = errWriting
		}
	}
	t.out.Truncate(0)
	return t.broken
}

// receive returns nil only for +OK or, if one is due, a count: anything else
// must not cost a key.
func (t *target) receive(count bool) error {
	if err := t.flush(); err != nil {
		return err
	}
	_ = t.conn.SetReadDeadline(time.Now().Add(t.timeout)) // If this fails, so does the read.
	switch line, err := t.in.ReadSlice('\n'); {
	case err != nil:
	case count && line[0] == ':', !count && string(line) == "+OK\r\n":
		return nil
	case line[0] == '-':
		return fmt.Errorf("ERR Target instance replied with error: %s", strings.TrimSpace(string(line[1:])))
	}
	t.broken = errReading
	return t.broken
}
