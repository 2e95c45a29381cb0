package consensus

import (
	"context"
	"fmt"
	"log/slog"
)

// raftLogger passes Raft's account of each election to the debug log.
type raftLogger struct{ log *slog.Logger }

func (l raftLogger) printf(level slog.Level, format string, v ...any) {
	if ctx := context.Background(); l.log.Enabled(ctx, level) {
		l.log.Log(ctx, level, "raft", "event", fmt.Sprintf(format, v...))
	}
}

func (raftLogger) Debug(...any)          {}
func (raftLogger) Debugf(string, ...any) {}

func (l raftLogger) Info(v ...any)                    { l.Infof("%s", fmt.Sprint(v...)) }
func (l raftLogger) Infof(format string, v ...any)    { l.printf(slog.LevelDebug, format, v...) }
func (l raftLogger) Warning(v ...any)                 { l.Warningf("%s", fmt.Sprint(v...)) }
func (l raftLogger) Warningf(format string, v ...any) { l.printf(slog.LevelWarn, format, v...) }
func (l raftLogger) Error(v ...any)                   { l.Errorf("%s", fmt.Sprint(v...)) }
func (l raftLogger) Errorf(format string, v ...any)   { l.printf(slog.LevelError, format, v...) }

func (raftLogger) Fatal(v ...any)                 { panic(fmt.Sprint(v...)) }
func (raftLogger) Fatalf(format string, v ...any) { panic(fmt.Sprintf(format, v...)) }
func (raftLogger) Panic(v ...any)                 { panic(fmt.Sprint(v...)) }
func (raftLogger) Panicf(format string, v ...any) { panic(fmt.Sprintf(format, v...)) }
