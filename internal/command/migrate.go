package command

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
)

var migrateCommand = Command{
	Name:    "MIGRATE",
	Syntax:  "host port key db timeout [COPY] [REPLACE] [AUTH password] [AUTH2 username password] [KEYS key [key ...]]",
	Summary: "Move keys to another server. Commands on their shards wait until it has answered.",
	Arity:   -6, Flags: Write, Categories: AtDangerous, Serve: serveMigrate,
	Keys: KeySpecs{
		{First: migrateKeyAt, Last: migrateKeyAt, Step: 1, Use: RW | Access | Delete, Locate: migratedKeys(false)},
		{Keyword: "KEYS", First: -2, Last: -1, Step: 1, Use: RW | Access | Delete | Incomplete, Locate: migratedKeys(true)},
	},
}

const migrateKeyAt, migrateOptionsAt = 3, 6

var (
	errMigrateKeys = errors.New("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string")
	errConnecting  = errors.New("IOERR error or timeout connecting to the client")
	errWriting     = errors.New("IOERR error or timeout writing to target instance")
	errReading     = errors.New("IOERR error or timeout reading to target instance")
)

type migration struct {
	copies, replaces bool
	credentials      resp.Args
	// The keys are the arguments from first to end.
	first, end int
}

func parseMigration(args resp.Args) (migration, error) {
	m := migration{first: migrateKeyAt, end: migrateKeyAt + 1}
	for rest := args[migrateOptionsAt:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "copy"):
			m.copies = true
		case is(rest[0], "replace"):
			m.replaces = true
		case is(rest[0], "auth") && len(rest) > 1:
			m.credentials, rest = rest[1:2], rest[1:]
		case is(rest[0], "auth2") && len(rest) > 2:
			m.credentials, rest = rest[1:3], rest[2:]
		case !is(rest[0], "keys"):
			return m, errSyntax
		case len(args[migrateKeyAt]) > 0:
			return migration{}, errMigrateKeys
		default:
			m.first, m.end = len(args)-len(rest)+1, len(args)
			return m, nil
		}
	}
	return m, nil
}

// migratedKeys locates the keys that are listed after KEYS, or the single one.
func migratedKeys(listed bool) func(resp.Args) (first, end int) {
	return func(args resp.Args) (first, end int) {
		if m, _ := parseMigration(args); listed == (m.first != migrateKeyAt) { // The handler reports the error.
			return m.first, m.end
		}
		return 0, 0
	}
}

// serveMigrate keeps the keys locked throughout, so that no write can fall
// between their copying and their deletion.
func serveMigrate(s *Session, args resp.Args, w *resp.Writer) error {
	m, err := parseMigration(args)
	if err != nil {
		return err
	}
	millis, timeoutErr := parseInt(args[5])
	if _, err := parseInt(args[4]); timeoutErr != nil || err != nil {
		return errNotInteger
	}
	var values []*object.Object
	for _, key := range args[m.first:m.end] {
		if o, _ := s.tx.Read(key, object.None); o.Exists() { // Any type will do.
			values = append(values, o)
		}
	}
	if len(values) == 0 {
		w.Status("NOKEY")
		return nil
	}
	s.tx.Yield()
	t, err := dialTarget(args[1], args[2], millis)
	if err != nil {
		return err
	}
	defer t.conn.Close()
	if err := t.greet(m.credentials, args[4]); err != nil {
		return err
	}
	accepted, err := m.transfer(s, t, values)
	if !m.copies && len(accepted) > 0 {
		s.tx.Outcome([]byte("DEL"))
		s.tx.Outcome(accepted...)
		for _, key := range accepted {
			s.tx.Delete(key)
		}
	}
	w.OK()
	return err
}

// transfer returns the keys that the target has accepted, and the first failure.
func (m *migration) transfer(s *Session, t *target, values []*object.Object) (accepted resp.Args, failure error) {
	var payload []byte
	for _, o := range values {
		var ttl object.Deadline
		if d := o.Deadline(); d != object.Never {
			ttl = max(d-s.tx.Now(), 1)
		}
		payload = rdb.AppendDump(payload[:0], o, s.config.RDBCompression)
		restore := resp.Args{o.Key(), strconv.AppendInt(nil, int64(ttl), 10), payload}
		if m.replaces {
			restore = append(restore, []byte("REPLACE"))
		}
		if err := t.send("RESTORE", restore...); err != nil {
			return nil, err
		}
	}
	for _, o := range values {
		err := t.receive()
		if failure = cmp.Or(failure, err); err == nil {
			accepted = append(accepted, o.Key())
		} else if errors.Is(err, errReading) || errors.Is(err, errWriting) {
			break
		}
	}
	return accepted, failure
}

// A target is the server that keys are sent to.
type target struct {
	conn net.Conn
	// timeout bounds each wait, not their sum.
	timeout time.Duration
	in      *bufio.Reader
	out     resp.Writer
}

// sendSize is how much a target must take within each timeout.
const sendSize = 64 << 10

func dialTarget(host, port []byte, timeoutMillis int64) (*target, error) {
	timeout := time.Second
	if timeoutMillis > 0 {
		timeout = time.Duration(min(timeoutMillis, math.MaxInt32)) * time.Millisecond
	}
	if _, numeric := number.ParseInt(port); !numeric || len(host) == 0 {
		return nil, errConnecting
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(string(host), string(port)), timeout)
	if err != nil {
		return nil, errConnecting
	}
	return &target{conn: conn, timeout: timeout, in: bufio.NewReader(conn)}, nil
}

// greet waits for its replies, lest keys land in the wrong database.
func (t *target) greet(credentials resp.Args, db []byte) error {
	if credentials != nil {
		if err := t.call("AUTH", credentials...); err != nil {
			return err
		}
	}
	return t.call("SELECT", db)
}

func (t *target) call(name string, args ...[]byte) error {
	if err := t.send(name, args...); err != nil {
		return err
	}
	return t.receive()
}

func (t *target) send(name string, args ...[]byte) error {
	t.out.Array(1 + len(args))
	t.out.BulkString(name)
	for _, arg := range args {
		t.out.Bulk(arg)
	}
	if t.out.Len() < sendSize {
		return nil
	}
	return t.flush()
}

func (t *target) flush() error {
	for unsent := t.out.Buf; len(unsent) > 0; {
		_ = t.conn.SetWriteDeadline(time.Now().Add(t.timeout)) // If this fails, so does the write.
		n, err := t.conn.Write(unsent[:min(len(unsent), sendSize)])
		if err != nil {
			return errWriting
		}
		unsent = unsent[n:]
	}
	t.out.Truncate(0)
	return nil
}

// receive returns nil only for +OK: anything else must not cost a key.
func (t *target) receive() error {
	if err := t.flush(); err != nil {
		return err
	}
	_ = t.conn.SetReadDeadline(time.Now().Add(t.timeout)) // If this fails, so does the read.
	line, err := t.in.ReadSlice('\n')
	switch {
	case err == nil && string(line) == "+OK\r\n":
		return nil
	case err == nil && line[0] == '-':
		return fmt.Errorf("ERR Target instance replied with error: %s", strings.TrimSpace(string(line[1:])))
	}
	return errReading
}
