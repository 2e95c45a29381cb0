package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

// Each folder of testdata holds the files that a release wrote, with every type
// in both its snapshot and its journal, and what that release replied about them.
//
// The member's log also has a member that joined and left, and a slot that went to
// another shard and came back. The replica followed Redis 8.8, and ROLE shows its offset.
// 0.2.0-traces has only two streams, with entries that were added before a deleted one's ID.
func TestFilesOfEarlierReleasesOpen(t *testing.T) {
	transcripts, _ := filepath.Glob("testdata/*/replies")
	if len(transcripts) == 0 {
		t.Fatal("no releases")
	}
	for _, path := range transcripts {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(filepath.Dir(path))); err != nil {
			t.Fatal(err)
		}
		transcript, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		_, addr := serveIn(t, dir, settingsFor(t, dir)...)
		c := redistest.Dial(t, addr)
		for line := range strings.Lines(string(transcript)) {
			request, want, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if got := strings.Join(strings.Fields(c.Do(strings.Fields(request)...).Raw), " "); got != want {
				t.Errorf("%s: %s: got %s, want %s", path, request, got, want)
			}
		}
	}
}

func settingsFor(t *testing.T, dir string) []string {
	if _, err := os.Stat(filepath.Join(dir, "riffle.member")); err != nil {
		return nil
	}
	port, err := redistest.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return []string{"--cluster-enabled", "yes", "--cluster-port", port}
}
