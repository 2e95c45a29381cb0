//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		return err
	}
	rows, err := selectRows(o)
	if err != nil {
		return err
	}
	if o.list {
		for _, r := range rows {
			fmt.Println(r)
		}
		return nil
	}
	programs, err := findPrograms(o.servers)
	if err != nil {
		return err
	}
	if o.hold > 0 {
		programs = programs[:1]
	}
	cores, err := divideCores()
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	results, err := compare(ctx, o, cores, programs, rows)
	if err != nil {
		return err
	}
	fmt.Print(report(o, programs, results))
	for _, r := range results {
		if r.failed() {
			return errors.New("some rows failed")
		}
	}
	if o.chart != "" {
		return writeChart(o.chart, programs, results)
	}
	return nil
}

// A program is a server binary that takes redis-server's arguments.
type program struct {
	name, path, version string
}

func findPrograms(names []string) ([]program, error) {
	if len(names) == 0 {
		riffle, err := buildRiffle()
		if err != nil {
			return nil, err
		}
		names = append([]string{riffle}, installedPeers()...)
	}
	var programs []program
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			return nil, err
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		version, err := exec.Command(path, "--version").Output()
		if err != nil {
			return nil, fmt.Errorf("%s --version: %w", name, err)
		}
		programs = append(programs, program{filepath.Base(path), path, string(version)})
	}
	return programs, nil
}

// buildRiffle builds into the user's cache, where a profiler can still find
// the symbols after the run.
func buildRiffle() (path string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path = filepath.Join(cache, "riffle", "bench", "riffle")
	output, err := exec.Command("go", "build", "-trimpath", "-o", path, "github.com/riffledb/riffle/cmd/riffle").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building Riffle: %w\n%s", err, output)
	}
	return path, nil
}

func installedPeers() (peers []string) {
	for _, peer := range []string{"redis-server", "valkey-server"} {
		if _, err := exec.LookPath(peer); err != nil {
			log.Printf("leaving out %s, which is not on PATH", peer)
			continue
		}
		peers = append(peers, peer)
	}
	return peers
}
