// Package console serves the web console, metrics, a health check and profiles
// over HTTP.
//
// It has no way to the data but a client's. Each request opens a connection
// inside the process, from the HTTP peer's address, and signs in on it. So
// passwords, ACLs, protected mode and the ACL log are the server's own, and a
// change to any of them holds from the next request.
//
// The pages under web/ are served as they are written. They build their views
// from the replies to ordinary commands; only the folding of keys into a tree,
// which takes many round trips, is done here.
package console

import (
	"context"
	"crypto/tls"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/server"
)

const (
	maxConnections = 512
	maxRequests    = 32 // Of each kind, at once.
	maxHeaderBytes = 64 << 10
	maxBodyBytes   = 1 << 20
	readTimeout    = 10 * time.Second
	idleTimeout    = time.Minute
	// requestTimeout leaves room for a first page, which builds an index.
	requestTimeout = 2 * time.Minute
)

//go:embed web
var embedded embed.FS

// A Console serves HTTP until it is closed.
type Console struct {
	options  server.ConsoleOptions
	url      string
	server   http.Server
	sessions sessions
	stop     context.CancelFunc
	// connections has an entry for each open one.
	connections chan struct{}
	running     sync.WaitGroup
}

// Start listens where the http setting says.
func Start(options server.ConsoleOptions) (server.Console, error) {
	address, secure := options.Config().HTTPEndpoint()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("http: %w", err)
	}
	c := &Console{options: options, url: "http://" + listener.Addr().String(), connections: make(chan struct{}, maxConnections)}
	c.sessions.byToken = map[string]session{}
	ctx, stop := context.WithCancel(context.Background())
	c.stop, listener = stop, countingListener{listener, c}
	if secure {
		c.url = "https://" + listener.Addr().String()
		listener = tls.NewListener(listener, &tls.Config{
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return options.TLS(), nil },
		})
	}
	c.server = http.Server{
		Handler:        c.routes(),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnState:      c.track,
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   requestTimeout + readTimeout,
		IdleTimeout:    idleTimeout,
		ErrorLog:       slog.NewLogLogger(options.Log.Handler(), config.Verbose),
	}
	c.running.Go(func() {
		if err := c.server.Serve(listener); ctx.Err() == nil {
			options.Log.Error("no longer serving HTTP", "cause", err)
		}
	})
	return c, nil
}

// URL returns the address of the first page.
func (c *Console) URL() string { return c.url }

// Close hangs up on everybody, and waits for their requests to end.
func (c *Console) Close() {
	c.stop()
	c.server.Close()
	c.running.Wait()
}

func (c *Console) routes() http.Handler {
	files, _ := fs.Sub(embedded, "web") // The name is valid.
	// Each kind has a limit of its own, so that busy consoles cannot starve a scraper.
	api, prompts, tools := newLimit(), newLimit(), newLimit()
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.Handle("GET /api/session", api.of(c.serveSession))
	mux.Handle("POST /api/session", api.of(c.serveSignIn))
	mux.Handle("DELETE /api/session", api.of(c.serveSignOut))
	mux.Handle("POST /api/run", api.of(c.serveRun))
	mux.Handle("POST /api/tree", api.of(c.serveTree))
	mux.Handle("GET /api/prompt", prompts.of(c.servePrompt))
	mux.Handle("GET /metrics", tools.of(challenging(c.serveMetrics)))
	mux.Handle("GET /debug/pprof/{profile...}", tools.of(challenging(c.serveProfile)))

	// A probe may call the server by any name, and learns only one word.
	outer := http.NewServeMux()
	outer.HandleFunc("GET /healthz", c.serveHealth)
	outer.Handle("/", c.checkHost(mux))
	return withHeaders(outer)
}

func (c *Console) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if err := c.options.Health(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// A countingListener hangs up on connections beyond the limit.
type countingListener struct {
	net.Listener
	console *Console
}

func (l countingListener) Accept() (net.Conn, error) {
	for {
		nc, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.console.connections <- struct{}{}:
			return nc, nil
		default:
			nc.Close()
		}
	}
}

// track follows the connections. One that becomes a prompt counts for itself from then on.
func (c *Console) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		c.running.Add(1)
	case http.StateClosed, http.StateHijacked:
		<-c.connections
		c.running.Done()
	}
}
