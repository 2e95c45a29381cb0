//go:build unix

package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
)

var kills = flag.Int("kills", 4, "how often to kill a server under load")

func TestCheckLeadsFromDamageToARunningServer(t *testing.T) {
	dir := t.TempDir()
	riffle, addr := serveIn(t, dir)
	c := redistest.Dial(t, addr)
	expectReply(t, c, "OK", "SAVE")
	for _, value := range []string{"first", "second", "third"} {
		expectReply(t, c, "OK", "SET", "k", value)
	}
	spawn(t, dir, "check", dir).expectExit(1, "another Riffle is using")
	spawn(t, dir, "--port", "0", "--unixsocket", "second.sock").expectExit(1, "another Riffle is using")
	riffle.kill()
	spawn(t, dir, "check", dir).expectExit(0, "No damage")

	journal := filepath.Join(dir, "riffle-000002.journal")
	writeFile(t, journal, strings.Replace(readFile(t, journal), "second", "secend", 1))
	spawn(t, dir, "--port", "0", "--unixsocket", "riffle.sock").expectExit(1, "riffle-000002.journal", "offset", "riffle check ")
	spawn(t, dir, "check", dir).expectExit(1, "Usable records since the snapshot: 1", "--repair")
	spawn(t, dir, "check", "--repair", dir).expectExit(0, "Repaired", journal+".original")
	_, addr = serveIn(t, dir)
	expectReply(t, redistest.Dial(t, addr), `"first"`, "GET", "k")

	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", file.Name(), info.Mode(), err)
		}
	}
	backup := t.TempDir()
	writeFile(t, filepath.Join(backup, "riffle.snapshot"), readFile(t, filepath.Join(dir, "riffle.snapshot")))
	spawn(t, dir, "check", backup).expectExit(0, "Journal: none")
	writeFile(t, filepath.Join(backup, "riffle.member"), "")
	spawn(t, dir, "check", backup).expectExit(1, "a member of a cluster")
	spawn(t, dir, "check").expectExit(2, "Usage")
	spawn(t, dir, "check", t.TempDir()).expectExit(1, "holds neither")
}

func TestKillingLosesNoAcknowledgedWrite(t *testing.T) {
	dir, interrupted := t.TempDir(), 0
	acknowledged := make([]int, 4) // By client.
	for run := 0; ; run++ {
		riffle, addr := serveIn(t, dir, "--appendfsync", []string{"everysec", "always", "no"}[run%3])
		c := redistest.Dial(t, addr)
		for client, want := range acknowledged {
			counts := c.Do("MGET", fmt.Sprint("a", client), fmt.Sprint("b", client)).Strings()
			if acknowledged[client], _ = strconv.Atoi(counts[0]); acknowledged[client] < want || counts[0] != counts[1] {
				t.Fatalf("after %d kills the twin counters are %q, and %d was acknowledged", run, counts, want)
			}
		}
		if run == *kills {
			break
		}
		var clients sync.WaitGroup
		for client := range acknowledged {
			clients.Go(func() { countUntilKilled(addr, client, &acknowledged[client]) })
		}
		time.Sleep(rand.N(60 * time.Millisecond))
		if run%2 == 1 {
			c.Do("BGREWRITEAOF")
			time.Sleep(rand.N(40 * time.Millisecond))
		}
		riffle.kill()
		clients.Wait()
		if journals, _ := filepath.Glob(filepath.Join(dir, "*.journal")); run%2 == 1 && !strings.Contains(riffle.output(), "compact") && len(journals) > 1 {
			interrupted++
		}
	}
	t.Logf("%d kills, %d of them during a compaction; transactions by client: %v", *kills, interrupted, acknowledged)
}

// countUntilKilled raises two counters together, in pipelined transactions.
func countUntilKilled(addr string, client int, acknowledged *int) {
	const depth, repliesEach = 16, 5
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer conn.Close()
	for in := bufio.NewReader(conn); ; {
		var batch strings.Builder
		for range depth {
			fmt.Fprintf(&batch, "MULTI\r\nINCR a%d\r\nSET ballast:%d %0100d\r\nINCR b%[1]d\r\nEXEC\r\n", client, rand.N(50_000), 0)
		}
		if _, err := io.WriteString(conn, batch.String()); err != nil {
			return
		}
		for range depth * repliesEach {
			reply, err := redistest.ReadReply(in)
			if err != nil {
				return
			}
			if len(reply.Items) > 0 {
				*acknowledged, _ = strconv.Atoi(reply.Items[0].Text)
			}
		}
	}
}
