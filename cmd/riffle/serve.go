package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

// serve runs a server until a signal or a client stops it.
func serve(args []string) error {
	cfg, notices, err := config.Load(args, os.Stdin)
	if err != nil {
		return err
	}
	if err := os.Chdir(cfg.Dir); err != nil {
		return err
	}
	var level slog.LevelVar
	level.Set(cfg.LogLevel)
	log, err := openLog(cfg.LogFile, &level)
	if err != nil {
		return err
	}
	for _, notice := range notices {
		log.Warn(notice)
	}
	quota := process.ReadQuota(systemRoot)
	fitMemory(cfg, quota.Bytes, log)
	confineHeap(quota.Bytes)
	follow := func(cfg *config.Config) {
		level.Set(cfg.LogLevel)
		arena.Confine(dataCeiling(cfg.MaxMemory, quota.Bytes))
	}
	follow(cfg)

	listeners, err := server.Listen(cfg)
	if err != nil {
		return err
	}
	defer writePidFile(cfg.PidFile, log)()
	loops := reserveLoops(cfg.IOThreads, quota.Cores)
	interrupted := nextSignal()
	tell := supervisor(cfg.Supervised, log)
	tell("STATUS=Loading the data")
	s, err := server.Start(server.Options{
		Config:       cfg,
		FS:           vfs.OS(cfg.Dir),
		Listeners:    listeners,
		Loops:        loops,
		Interrupt:    interrupted,
		Clock:        time.Now,
		Log:          log,
		Console:      console.Start,
		Reconfigured: follow,
	})
	if errors.Is(err, server.ErrInterrupted) {
		log.Info("Shutting down before the data has loaded")
		return nil
	}
	if err != nil {
		return err
	}
	var addresses []string
	for _, l := range listeners {
		addresses = append(addresses, l.Addr().String())
	}
	log.Info("Ready to accept connections", "version", command.Version, "addresses", addresses, "pid", os.Getpid())
	tell("READY=1\nSTATUS=Ready to accept connections")

	awaitStop(interrupted, s, log)
	log.Info("Shutting down")
	tell("STOPPING=1\nSTATUS=Shutting down")
	return s.Close()
}

// nextSignal ends at the next SIGTERM or SIGINT. One after that ends the process at once.
func nextSignal() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// awaitStop returns when the server is to be closed.
func awaitStop(interrupted context.Context, s *server.Server, log *slog.Logger) {
	for {
		select {
		case <-s.Done():
			return
		case <-interrupted.Done():
		}
		err := s.PrepareStop()
		if err == nil {
			return
		}
		interrupted = nextSignal()
		log.Error("not shutting down, since that would lose data; SHUTDOWN NOSAVE insists", "cause", err)
	}
}

func openLog(path string, level slog.Leveler) (*slog.Logger, error) {
	var out io.Writer = os.Stdout
	if path != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
		if err != nil {
			return nil, fmt.Errorf("logfile: %w", err)
		}
		out = file
	}
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})), nil
}

// writePidFile returns a function that removes the file again. Failure is not
// fatal, because the stock redis.conf names a place that only root can write to.
func writePidFile(path string, log *slog.Logger) (remove func()) {
	if path == "" {
		return func() {}
	}
	if err := os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())+"\n"), 0o644); err != nil {
		log.Warn("cannot write the pidfile", "cause", err)
		return func() {}
	}
	return func() { os.Remove(path) }
}
