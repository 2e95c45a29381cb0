package command

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/config"
)

func TestProtectedModeRefusesRemoteClients(t *testing.T) {
	for _, c := range []struct {
		args  []string
		local bool
		want  error
	}{
		{nil, true, nil},
		{nil, false, errProtectedMode},
		{[]string{"--requirepass", "secret"}, false, nil},
		{[]string{"--protected-mode", "no"}, false, nil},
	} {
		cfg, _, err := config.Load(c.args, nil)
		if err != nil {
			t.Fatal(err)
		}
		e, err := NewEngine(Options{Config: cfg, Groups: Groups(), Clock: time.Now, Log: slog.Default()})
		if err != nil {
			t.Fatal(err)
		}
		s, err := e.NewSession(Peer{Local: c.local})
		if !errors.Is(err, c.want) {
			t.Errorf("with %v, local %t: got %v, want %v", c.args, c.local, err, c.want)
		}
		if err == nil {
			s.Close()
		}
		e.Close()
	}
}
