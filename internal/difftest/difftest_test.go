package difftest

import (
	"flag"
	"strconv"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 2, "how many seeds to run for each family and set of thresholds")
)

var thresholds = map[string]string{
	"default": "",
	"tiny": `--hash-max-listpack-entries 4 --hash-max-listpack-value 8 --list-max-listpack-size 3
		--set-max-intset-entries 6 --set-max-listpack-entries 4 --set-max-listpack-value 8
		--zset-max-listpack-entries 4 --zset-max-listpack-value 8
		--stream-node-max-entries 3 --stream-node-max-bytes 120 --stream-idmp-maxsize 3`,
}

func TestAgainstRedis(t *testing.T) {
	for name, args := range thresholds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startServers(t, strings.Fields(args)...)
			for _, f := range families {
				t.Run(f.name, func(t *testing.T) {
					for i := range *seedCount {
						s.testSeed(t, f, *firstSeed+i)
					}
				})
			}
		})
	}
}

func (s servers) testSeed(t *testing.T, f *family, seed uint64) {
	steps, protocol := script(f, seed), strconv.FormatUint(2+seed%2, 10)
	if seed%4 < 2 {
		s.events = comparedEvents
	}
	defer func() {
		if t.Failed() { // Also if a server hangs, or sends half a reply.
			t.Logf("that was seed %d, in RESP%s", seed, protocol)
		}
	}()
	if d, ran := s.replay(t, protocol, steps); d != nil {
		steps, d = s.shrink(t, protocol, steps[:ran], d)
		t.Fatalf("\n%s", d.report(steps))
	}
}
