package console

import (
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/acl"
)

const (
	sessionLifetime = 12 * time.Hour
	// sessionsPerUser is not shared, so that no user can push out another's.
	sessionsPerUser = 64
	maxSignInBytes  = 8 << 10
)

var errSessionOver = refusal{http.StatusUnauthorized, "The session has ended."}

// credentials are what AUTH takes. With no user, AUTH is not sent.
type credentials struct{ User, Password string }

// A session remembers credentials, and grants nothing by itself: they are
// presented again for every request.
type session struct {
	credentials
	ends time.Time
}

// sessions are found by the random token in a cookie.
type sessions struct {
	mu      sync.Mutex
	byToken map[string]session
}

func (s *sessions) begin(who credentials, now time.Time) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byToken, func(_ string, other session) bool { return !other.ends.After(now) })
	count, oldest := 0, ""
	for token, other := range s.byToken {
		if other.User != who.User {
			continue
		}
		if count++; count == 1 || other.ends.Before(s.byToken[oldest].ends) {
			oldest = token
		}
	}
	if count >= sessionsPerUser {
		delete(s.byToken, oldest)
	}
	token = rand.Text()
	s.byToken[token] = session{who, now.Add(sessionLifetime)}
	return token
}

func (s *sessions) find(token string, now time.Time) (credentials, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byToken[token]
	return found.credentials, found.ends.After(now)
}

func (s *sessions) end(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byToken, token)
}

// cookieName has the port in it, which cookies ignore: one host may run several servers.
func cookieName(r *http.Request) string { return "riffle" + (&url.URL{Host: r.Host}).Port() }

func tokenOf(r *http.Request) string {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie removes the cookie if the token is empty.
func setCookie(w http.ResponseWriter, r *http.Request, token string) {
	cookie := http.Cookie{Name: cookieName(r), Value: token, Path: "/", HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteStrictMode}
	if token == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, &cookie)
}

// credentialsOf returns those of the request's session, or else of its
// Authorization header. A session that has ended is an error, lest its owner
// go on as the default user unawares.
func (c *Console) credentialsOf(r *http.Request) (credentials, error) {
	if token := tokenOf(r); token != "" {
		who, ok := c.sessions.find(token, time.Now())
		if !ok {
			return credentials{}, errSessionOver
		}
		return who, nil
	}
	if user, password, ok := r.BasicAuth(); ok {
		return credentials{user, password}.named(), nil
	}
	return credentials{}, nil
}

func (who credentials) named() credentials {
	if who.User == "" {
		who.User = acl.DefaultName
	}
	return who
}

// An identity is what a page needs to know as it opens.
type identity struct {
	User     string `json:"user"`
	SignedIn bool   `json:"signedIn"`
	Version  string `json:"version"`
	Cluster  bool   `json:"cluster"`
	// Databases is given out because SELECT would tell it to anybody.
	Databases int `json:"databases"`
}

func (c *Console) serveSession(w http.ResponseWriter, r *http.Request) error {
	conn, err := c.connect(r)
	if err != nil {
		if statusOf(err) == http.StatusUnauthorized {
			setCookie(w, r, "")
		}
		return err
	}
	defer conn.close()
	return writeJSON(w, identity{
		User:      conn.user(),
		SignedIn:  tokenOf(r) != "",
		Version:   conn.greeting.Field("riffle_version").Text,
		Cluster:   conn.inCluster(),
		Databases: c.options.Config().Databases,
	})
}

func (c *Console) serveSignIn(w http.ResponseWriter, r *http.Request) error {
	var who credentials
	if err := readJSON(w, r, maxSignInBytes, &who); err != nil {
		return err
	}
	conn, err := c.connectAs(r, who.named(), requestTimeout)
	if err != nil {
		return err
	}
	conn.close()
	c.sessions.end(tokenOf(r))
	setCookie(w, r, c.sessions.begin(who.named(), time.Now()))
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (c *Console) serveSignOut(w http.ResponseWriter, r *http.Request) error {
	c.sessions.end(tokenOf(r))
	setCookie(w, r, "")
	w.WriteHeader(http.StatusNoContent)
	return nil
}
