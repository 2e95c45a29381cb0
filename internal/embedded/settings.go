package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/vfs"
)

// hostSettings are what only the riffle program acts on, with the value that
// asks for nothing.
var hostSettings = []config.Setting{{Name: "logfile"}, {Name: "pidfile"}, {Name: "supervised", Value: "no"}}

var (
	errStandardInput = errors.New("an embedded server does not read it")
	errNoDir         = errors.New("the settings ask for data on disk, but Options.Dir names no directory")
	errNoConsole     = errors.New(`http needs import _ "github.com/riffledb/riffle/console"`)
	errBareMember    = errors.New("a member of a cluster needs Options.Dir and the port setting, by which the others know it")
	errTwoPorts      = errors.New("Options.Addr and the port setting both say where to listen")
)

// configure reads the arguments over a guest's defaults: no port, and without a
// directory no journal and no saves.
func configure(options Options) (cfg *config.Config, notices []string, err error) {
	args := options.Args
	if options.Dir != "" {
		if err := vfs.MakeDir(options.Dir); err != nil {
			return nil, nil, err
		}
		dir, err := filepath.Abs(options.Dir) // Or it would start from a dir among the arguments.
		if err != nil {
			return nil, nil, err
		}
		args = slices.Concat(args, []string{"--dir", dir})
	}
	if cfg, notices, err = config.Load(args, unreadable{}); err != nil {
		return nil, nil, err
	}
	if err := review(cfg, options); err != nil {
		return nil, nil, err
	}
	var defaults []config.Setting
	if !cfg.IsSet("port") {
		defaults = append(defaults, config.Setting{Name: "port", Value: "0"})
	}
	if options.Dir == "" {
		defaults = append(defaults, config.Setting{Name: "appendonly", Value: "no"}, config.Setting{Name: "save"})
	}
	cfg, _, err = cfg.With(defaults...)
	return cfg, notices, err
}

type unreadable struct{}

func (unreadable) Read([]byte) (int, error) { return 0, errStandardInput }

// review refuses what a guest could only ignore.
func review(cfg *config.Config, options Options) error {
	for _, s := range hostSettings {
		if cfg.Get(s.Name)[0] != s {
			return fmt.Errorf("%s does not apply to an embedded server", s.Name)
		}
	}
	keeps := cfg.IsSet("appendonly") && cfg.AppendOnly || cfg.IsSet("save") && len(cfg.SavePoints()) > 0
	switch wd, _ := os.Getwd(); { // Without one, the default directory is empty too.
	case cfg.ClusterEnabled && (options.Dir == "" || !cfg.IsSet("port")):
		return errBareMember
	case options.Dir == "" && (keeps || cfg.Dir != wd):
		return errNoDir
	case cfg.HTTP.Address != "" && Console == nil:
		return errNoConsole
	case options.Addr != "" && cfg.IsSet("port") && cfg.Port != 0:
		return errTwoPorts
	}
	return nil
}

func withAddress(cfg *config.Config, addr *net.TCPAddr) (*config.Config, error) {
	changes := []config.Setting{{Name: "port", Value: strconv.Itoa(addr.Port)}}
	if cfg.TLS.Port == 0 {
		changes = append(changes, config.Setting{Name: "bind", Value: addr.IP.String()})
	}
	cfg, _, err := cfg.With(changes...)
	return cfg, err
}

// logAt returns a log that passes on to the host's what the level allows.
func logAt(initial slog.Level, host *slog.Logger) (*slog.Logger, *slog.LevelVar) {
	level := new(slog.LevelVar)
	level.Set(initial)
	if host == nil {
		return slog.New(slog.DiscardHandler), level
	}
	return slog.New(leveled{host.Handler(), level}), level
}

type leveled struct {
	slog.Handler
	least slog.Leveler
}

func (h leveled) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= h.least.Level() && h.Handler.Enabled(ctx, level)
}

func (h leveled) WithAttrs(attrs []slog.Attr) slog.Handler {
	return leveled{h.Handler.WithAttrs(attrs), h.least}
}

func (h leveled) WithGroup(name string) slog.Handler {
	return leveled{h.Handler.WithGroup(name), h.least}
}
