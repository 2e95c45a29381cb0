package affinity

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Cores returns the cores that the calling thread may use.
func Cores() (cores []int, err error) {
	var allowed unix.CPUSet
	err = unix.SchedGetaffinity(0, &allowed)
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores, err
}

// MoveThread confines the calling thread, and what it starts, to the given cores.
func MoveThread(cores ...int) error { return move(0, cores) }

// MoveProcess confines every thread to the given cores.
func MoveProcess(cores ...int) error {
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, badName := strconv.Atoi(thread.Name())
		err = errors.Join(err, badName, move(id, cores))
	}
	return err
}

func move(thread int, cores []int) error {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	if err := unix.SchedSetaffinity(thread, &set); !errors.Is(err, unix.ESRCH) { // It may have ended.
		return err
	}
	return nil
}
