package console

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/client"
)

const maxProfileSeconds = 60

// serveProfile answers as net/http/pprof would. To import that package would
// also publish profiles, unguarded, from any program that embeds Riffle and
// serves http.DefaultServeMux.
func (c *Console) serveProfile(w http.ResponseWriter, r *http.Request) error {
	if err := c.requireAdmin(r); err != nil {
		return err
	}
	switch name := r.PathValue("profile"); name {
	case "":
		fmt.Fprint(w, "profile?seconds=30\ntrace?seconds=1\n")
		for _, p := range pprof.Profiles() {
			fmt.Fprintln(w, p.Name())
		}
		return nil
	case "profile":
		return record(w, r, "30", pprof.StartCPUProfile, pprof.StopCPUProfile)
	case "trace":
		return record(w, r, "1", trace.Start, trace.Stop)
	default:
		p := pprof.Lookup(name)
		if p == nil {
			return refusal{http.StatusNotFound, "There is no such profile."}
		}
		debug, _ := strconv.Atoi(r.FormValue("debug")) // Anything else means 0, the binary form.
		return p.WriteTo(w, debug)
	}
}

// requireAdmin admits those who may read any user's password hashes, which is
// more than a profile gives away.
func (c *Console) requireAdmin(r *http.Request) error {
	conn, err := c.connect(r)
	if err != nil {
		return err
	}
	defer conn.close()
	if _, err = conn.Do("ACL", "GETUSER", acl.DefaultName); client.Code(err) == "NOPERM" {
		return fmt.Errorf("Profiles are for admin users: %w", err)
	}
	return err
}

func record(w http.ResponseWriter, r *http.Request, usualSeconds string, start func(io.Writer) error, stop func()) error {
	seconds, err := strconv.Atoi(cmp.Or(r.FormValue("seconds"), usualSeconds))
	if err != nil || seconds < 1 || seconds > maxProfileSeconds {
		return badRequest("seconds must be from 1 to %d.", maxProfileSeconds)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := start(w); err != nil {
		return refusal{http.StatusConflict, err.Error()}
	}
	defer stop()
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
	case <-r.Context().Done():
	}
	return nil
}
