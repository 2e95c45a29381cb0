package replica

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/snapshot"
)

// valkeyVersion is the newest Valkey whose files Riffle reads. Valkey sends an
// older format, which has no place for field deadlines, to a replica that names none.
const valkeyVersion = "9.1.0"

// snapshotCapability asks a Riffle for its own snapshot in place of an RDB file. That
// keeps the order of keys, the added numbers of fields, and the loaded scripts.
var snapshotCapability = "riffle-snapshot-" + strconv.Itoa(snapshot.Version)

// synchronize brings the data to a place in the primary's stream, which then follows.
func (c *connection) synchronize() error {
	if err := c.introduce(); err != nil {
		return err
	}
	c.mu.Lock()
	request := []string{"PSYNC", "?", "-1"}
	if c.kept {
		request = []string{"PSYNC", c.id, strconv.FormatInt(c.end+1, 10)}
	}
	resuming := c.kept
	c.mu.Unlock()
	if c.handover != nil {
		request = append(request, "FAILOVER")
	}
	line, err := c.call(request...)
	if err != nil {
		return err
	}
	v, err := parseVerdict(line)
	if err == nil && !v.full && !resuming {
		err = errors.New("the primary offered to go on from nowhere")
	}
	if c.tellHandover(err); err != nil {
		return err
	}
	if v.full {
		return c.download(v)
	}
	c.goOn(v.id)
	return nil
}

func (c *connection) introduce() error {
	cfg := c.Engine.Config()
	if cfg.PrimaryAuth != "" {
		request := []string{"AUTH", cfg.PrimaryAuth}
		if cfg.PrimaryUser != "" {
			request = []string{"AUTH", cfg.PrimaryUser, cfg.PrimaryAuth}
		}
		if line, err := c.call(request...); err != nil {
			return err
		} else if !strings.HasPrefix(line, "+") {
			return fmt.Errorf("the primary refused masteruser and masterauth: %.200q", line)
		}
	}
	options := [][]string{
		{"listening-port", strconv.Itoa(cmp.Or(cfg.ReplicaAnnouncePort, c.Port(cfg.TLS.Replication)))},
		{"capa", "eof", "capa", "psync2", "capa", snapshotCapability},
		{"version", valkeyVersion},
	}
	if cfg.ReplicaAnnounceIP != "" {
		options = append(options, []string{"ip-address", cfg.ReplicaAnnounceIP})
	}
	for _, option := range options {
		// A primary may know none of them. If it refuses for another cause, PSYNC will say so.
		if _, err := c.call(append([]string{"REPLCONF"}, option...)...); err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) send(words ...string) error {
	args := make(resp.Args, len(words))
	for i, word := range words {
		args[i] = []byte(word)
	}
	_, err := c.Write(resp.AppendRequest(nil, args...))
	return err
}

// call sends a command whose reply is a line.
func (c *connection) call(words ...string) (string, error) {
	if err := c.send(words...); err != nil {
		return "", err
	}
	return readLine(c.in)
}

// readLine passes over the empty lines by which a primary says that it is busy.
func readLine(in *bufio.Reader) (string, error) {
	for {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return "", fmt.Errorf("the primary does not speak Redis's protocol: it sent %.40q", line)
		}
		if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 || err != nil {
			return string(line), err
		}
	}
}

// A verdict is a primary's reply to PSYNC.
type verdict struct {
	full bool
	// id may be missing if the sync is not full.
	id     string
	offset int64
}

func parseVerdict(line string) (v verdict, err error) {
	const greatestOffset = math.MaxInt64 / 2
	switch words := strings.Fields(line); {
	case len(words) == 1 && words[0] == "+CONTINUE":
		return v, nil
	case len(words) == 2 && words[0] == "+CONTINUE" && isID(words[1]):
		return verdict{id: words[1]}, nil
	case len(words) == 3 && words[0] == "+FULLRESYNC" && isID(words[1]):
		if offset, err := parseIntIn([]byte(words[2]), 0, greatestOffset); err == nil {
			return verdict{true, words[1], offset}, nil
		}
	}
	return v, fmt.Errorf("the primary answered PSYNC with %.200q", line)
}

func isID(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && len(text) == idLength
}

// goOn takes up the stream where it was left, under the ID that it has now.
func (l *link) goOn(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.link == l && id != "" && id != l.id {
		l.fork(id)
		l.dropFollowers()
	}
	l.log.Info("Going on from where the link was lost", "primary", l.primary.String(), "offset", l.end)
}
