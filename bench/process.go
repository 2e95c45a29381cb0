//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/riffledb/riffle/internal/affinity"
)

// cores says where the servers and the load generator run.
type cores struct{ server, load []int }

// divideCores moves this process to the first core that it may use, and
// reserves the last for the servers.
func divideCores() (cores, error) {
	ids, err := affinity.Cores()
	if err != nil {
		return cores{}, err
	}
	if len(ids) < 2 {
		return cores{}, errors.New("two cores are needed: one for the servers and one for the load")
	}
	return cores{server: ids[len(ids)-1:], load: ids[:1]}, affinity.MoveProcess(ids[0])
}

// start runs cmd on the servers' core. The child inherits that from the thread
// that forks it, and so sizes its own threads for one core from the outset.
func (c cores) start(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := affinity.MoveThread(c.server...); err != nil {
		return err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return errors.Join(cmd.Start(), affinity.MoveThread(c.load...))
}

// A process is a pid, seen through the kernel's accounts.
type process int

// cpuTime returns the time that all the process's threads have spent running.
func (p process) cpuTime() (time.Duration, error) {
	clock := int32(^p<<3 | 2) // What clock_getcpuclockid(3) computes.
	var t unix.Timespec
	if err := unix.ClockGettime(clock, &t); err != nil {
		return 0, fmt.Errorf("reading the CPU clock of process %d: %w", p, err)
	}
	return time.Duration(t.Nano()), nil
}

// settledCPUTime is cpuTime once the process has gone quiet, so that work it
// puts off until after its replies is counted too.
func (p process) settledCPUTime() (time.Duration, error) {
	const step, limit = 5 * time.Millisecond, 3 * time.Second
	previous, err := p.cpuTime()
	for start := time.Now(); err == nil && time.Since(start) < limit; {
		time.Sleep(step)
		var now time.Duration
		if now, err = p.cpuTime(); now-previous < step/20 {
			return now, err
		}
		previous = now
	}
	return previous, err
}

func (p process) residentBytes() (int, error) { return p.memory("Rss") }

// A footprint is a process's resident bytes, and those of them that no file backs.
type footprint struct{ resident, anonymous int }

func (p process) footprint() (footprint, error) {
	resident, err1 := p.residentBytes()
	anonymous, err2 := p.memory("Anonymous")
	return footprint{resident, anonymous}, errors.Join(err1, err2)
}

// growthSince returns by how many bytes the resident memory has grown. The system
// may have dropped pages of the program meanwhile, and that is no saving.
func (p process) growthSince(before footprint) (int, error) {
	now, err := p.footprint()
	return max(now.resident-before.resident, now.anonymous-before.anonymous), err
}

// memory returns one of the kernel's totals, in bytes.
func (p process) memory(total string) (int, error) {
	// Unlike statm, this file is exact: the kernel walks the page tables for it.
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(rollup), "\n"+total+":")
	var kib int
	_, err = fmt.Sscan(rest, &kib)
	return kib << 10, err
}
