package replica

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/persist"
	"github.com/riffledb/riffle/internal/resp"
)

// Commands returns the commands of replication, bound to h.
func (h *Host) Commands() command.Group {
	const (
		admin       = command.Admin | command.NoScript
		changesRole = admin | command.Stale | command.Roaming
	)
	replicaOf := command.Command{
		Name: "REPLICAOF", Syntax: "host port", Summary: "Follow a primary or, with NO ONE, stop and take writes.",
		Arity: 3, Flags: changesRole, Serve: h.serveReplicaOf,
	}
	slaveOf := replicaOf
	slaveOf.Name, slaveOf.Summary = "SLAVEOF", "The same as REPLICAOF."
	return command.Group{Name: "server", Title: "The server", Commands: []command.Command{
		replicaOf, slaveOf,
		{
			Name: "FAILOVER", Syntax: "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
			Summary: "Change places with a replica, and lose no write.",
			Arity:   -1, Flags: changesRole, Serve: h.serveFailover,
		},
		{
			Name: "SYNC", Summary: "Send an RDB file, and then every write.",
			Arity: 1, Flags: admin | command.NoMulti, Serve: h.serveSync,
		},
		{
			Name: "PSYNC", Syntax: "replicationid offset [FAILOVER]", Summary: "Send every write from an offset on, or else do as SYNC does.",
			Arity: -3, Flags: admin | command.NoMulti | command.Roaming, Serve: h.servePSync,
		},
		{
			Name: "REPLCONF", Syntax: "[option value [option value ...]]", Summary: "Tell a primary about the replica on this connection.",
			Arity: -1, Flags: admin | command.Loading | command.Stale | command.AllowBusy, Serve: h.serveReplConf,
		},
	}}
}

var (
	errNoLink       = errors.New("NOMASTERLINK Can't SYNC while not connected with my master")
	errFailingOver  = errors.New("NOMASTERLINK Can't SYNC while failing over")
	errNotLeader    = errors.New("NOMASTERLINK Can't SYNC from a member that does not lead its shard")
	errIsPrimary    = errors.New("ERR PSYNC FAILOVER can't be sent to a master.")
	errOtherHistory = errors.New("ERR PSYNC FAILOVER replid must match my replid.")
	errAnnouncedIP  = errors.New("ERR REPLCONF ip-address must be a host name or an address")
	errFilter       = errors.New("ERR Unrecognized rdb-filter-only option")
)

func parseIntIn(arg []byte, least, most int64) (int64, error) {
	if n, ok := number.ParseInt(arg); ok && least <= n && n <= most {
		return n, nil
	}
	return 0, resp.ErrNotInteger
}

// followerOf returns what the session is, or would be, as a follower.
func (h *Host) followerOf(s *command.Session) *follower {
	if f, ok := s.Feed().(*follower); ok {
		return f
	}
	f := &follower{Host: h, session: s, acked: -1}
	if f.ip, _, _ = net.SplitHostPort(s.Peer().Addr); s.Peer().Unix {
		f.ip = "?"
	}
	s.SetFeed(f)
	return f
}

func (h *Host) serveReplConf(s *command.Session, args resp.Args, w *resp.Writer) error {
	switch args = args[1:]; {
	case s.Tx().Replaying() && len(args) > 0 && resp.Is(args[0], placeOption):
		return h.replayPlace(args[1:])
	case s.Tx().Replaying() && len(args) > 0 && resp.Is(args[0], persist.SalvagedOption):
		h.replaySalvaged()
		return nil
	case len(args)%2 != 0:
		return resp.ErrSyntax
	case len(args) > 0 && (resp.Is(args[0], "ack") || resp.Is(args[0], "getack")):
		if resp.Is(args[0], "ack") {
			h.followerOf(s).acknowledge(parseAck(args))
		}
		if s.Nested() {
			w.OK() // EXEC has promised an element.
		}
		return nil
	}
	f := h.followerOf(s)
	h.mu.Lock()
	defer h.mu.Unlock()
	for pair := range slices.Chunk(args, 2) {
		if f.stage != greeting {
			break
		} else if err := f.wish(pair[0], pair[1]); err != nil {
			return err
		}
	}
	w.OK()
	return nil
}

