package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/client"
)

// contentPolicy lets a page load only our own files, and makes the browser
// refuse any attempt to turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// checkHost stops DNS rebinding, in which a site points its own name at this
// server, so that to the browser the two are one origin.
func (c *Console) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := (&url.URL{Host: r.Host}).Hostname(); !c.answersTo(name) {
			http.Error(w, fmt.Sprintf("Riffle does not answer to the name %.255q. Use its IP address, or add the name to the http-hosts setting.", name),
				http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (c *Console) answersTo(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	cfg := c.options.Config()
	address, _ := cfg.HTTPEndpoint()
	own, _, _ := net.SplitHostPort(address) // The setting's kind has checked it.
	return name != "" && slices.ContainsFunc(append([]string{"localhost", own}, cfg.HTTP.Hosts...), func(known string) bool {
		return strings.EqualFold(strings.TrimSuffix(known, "."), strings.TrimSuffix(name, "."))
	})
}

// fromAnotherOrigin reports whether a browser says that some other page made the
// request. Unlike [http.CrossOriginProtection] it judges GET too, which opens a
// prompt or starts a profile.
func fromAnotherOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return true
	}
	return slices.ContainsFunc([]string{r.Header.Get("Origin"), r.Referer()}, func(page string) bool {
		u, err := url.Parse(page)
		return page != "" && (err != nil || !strings.EqualFold(u.Host, r.Host))
	})
}

// An endpoint answers a request, or returns why not.
type endpoint func(http.ResponseWriter, *http.Request) error

// A limit bounds how many requests are served at once.
type limit chan struct{}

func newLimit() limit { return make(limit, maxRequests) }

// of returns the handler that admits requests to e, and reports its errors.
func (l limit) of(e endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := l.serve(e, w, r); err != nil {
			http.Error(w, err.Error(), statusOf(err))
		}
	})
}

func (l limit) serve(e endpoint, w http.ResponseWriter, r *http.Request) error {
	if fromAnotherOrigin(r) {
		return refusal{http.StatusForbidden, "Riffle does not take requests from the pages of other sites."}
	}
	select {
	case l <- struct{}{}:
		defer func() { <-l }()
		return e(w, r)
	default:
		return refusal{http.StatusTooManyRequests, fmt.Sprintf("Riffle is serving %d such requests already.", cap(l))}
	}
}

// challenging makes e ask for a password as programs expect. The console's own
// requests must not, or the browser would put up its dialog.
func challenging(e endpoint) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		err := e(w, r)
		if err != nil && statusOf(err) == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="Riffle", charset="UTF-8"`)
		}
		return err
	}
}

// A refusal is an error with a status of its own.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	switch client.Code(err) {
	case "NOAUTH", "WRONGPASS":
		return http.StatusUnauthorized
	case "NOPERM", "DENIED":
		return http.StatusForbidden
	}
	return http.StatusServiceUnavailable
}

// readJSON insists on the content type, which no form on another site can give.
func readJSON(w http.ResponseWriter, r *http.Request, maxBytes int64, into any) error {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return refusal{http.StatusUnsupportedMediaType, "The request must be application/json."}
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBytes)).Decode(into)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("The request is longer than %d bytes.", maxBytes)}
	}
	if err != nil {
		return badRequest("The request is malformed: %v", err)
	}
	return nil
}

func writeJSON(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // It fails only if the client has gone.
	return nil
}
