package riffle_test

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/riffledb/riffle"
	"github.com/riffledb/riffle/internal/redistest"
)

func start(t testing.TB, options riffle.Options) *riffle.Server {
	t.Helper()
	s, err := riffle.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func dial(t testing.TB, s *riffle.Server) *redistest.Conn {
	t.Helper()
	conn, err := s.Dial(t.Context(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	return redistest.Over(t, conn)
}

func TestLeavesTheProcessAsItWas(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	procs := runtime.GOMAXPROCS(0)

	inMemory := start(t, riffle.Options{})
	if c := dial(t, inMemory); c.Do("SET", "k", "v").IsError() || c.Do("SAVE").IsError() || inMemory.Addr() != "" {
		t.Errorf("a command failed, or the server listens on %q", inMemory.Addr())
	}
	start(t, riffle.Options{Dir: "data", Args: []string{"--io-threads", "8"}})

	wd, _ := os.Getwd()
	if files, _ := filepath.Glob("*"); wd != home || len(files) != 1 || runtime.GOMAXPROCS(0) != procs {
		t.Errorf("directory %s with %q, and GOMAXPROCS %d", wd, files, runtime.GOMAXPROCS(0))
	}
}

func TestRefusesWhatItCouldOnlyIgnore(t *testing.T) {
	taken := start(t, riffle.Options{Dir: t.TempDir(), Addr: "127.0.0.1:0"})
	for _, c := range []struct {
		options riffle.Options
		want    string
	}{
		{riffle.Options{Args: []string{"--appendonly", "yes"}}, "Options.Dir"},
		{riffle.Options{Args: []string{"--save", "60 1"}}, "Options.Dir"},
		{riffle.Options{Args: []string{"--dir", t.TempDir()}}, "Options.Dir"},
		{riffle.Options{Args: []string{"--logfile", "riffle.log"}}, "logfile does not apply"},
		{riffle.Options{Args: []string{"--maxmemroy", "1"}}, "did you mean maxmemory?"},
		{riffle.Options{Args: []string{"-"}}, "does not read it"},
		{riffle.Options{Addr: "127.0.0.1:0", Args: []string{"--port", "1"}}, "both say where"},
		{riffle.Options{Addr: taken.Addr()}, taken.Addr()},
		{riffle.Options{Dir: dial(t, taken).Do("CONFIG", "GET", "dir").Strings()[1]}, "another"},
	} {
		if _, err := riffle.Start(c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.options, err, c.want)
		}
	}
}

func TestReportsThePortThatItGot(t *testing.T) {
	s := start(t, riffle.Options{Addr: "127.0.0.1:0"})
	if got := "127.0.0.1:" + redistest.Dial(t, s.Addr()).Info("tcp_port"); got != s.Addr() {
		t.Errorf("INFO says %s, and Addr %s", got, s.Addr())
	}
}

func TestShutdownStopsTheServerAndNotTheProgram(t *testing.T) {
	s := start(t, riffle.Options{})
	c := dial(t, s)
	c.Send("SHUTDOWN")
	<-s.Done()
	if _, err := s.Dial(t.Context(), "", ""); !errors.Is(err, net.ErrClosed) || !c.Closed() {
		t.Errorf("Dial gave %v", err)
	}
}

func TestLogFollowsTheLevel(t *testing.T) {
	var text bytes.Buffer
	s := start(t, riffle.Options{Log: slog.New(slog.NewTextHandler(&text, nil)), Args: []string{"--hz", "20"}})
	c := dial(t, s)
	c.Do("CONFIG", "SET", "loglevel", "nothing")
	c.Do("CONFIG", "SET", "dynamic-hz", "no")
	if s.Close(); !strings.Contains(text.String(), " hz has no effect") || strings.Contains(text.String(), "dynamic-hz") {
		t.Errorf("the log is %q", &text)
	}
}

func TestImportersCompileOnlyTheServer(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".", "./riffletest").Output()
	if err != nil {
		t.Fatal(err)
	}
	for dep := range strings.FieldsSeq(string(deps)) {
		for _, unwanted := range strings.Fields("/internal/console /internal/cli/ /internal/transfer prometheus kong mpb go-redis") {
			if strings.Contains(dep+"/", unwanted) {
				t.Errorf("an importer would compile %s", dep)
			}
		}
	}
}