// parseAck reads ACK offset [FACK offset]. What is not a number acknowledges nothing.
func parseAck(args resp.Args) (applied, synced int64) {
	applied, _ = parseIntIn(args[1], 0, math.MaxInt64)
	if len(args) > 3 && resp.Is(args[2], "fack") {
		synced, _ = parseIntIn(args[3], 0, math.MaxInt64)
	}
	return applied, synced
}

func (w *wishes) wish(option, value []byte) error {
	switch strings.ToLower(string(option)) {
	case "listening-port":
		port, err := parseIntIn(value, 0, math.MaxUint16)
		w.port = int(port)
		return err
	case "ip-address":
		if !isHost(string(value)) {
			return errAnnouncedIP
		}
		w.ip = string(value)
	case "capa":
		w.knowsEndMark, w.knowsNewID = w.knowsEndMark || resp.Is(value, "eof"), w.knowsNewID || resp.Is(value, "psync2")
		w.readsSnapshots = w.readsSnapshots || resp.Is(value, snapshotCapability)
	case "version": // Redis does not send it.
		w.isValkey = true
	case "rdb-only":
		return parseSwitch(&w.onlyFile, value)
	case "rdb-no-compress":
		return parseSwitch(&w.noCompression, value)
	case "rdb-no-checksum":
		return parseSwitch(&w.noChecksum, value)
	case "rdb-filter-only":
		w.noKeys, w.noFunctions = true, len(value) == 0
		if len(value) > 0 && !resp.Is(value, "functions") {
			return errFilter
		}
	default:
		return fmt.Errorf("ERR Unrecognized REPLCONF option: %.128s", option)
	}
	return nil
}

func parseSwitch(on *bool, value []byte) error {
	n, err := parseIntIn(value, 0, 1)
	*on = n == 1
	return err
}

// isHost reports whether text could name a host, and so can stand in a line of INFO.
func isHost(text string) bool {
	const longest = 255
	return text != "" && len(text) <= longest &&
		!strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`,="'\`, r) })
}

func (h *Host) serveSync(s *command.Session, _ resp.Args, _ *resp.Writer) error {
	f := h.followerOf(s)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.mayServe(); err != nil || f.stage != greeting {
		return err
	}
	f.silent = true
	f.beginFullSync()
	return nil
}

func (h *Host) servePSync(s *command.Session, args resp.Args, w *resp.Writer) error {
	f, id := h.followerOf(s), string(args[1])
	next, err := parseIntIn(args[2], math.MinInt64+1, math.MaxInt64)
	if err == nil && len(args) > 3 && resp.Is(args[3], "failover") {
		err = h.takeOver(s.Tx(), id)
	}
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.mayServe(); err != nil || f.stage != greeting {
		return err
	}
	// The protocol numbers bytes from 1.
	if f.onlyFile || !h.reaches(id, next-1) {
		if id != "?" {
			s.CountSync(command.PartialSyncRefused)
		}
		f.beginFullSync()
		return nil
	}
	if f.knowsNewID {
		w.Status("CONTINUE " + h.id)
	} else {
		w.Status("CONTINUE")
	}
	f.next = next - 1
	f.join(online)
	h.log.Info("A replica goes on from where it was", "replica", f.name(), "behind", f.behind())
	s.CountSync(command.PartialSync)
	s.StartFeed()
	return nil
}

// mayServe says why the server cannot be followed now, if it cannot. It needs the mutex.
func (h *Host) mayServe() error {
	switch {
	case h.failover != nil:
		return errFailingOver
	case h.link != nil && h.link.state != connected:
		return errNoLink
	case h.link == nil && h.Engine.Following():
		return errNotLeader
	}
	return nil
}
