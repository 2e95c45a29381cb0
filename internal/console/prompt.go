package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/words"
)

const (
	// recheckInterval is how long a silent prompt can outlive its session.
	recheckInterval = 5 * time.Second
	// MONITOR and busy channels send more than a page can draw.
	messagesPerSecond = 200

	statusSignedOut websocket.StatusCode = 4401
)

// A prompt is a WebSocket joined to one connection, which keeps its database,
// transaction and subscriptions. Lines go in, and replies come out whenever the
// server sends them. Nothing waits for a reply, so no command can hang it, and
// hanging up cancels whatever is blocked.
type prompt struct {
	socket *websocket.Conn
	conn   *conn
	// recheck fails if the user could not sign in now.
	recheck func() error
}

func (c *Console) servePrompt(w http.ResponseWriter, r *http.Request) error {
	who, err := c.credentialsOf(r)
	if err != nil {
		return err
	}
	conn, err := c.connectAs(r, who, sessionLifetime)
	if err != nil {
		return err
	}
	defer conn.close()
	c.running.Add(1)
	defer c.running.Done()
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has answered.
	}
	socket.SetReadLimit(-1) // It would hang up, and so end a MULTI block. readLine has the limit.
	p := prompt{socket, conn, func() error {
		fresh, err := c.connect(r)
		if err == nil {
			fresh.close()
		}
		return err
	}}
	p.run(r.Context())
	return nil
}

// run returns when either side hangs up, or the session ends.
func (p *prompt) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var first sync.Once
	var running sync.WaitGroup
	for _, part := range []func(context.Context) error{p.passLines, p.passReplies, p.watchSession} {
		running.Go(func() {
			err := part(ctx)
			first.Do(func() {
				p.conn.close()
				p.hangUp(err)
				cancel()
			})
		})
	}
	running.Wait()
	cancel()
}

func (p *prompt) hangUp(cause error) {
	if statusOf(cause) == http.StatusUnauthorized {
		p.socket.Close(statusSignedOut, "")
	} else {
		_ = p.socket.CloseNow() // It fails if the page has hung up first.
	}
}

func (p *prompt) passLines(ctx context.Context) error {
	for {
		line, err := p.readLine(ctx)
		if err == nil {
			err = p.recheck()
		}
		if err == nil {
			err = p.passLine(ctx, line)
		}
		if err != nil {
			return err
		}
	}
}

// readLine keeps only enough of a line that is too long to show that it is.
func (p *prompt) readLine(ctx context.Context) ([]byte, error) {
	_, message, err := p.socket.Reader(ctx)
	if err != nil {
		return nil, err
	}
	line, err := io.ReadAll(io.LimitReader(message, maxBodyBytes+1))
	if err == nil && len(line) > maxBodyBytes {
		_, err = io.Copy(io.Discard, message)
	}
	return line, err
}

func (p *prompt) passLine(ctx context.Context, line []byte) error {
	args, err := words.Split(line)
	if len(line) > maxBodyBytes {
		err = fmt.Errorf("the line is longer than %d bytes", maxBodyBytes)
	} else if err == nil && len(args) == 0 {
		err = errors.New("no command")
	}
	if err != nil {
		return p.say(ctx, client.Failure, "Nothing was sent: "+err.Error())
	}
	p.conn.Out.Buf = resp.AppendRequest(p.conn.Out.Buf, args...)
	return p.conn.Flush()
}

// passReplies keeps reading in a flood, so that none builds up in the server.
func (p *prompt) passReplies(ctx context.Context) error {
	var second time.Time
	for messages := 0; ; {
		r, err := newAllowance().read(p.conn.In, 0)
		if err != nil {
			return err
		}
		if time.Since(second) >= time.Second {
			second, messages = time.Now(), 0
		}
		unasked := r.Kind == string(rune(client.Push)) || r.Kind == string(rune(client.Status))
		if unasked {
			messages++
		}
		switch {
		case !unasked || messages <= messagesPerSecond:
			err = p.send(ctx, r)
		case messages == messagesPerSecond+1:
			err = p.say(ctx, notice, fmt.Sprintf("Over %d messages a second: the rest of this second's are not shown.", messagesPerSecond))
		}
		if err != nil {
			return err
		}
	}
}

func (p *prompt) watchSession(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(recheckInterval):
		}
		if err := p.recheck(); err != nil {
			return err
		}
	}
}

// notice is the kind of a remark that is no reply.
const notice client.Kind = 'i'

func (p *prompt) say(ctx context.Context, kind client.Kind, text string) error {
	return p.send(ctx, reply{Kind: string(rune(kind)), Text: octets(text)})
}

func (p *prompt) send(ctx context.Context, r reply) error {
	ctx, cancel := context.WithTimeout(ctx, idleTimeout)
	defer cancel()
	return wsjson.Write(ctx, p.socket, r)
}
