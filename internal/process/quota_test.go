package process

import (
	"testing"
	"testing/fstest"
)

func TestReadQuota(t *testing.T) {
	for name, c := range map[string]struct {
		groups string
		files  map[string]string
		want   Quota
	}{
		"no groups": {},
		"no limits": {"0::/\n", map[string]string{"memory.max": "max\n", "cpu.max": "max 100000\n"}, Quota{}},
		"container": {"0::/\n", map[string]string{"memory.max": "1000\n", "cpu.max": "150000 100000\n"}, Quota{1000, 1.5}},
		"service in a tighter slice": {"0::/db.slice/riffle.service\n", map[string]string{
			"db.slice/memory.max": "500\n", "db.slice/cpu.max": "400 100\n",
			"db.slice/riffle.service/memory.max": "900\n", "db.slice/riffle.service/cpu.max": "200 100\n",
		}, Quota{500, 2}},
		"version 1, seen from inside": {"4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n0::/\n", map[string]string{
			"memory/memory.limit_in_bytes": "2000\n", "cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n",
		}, Quota{2000, 0.5}},
		"version 1, no limits": {"4:memory:/\n1:cpu:/\n", map[string]string{
			"memory/memory.limit_in_bytes": "9223372036854771712\n", "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n",
		}, Quota{}},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}}
		for file, text := range c.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := ReadQuota(root); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
