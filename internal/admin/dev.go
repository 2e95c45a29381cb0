package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
	"github.com/riffledb/riffle/internal/vfs"
)

// A Layout is the shape of a cluster on one machine.
type Layout struct {
	Shards  int `json:"shards"`
	Members int `json:"members"`
	Port    int `json:"port"`
}

// Dev is a cluster of processes on loopback.
type Dev struct {
	Layout
	Dir string
	// Program is Riffle's binary, and Settings are further arguments for each member.
	Program  string
	Settings []string
}

const (
	devHost    = "127.0.0.1"
	maxDevSize = 100
	// layoutName is written before any member starts, and again once they are a cluster.
	layoutName = "cluster.json"
)

type devState struct {
	Layout
	Formed bool `json:"formed"`
}

func (l Layout) size() int { return l.Shards * l.Members }

func (l Layout) check() error {
	switch err := CheckSize(l.Members); {
	case err != nil:
		return err
	case l.Shards < 1 || l.Shards > maxDevSize/l.Members:
		return fmt.Errorf("--shards must be between 1 and %d", maxDevSize/l.Members)
	case l.Port < 1 || l.Port > math.MaxUint16-l.size()+1:
		return fmt.Errorf("--port must be between 1 and %d, to leave a port for each member", math.MaxUint16-l.size()+1)
	}
	return nil
}

// RunDev starts the members, makes them a cluster if they are not one yet, and
// stops them when ctx ends. One that ends sooner is reported, and left alone.
func (a *Admin) RunDev(ctx context.Context, d Dev) (err error) {
	if d.Dir, err = filepath.Abs(d.Dir); err != nil {
		return err
	}
	state, err := d.prepare()
	if err != nil {
		return err
	}
	family := newFamily(d.size())
	defer family.stop()
	for i := range d.size() {
		if err := family.start(d, d.Port+i); err != nil {
			return err
		}
	}
	if err := a.assemble(ctx, d, state, family); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	a.say("\nReady. Connect with: redis-cli -c -p %d\nData, settings and logs are in %s. Ctrl-C stops every member.", d.Port, d.Dir)
	for {
		select {
		case c := <-family.ended:
			a.say("The member on port %d has ended (%s). To start it again: %s", c.port, c.fate(), c.commandLine())
		case <-ctx.Done():
			a.say("Stopping")
			return nil
		}
	}
}

// assemble returns once the members serve as a cluster. One that has been
// formed goes on without any that cannot start, such as one that was removed.
func (a *Admin) assemble(ctx context.Context, d Dev, state devState, family *family) (err error) {
	var addresses []string
	for _, c := range family.children {
		if err = a.awaitChild(ctx, c); err == nil {
			a.say("Started %s, process %d", c.address(), c.Process.Pid)
			addresses = append(addresses, c.address())
		} else if !state.Formed {
			return err
		}
	}
	switch {
	case addresses == nil:
		return err
	case state.Formed:
		return a.awaitLeaders(ctx, addresses)
	}
	if err := a.Create(ctx, topology.DefaultName, d.Members, addresses); err != nil {
		return err
	}
	state.Formed = true
	return d.save(state)
}

// awaitLeaders shows the cluster once every shard has a leader, or has had time to elect one.
func (a *Admin) awaitLeaders(ctx context.Context, addresses []string) error {
	var p *picture
	err := persist(ctx, func() (err error) {
		for _, address := range addresses {
			if r, err := a.report(ctx, address); err == nil {
				a.note(r)
			}
		}
		if p, err = a.look(ctx); err != nil {
			return notYet{err}
		}
		if p.served() < slot.Count || p.disagreement() != nil {
			return notYet{errors.New("the members have yet to find each other")}
		}
		return nil
	})
	if p == nil {
		return err
	}
	a.say("")
	a.show(ctx, p)
	return nil
}

// awaitChild returns once c has loaded its data, however long that takes.
func (a *Admin) awaitChild(ctx context.Context, c *child) error {
	for {
		if _, err := a.report(ctx, c.address()); err == nil || !passes(err) {
			return err
		}
		select {
		case <-time.After(pollInterval / 4):
		case <-c.done:
			return fmt.Errorf("the member on port %d did not start: %s", c.port, c.fate())
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// prepare makes the directory, or checks that it was made for this layout.
func (d Dev) prepare() (state devState, err error) {
	if err := d.check(); err != nil {
		return state, err
	}
	state.Layout = d.Layout
	text, err := vfs.ReadFile(vfs.OS(d.Dir), layoutName)
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return state, fmt.Errorf("%s: %w", filepath.Join(d.Dir, layoutName), err)
	}
	if state.Layout != d.Layout {
		return state, fmt.Errorf("%s holds a cluster that needs --shards %d --members %d --port %d; for a new one, choose another --dir",
			d.Dir, state.Shards, state.Members, state.Port)
	}
	taken := map[int]bool{}
	for port := d.Port; port < d.Port+d.size(); port++ {
		if err := probe(port); err != nil {
			return state, fmt.Errorf("the cluster needs ports %d to %d: %w", d.Port, d.Port+d.size()-1, err)
		}
		taken[port] = true
	}
	for port := d.Port; port < d.Port+d.size(); port++ {
		if err := d.configure(port, taken); err != nil {
			return state, err
		}
	}
	return state, d.save(state)
}

func (d Dev) save(state devState) error {
	return vfs.WriteAtomic(vfs.OS(d.Dir), layoutName, func(w io.Writer) error { return json.NewEncoder(w).Encode(state) })
}

func (d Dev) file(port int, name string) string {
	return filepath.Join(d.Dir, strconv.Itoa(port), name)
}

// configure writes a member's settings, unless it has them from an earlier run.
func (d Dev) configure(port int, taken map[int]bool) error {
	if _, err := os.Stat(d.file(port, configName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	peerPort, err := choosePeerPort(port, taken)
	if err != nil {
		return err
	}
	dir := d.file(port, "")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return vfs.WriteAtomic(vfs.OS(dir), configName, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "cluster-enabled yes\nbind %s\nport %d\ncluster-port %d\nio-threads %d\n",
			devHost, port, peerPort, max(1, runtime.GOMAXPROCS(0)/d.size()))
		return err
	})
}

// choosePeerPort returns port + 10000 where that will do. A member keeps its peer
// port for good, so it stays below those that the system gives to outgoing connections.
func choosePeerPort(port int, taken map[int]bool) (int, error) {
	const lowest, span = 10000, 32768 - 10000
	for i := range span {
		if candidate := lowest + (port+i)%span; !taken[candidate] && probe(candidate) == nil {
			taken[candidate] = true
			return candidate, nil
		}
	}
	return 0, errors.New("no port is free for the members to reach each other")
}

func devAddress(port int) string { return net.JoinHostPort(devHost, strconv.Itoa(port)) }

// probe fails unless port is free.
func probe(port int) error {
	l, err := net.Listen("tcp", devAddress(port))
	if err != nil {
		return err
	}
	return l.Close()
}
