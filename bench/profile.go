//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/google/pprof/profile"

	"github.com/riffledb/riffle/internal/redistest"
)

// A profiler gathers CPU profiles from Riffle's HTTP port.
type profiler struct {
	address  string
	profiles []*profile.Profile
}

func newProfiler() (*profiler, error) {
	port, err := redistest.FreePort()
	return &profiler{address: "127.0.0.1:" + port}, err
}

func (p *profiler) settings() []string { return []string{"--http", p.address} }

func (p *profiler) record(length time.Duration) error {
	reply, err := http.Get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", p.address, int(length.Seconds())))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	taken, err := profile.Parse(reply.Body)
	if err != nil {
		return fmt.Errorf("profiling, answered by %s: %w", reply.Status, err)
	}
	p.profiles = append(p.profiles, taken)
	return nil
}

// write saves the sum of the profiles, without what ties it to one binary.
func (p *profiler) write(path string) error {
	for _, taken := range p.profiles {
		taken.Mapping = nil
		for _, place := range taken.Location {
			place.Mapping, place.Address = nil, 0
		}
	}
	sum, err := profile.Merge(p.profiles)
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := sum.Write(&encoded); err != nil {
		return err
	}
	return os.WriteFile(path, encoded.Bytes(), 0o666)
}
