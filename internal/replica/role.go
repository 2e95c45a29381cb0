package replica

import (
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

// An address is where a server takes clients.
type address struct {
	host string
	port int
}

// addressOf takes the value of the replicaof setting.
func addressOf(words []string) address {
	port, _ := strconv.Atoi(words[1]) // The setting's kind has checked it.
	return address{words[0], port}
}

func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

var (
	errInFailover  = errors.New("ERR REPLICAOF not allowed while failing over.")
	errPrimaryPort = errors.New("ERR Invalid master port")
	errPrimaryHost = errors.New("ERR Invalid master host")
)

func (h *Host) serveReplicaOf(s *command.Session, args resp.Args, w *resp.Writer) error {
	port, err := parseIntIn(args[2], 0, math.MaxUint16)
	to := address{string(args[1]), int(port)}
	h.mu.Lock()
	l, failingOver := h.link, h.failover != nil
	loading, unchanged := l != nil && l.state == loading, l != nil && l.primary == to && l.state != halted
	h.mu.Unlock()
	switch {
	case failingOver:
		return errInFailover
	case loading:
		return keyspace.ErrLoading
	case resp.Is(args[1], "no") && resp.Is(args[2], "one"):
		if l != nil {
			h.promote(s.Tx())
		}
	case err != nil:
		return errPrimaryPort
	case !isHost(to.host):
		return errPrimaryHost
	case unchanged:
		w.Status("OK Already connected to specified master")
		return nil
	default:
		h.follow(s.Tx(), to, nil)
	}
	w.OK()
	return nil
}

// follow makes the server a replica of another. It keeps its history, which may
// be that one's too. If handover is set, the other is first told to take over,
// and handover gets the outcome. follow needs the turn.
func (h *Host) follow(tx *keyspace.Tx, primary address, handover chan<- error) {
	h.Engine.SetFollowing(tx, true)
	tx.Seal() // A MULTI block's writes so far belong to the stream.
	h.Engine.SetCutOff(true)
	h.setPrimary(fmt.Sprintf("%s %d", primary.host, primary.port))
	h.log.Info("Following a primary", "primary", primary.String())

	h.mu.Lock()
	defer h.mu.Unlock()
	h.Engine.Keyspace().StopRelay()
	h.relaying = false
	previous := h.link
	h.link = h.newLink(primary, handover)
	h.link.start(previous)
}

// promote makes a replica a primary. Those that shared its history can follow it
// from where they are. It needs the turn.
func (h *Host) promote(tx *keyspace.Tx) {
	h.Engine.SetFollowing(tx, false)
	h.Engine.SetCutOff(false)
	h.setPrimary("")
	leavePlace(tx)
	h.log.Info("No longer following a primary")

	h.mu.Lock()
	defer h.mu.Unlock()
	h.link.stop()
	h.link = nil
	if h.dropFollowers(); h.kept {
		h.fork(newID())
		h.startRelay(tx)
	}
}

func (h *Host) setPrimary(value string) {
	if err := h.Engine.SetPrimary(value); err != nil {
		panic(fmt.Sprintf("replica: the address %q was let through: %v", value, err))
	}
}

// takeOver promotes the server at the request of its primary. It needs the turn.
func (h *Host) takeOver(tx *keyspace.Tx, id string) (err error) {
	h.mu.Lock()
	switch {
	case h.link == nil:
		err = errIsPrimary
	case id != h.id || h.link.state == loading:
		err = errOtherHistory
	case h.failover != nil:
		err = errFailingOver
	}
	h.mu.Unlock()
	if err == nil {
		h.promote(tx)
	}
	return err
}
