package main

import (
	"log/slog"
	"os"

	"github.com/coreos/go-systemd/v22/daemon"
)

// supervisor returns a function that tells systemd the server's state, if the
// supervised setting asks for that.
func supervisor(mode string, log *slog.Logger) (tell func(state string)) {
	switch waiting := os.Getenv("NOTIFY_SOCKET") != ""; {
	case mode == "upstart":
		log.Warn("supervised upstart has no effect: Riffle signals only systemd")
	case mode == "systemd" && !waiting:
		log.Warn("supervised systemd has no effect: NOTIFY_SOCKET is not set, as it is for a service of Type=notify")
	case mode != "no" && waiting:
		return func(state string) {
			if _, err := daemon.SdNotify(false, state); err != nil {
				log.Warn("cannot notify systemd", "cause", err)
			}
		}
	}
	return func(string) {}
}
