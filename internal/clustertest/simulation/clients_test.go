package simulation

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/simnet"
)

const (
	dialTimeout = 100 * time.Millisecond
	// replyTimeout is long enough for most requests to outlast an election.
	replyTimeout = 1500 * time.Millisecond
)

// connections are one client's, by address.
type connections struct {
	host *simnet.Host
	open map[string]*client.Conn
}

func (w *world) newConnections(ip string) *connections {
	return &connections{w.net.Host(ip), map[string]*client.Conn{}}
}

var errNotSent = errors.New("no connection")

// exchange sends commands in one write, and returns the replies that came.
func (c *connections) exchange(address string, commands []command) (replies []client.Reply, err error) {
	conn := c.open[address]
	if conn == nil {
		ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
		defer cancel()
		socket, err := c.host.Dial(ctx, address)
		if err != nil {
			return nil, errNotSent
		}
		conn = &client.Conn{Conn: socket, In: client.NewReader(socket)}
		c.open[address] = conn
	}
	_ = conn.SetDeadline(time.Now().Add(replyTimeout))
	for _, args := range commands {
		conn.Send(args...)
	}
	for err = conn.Flush(); err == nil && len(replies) < len(commands); {
		var reply client.Reply
		if reply, err = conn.Receive(); err == nil {
			replies = append(replies, reply)
		}
	}
	if err != nil {
		conn.Close()
		delete(c.open, address)
	}
	return replies, err
}

// do returns the reply to the last of some commands.
func (c *connections) do(address string, commands ...command) (client.Reply, error) {
	replies, err := c.exchange(address, commands)
	if err != nil {
		return client.Reply{}, err
	}
	last := replies[len(replies)-1]
	return last, last.Err()
}

func (c *connections) close() {
	for _, conn := range c.open {
		conn.Close()
	}
}

// render writes a reply as the model does.
func render(reply client.Reply) string {
	switch reply.Kind {
	case client.Null:
		return null
	case client.Failure:
		return client.Code(reply.Err())
	case client.Array:
		var items []string
		for _, item := range reply.Items {
			items = append(items, render(item))
		}
		return strings.Join(items, " ")
	}
	return reply.Text
}

// refusals promise that a request did nothing. It is left out of the history, so
// the check fails if it did. Any other error goes in as a reply.
var refusals = []string{"MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "LOADING", "READONLY", "EXECABORT"}

// A history is what clients saw. Its clock counts events, since many share a simulated instant.
type history struct {
	clock      atomic.Int64
	mu         sync.Mutex
	operations []porcupine.Operation
}

// A user is a client that keeps to the server it was last sent to for each tag,
// for as long as that answers, even if it has been deposed.
type user struct {
	*world
	*connections
	id      int
	random  *rand.Rand // For where to turn, apart from what to ask.
	history *history
	routes  map[string]string
}

func userIP(id int) string { return fmt.Sprint("127.2.0.", id+1) }

func (w *world) newUser(id int, h *history) *user {
	return &user{w, w.newConnections(userIP(id)), id, rand.New(rand.NewPCG(w.seed, 200+uint64(id))), h, map[string]string{}}
}

// work makes requests, some of them pipelined, until told to stop.
func (u *user) work(stop *atomic.Bool) {
	defer u.close()
	random := rand.New(rand.NewPCG(u.seed, 100+uint64(u.id)))
	for serial := 0; !stop.Load(); {
		time.Sleep(time.Duration(random.Int64N(int64(time.Millisecond << random.IntN(8)))))
		batch := make([]request, max(1, random.IntN(8)-4))
		for i := range batch {
			serial++
			batch[i] = randomRequest(random, fmt.Sprintf("<%d.%d>", u.id, serial))
			batch[i].tag = batch[0].tag
			if u.id < readers {
				batch[i].kind = readBoth
			}
		}
		_, _ = u.send(batch) // The history has the outcome.
	}
}

// send records the outcomes of requests for one tag, and returns the last reply, if there was one.
func (u *user) send(batch []request) (last client.Reply, err error) {
	tag := batch[0].tag
	if u.routes[tag] == "" {
		u.routes[tag] = pick(u.everyAddress(), u.random.Int())
	}
	var commands []command
	for _, r := range batch {
		commands = append(commands, r.commands()...)
	}
	address, start, call := u.routes[tag], time.Now(), u.history.clock.Add(1)
	replies, err := u.exchange(address, commands)
	if err != nil {
		delete(u.routes, tag)
	}
	if errors.Is(err, errNotSent) {
		return last, err
	}
	for _, r := range batch {
		op := porcupine.Operation{ClientId: u.id, Input: r, Call: call, Output: unknown, Return: math.MaxInt64}
		op.Metadata = fmt.Sprint(address, start.Format(" 04:05.000"), time.Now().Format("-04:05.000"))
		n := len(r.commands())
		if len(replies) < n {
			replies = nil
			u.record(op, "unknown outcomes")
			continue
		}
		own := replies[:n]
		last, replies = own[n-1], replies[n:]
		if slices.Contains(refusals, client.Code(last.Err())) {
			err = last.Err()
			u.routes[tag] = redirection(own)
			continue
		}
		op.Output, op.Return = render(last), u.history.clock.Add(1)
		u.record(op, "replies")
	}
	return last, err
}

func redirection(replies []client.Reply) string {
	for _, reply := range replies {
		if address, _ := client.Redirect(reply.Err()); address != "" {
			return address
		}
	}
	return ""
}

// everyAddress includes members that have been removed, which must not answer wrongly either.
func (w *world) everyAddress() (addresses []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.machines {
		addresses = append(addresses, m.address())
	}
	return addresses
}

func (u *user) record(op porcupine.Operation, outcome string) {
	u.count(outcome)
	u.history.mu.Lock()
	defer u.history.mu.Unlock()
	u.history.operations = append(u.history.operations, op)
}
