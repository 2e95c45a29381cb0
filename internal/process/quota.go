package process

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Quota is what Linux's control groups allow a process, as in a container or
// a systemd service. Zero is no limit.
type Quota struct {
	Bytes int64
	Cores float64
}

// ReadQuota returns the tightest limits of this process's groups, of either
// version, and of those above them. root is the root of the file system.
func ReadQuota(root fs.FS) (q Quota) {
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // Without it there are none.
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		// A container may see its own group as the top one, and none by its name.
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			if q.tighten(root, strings.Split(fields[1], ","), group); group == "/" {
				break
			}
		}
	}
	return q
}

func (q *Quota) tighten(root fs.FS, controllers []string, group string) {
	read := func(controller, file string, word int) int64 {
		text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, group, file))
		if words := strings.Fields(string(text)); word < len(words) {
			n, _ := strconv.ParseInt(words[word], 10, 64) // "max" is no limit.
			return n
		}
		return 0
	}
	var bytes, slice, period int64
	if controllers[0] == "" {
		bytes, slice, period = read("", "memory.max", 0), read("", "cpu.max", 0), read("", "cpu.max", 1)
	}
	if slices.Contains(controllers, "memory") {
		bytes = read("memory", "memory.limit_in_bytes", 0)
	}
	if slices.Contains(controllers, "cpu") {
		slice, period = read("cpu", "cpu.cfs_quota_us", 0), read("cpu", "cpu.cfs_period_us", 0)
	}
	const unlimited = 1 << 62 // The first version spells it as nearly 1<<63.
	if bytes < unlimited {
		q.Bytes = tighter(q.Bytes, bytes)
	}
	if period > 0 {
		q.Cores = tighter(q.Cores, float64(slice)/float64(period))
	}
}

func tighter[T int64 | float64](limit, other T) T {
	if other > 0 && (limit == 0 || other < limit) {
		return other
	}
	return limit
}
