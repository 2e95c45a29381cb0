//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/slot"
)

// A formation is several servers that work as one. They all share the servers'
// core, and the CPU time of all is counted.
type formation struct{ shards, members int }

var (
	replicated = &dataset{formation: formation{1, 3}, add: set, settings: []string{"--appendonly", "yes", "--appendfsync", "always"}}
	sharded    = &dataset{formation: formation{3, 1}, settings: loggedKeys.settings}
)

var clusterRows = group(clusterGroup,
	row{name: "SET and WAIT, 3 members, 1 connection", data: replicated, apart: true, workload: pipeline{command: setThenWait(1), connections: 1}},
	row{name: "SET x32 and WAIT, 3 members", data: replicated, workload: pipeline{command: setThenWait(32), depth: 32}},
	row{name: "GET x32, 3 members", data: replicated, apart: true, workload: pipeline{command: get, depth: 32}},
	row{name: "1,000 keys from 3 shards, by go-redis", data: sharded, workload: spreadRead{}},
)

// setThenWait ends each pipeline by waiting for one replica, which with the
// primary makes a majority.
func setThenWait(depth int) command {
	return func(g *generator, item int) {
		if set(g, item); g.current.operations == depth-1 {
			g.send("WAIT", "1", "0").expectAny()
		}
	}
}

// start runs the servers, and returns the first shard's primary.
func (f formation) start(o *options, c cores, prog program, settings []string) (first *server, err error) {
	isRiffle := strings.HasPrefix(prog.version, "Riffle")
	var all []*server
	for range f.shards * f.members {
		args := settings
		if isRiffle || f.shards > 1 {
			port, err := redistest.FreePort()
			if err != nil {
				return first, err
			}
			args = append(slices.Clone(settings), "--cluster-enabled", "yes", "--cluster-port", port)
		}
		s, err := startServer(o, c, prog, args, nil)
		if err != nil {
			return first, err
		}
		all = append(all, s)
		first, all[0].fellows = all[0], all[1:]
	}
	switch {
	case isRiffle:
		return first, f.createRiffleCluster(prog, all)
	case f.shards > 1:
		return first, createRedisCluster(all)
	}
	return first, replicate(first)
}

func (s *server) address() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

func (f formation) createRiffleCluster(prog program, all []*server) error {
	args := []string{"cluster", "create", "--members", strconv.Itoa(f.members)}
	for _, s := range all {
		args = append(args, s.address())
	}
	if output, err := exec.Command(prog.path, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return awaitAll(all, "cluster_state:ok", "CLUSTER", "INFO")
}

func createRedisCluster(all []*server) error {
	busPort, err := all[0].do("CONFIG", "GET", "cluster-port")
	words := strings.Fields(string(busPort))
	for i, s := range all {
		share := slot.Share(i, len(all))
		if err == nil {
			_, err = s.do("CLUSTER", "ADDSLOTSRANGE", fmt.Sprint(share.First), fmt.Sprint(share.Last))
		}
		if err == nil && i > 0 {
			_, err = s.do("CLUSTER", "MEET", "127.0.0.1", strconv.Itoa(all[0].port), words[len(words)-1])
		}
	}
	if err != nil {
		return err
	}
	return awaitAll(all, "cluster_state:ok", "CLUSTER", "INFO")
}

func replicate(primary *server) error {
	_, err := primary.do("CONFIG", "SET", "repl-diskless-sync-delay", "0")
	for _, s := range primary.fellows {
		if err == nil {
			_, err = s.do("REPLICAOF", "127.0.0.1", strconv.Itoa(primary.port))
		}
	}
	if err != nil {
		return err
	}
	return awaitAll(primary.fellows, "master_link_status:up", "INFO", "replication")
}

// awaitAll repeats a command until each server's reply has the wanted text.
func awaitAll(all []*server, want string, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, s := range all {
		for {
			reply, err := s.do(args...)
			if bytes.Contains(reply, []byte(want)) {
				break
			}
			if ctx.Err() != nil {
				return errors.Join(err, fmt.Errorf("%s never said %s", s.address(), want))
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}
