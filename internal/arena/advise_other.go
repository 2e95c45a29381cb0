//go:build unix && !linux

package arena

import "golang.org/x/sys/unix"

const adviseDiscard = unix.MADV_FREE

// preferHugePages has nothing to ask for: these systems choose by themselves.
func preferHugePages([]byte) {}

func avoidHugePages([]byte) {}
