package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/client"
)

const maxRedirects = 16

var errInterrupted = errors.New("interrupted; the command may still have taken effect")

// A session is a conversation with a server. It remembers the user, database
// and protocol that commands have chosen, so that it can outlast a connection.
type session struct {
	server            client.Options
	follows           bool
	resp3, likesRESP3 bool
	out               *printer
	// interrupts is nil if Ctrl-C ends the process.
	interrupts chan os.Signal

	line *line // Nil while there is no connection.
	// A transaction is open while queued is not nil. Like a WATCH, it is lost with the connection.
	queued   [][]string
	watching bool
}

// A line is a connection that is always being read, so that its end is noticed
// before a command is sent.
type line struct {
	*client.Conn
	replies chan client.Reply
	err     error // Why replies has been closed.
}

func (l *line) listen() {
	defer close(l.replies)
	for {
		var reply client.Reply
		if reply, l.err = l.Receive(); l.err != nil {
			return
		}
		l.replies <- reply
	}
}

func (s *session) connect() error {
	c, err := s.server.Dial(context.Background())
	if err != nil {
		return err
	}
	s.line = &line{Conn: c, replies: make(chan client.Reply, 64)}
	go s.line.listen()
	if !s.resp3 && !s.likesRESP3 {
		return nil
	}
	reply, err := s.exchange("HELLO", "3")
	if err == nil && s.resp3 && client.Code(reply.Err()) != "NOAUTH" {
		err = reply.Err()
	}
	if err != nil {
		s.hangUp()
		return fmt.Errorf("cannot switch to RESP3: %w", err)
	}
	return nil
}

func (s *session) hangUp() {
	if s.line != nil {
		s.line.Close()
		for range s.line.replies {
		}
	}
	s.line, s.queued, s.watching = nil, nil, false
}

// ready prints what has been pushed meanwhile, and connects again if need be.
func (s *session) ready() error {
	for s.line != nil {
		select {
		default:
			return nil
		case reply, open := <-s.line.replies:
			if open {
				if err := s.out.stream(reply); err != nil {
					return err
				}
				continue
			}
		}
		lost := s.queued != nil || s.watching
		if s.hangUp(); lost {
			return errors.New("not sent: the connection was lost, and with it the MULTI or WATCH")
		}
	}
	return s.connect()
}

// receive hangs up if it fails: that is also the way to end a blocked command.
func (s *session) receive() (reply client.Reply, err error) {
	select {
	case <-s.interrupts:
		err = errInterrupted
	case reply, open := <-s.line.replies:
		if open {
			return reply, nil
		}
		err = s.line.err
	}
	s.hangUp()
	return reply, err
}

// exchange sends a command, never more than once, and returns its reply.
func (s *session) exchange(args ...string) (client.Reply, error) {
	if s.line.Send(args...); s.line.Flush() != nil {
		s.line.Close() // The reader will say why.
	}
	for {
		reply, err := s.receive()
		if reply.Kind != client.Push || strings.EqualFold(reply.Item(0).Text, args[0]) {
			return reply, err
		}
		if err := s.out.stream(reply); err != nil {
			s.hangUp() // The reply is still to come.
			return reply, err
		}
	}
}

// ask is exchange with whichever server has the answer.
func (s *session) ask(args ...string) (reply client.Reply, err error) {
	if err := s.ready(); err != nil {
		return reply, err
	}
	for range maxRedirects {
		reply, err = s.exchange(args...)
		addr, once := client.Redirect(reply.Err())
		if addr == "" || !s.follows || s.queued != nil || s.watching {
			break
		}
		if err := s.moveTo(addr, once); err != nil {
			return reply, err
		}
	}
	return reply, err
}

func (s *session) moveTo(addr string, asking bool) error {
	there, err := s.server.At(addr)
	if err != nil {
		return err
	}
	if s.out.terminal {
		s.out.note("-> Redirected to %s", there.Addr())
	}
	here := s.server
	s.hangUp()
	s.server = there
	if err = s.connect(); err != nil {
		s.server = here
	} else if asking {
		_, err = s.exchange("ASKING")
	}
	return err
}

// is reports whether args starts with the given words, in any case.
func is(args []string, start ...string) bool {
	return len(args) >= len(start) && slices.EqualFunc(args[:len(start)], start, strings.EqualFold)
}

// run runs a command and prints what comes of it. A refusal is returned as a [client.Error].
func (s *session) run(args []string) error {
	name := strings.ToLower(args[0])
	if name == "sync" || name == "psync" || is(args, "client", "reply") && !is(args[2:], "on") {
		return errors.New("not sent: the command has no reply that could be shown")
	}
	reply, err := s.ask(args...)
	if name == "shutdown" && errors.Is(err, client.ErrClosed) {
		return nil
	}
	if err != nil {
		return err
	}
	s.learn(args, reply)
	if err := s.out.print(args, reply); err != nil || reply.Err() != nil || s.queued != nil {
		return errors.Join(reply.Err(), err)
	}
	switch name {
	case "subscribe", "psubscribe", "ssubscribe", "monitor":
		return s.relay()
	case "unsubscribe", "punsubscribe", "sunsubscribe":
		for i := 2; i < len(args) && err == nil; i++ { // Each channel gets a reply.
			if reply, err = s.receive(); err == nil {
				err = s.out.stream(reply)
			}
		}
	}
	return err
}

// relay prints messages until Ctrl-C.
func (s *session) relay() error {
	if s.interrupts == nil {
		var release func()
		s.interrupts, release = catchInterrupts()
		defer release()
	}
	if s.out.terminal {
		s.out.note("Listening. Press Ctrl-C to stop.")
	}
	for {
		reply, err := s.receive()
		if err == nil {
			err = s.out.stream(reply)
		}
		if errors.Is(err, errInterrupted) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// learn notes what a command has done to the connection.
func (s *session) learn(args []string, reply client.Reply) {
	switch name := strings.ToLower(args[0]); {
	case name == "exec" && s.queued != nil:
		queued := s.queued
		s.queued, s.watching = nil, false
		for i, result := range reply.Items[:min(len(queued), len(reply.Items))] {
			s.learn(queued[i], result)
		}
	case reply.Err() != nil:
	case s.queued != nil && reply.Text == "QUEUED":
		s.queued = append(s.queued, args)
	case name == "multi":
		s.queued = [][]string{}
	case name == "discard", name == "unwatch":
		s.queued, s.watching = nil, false
	case name == "watch":
		s.watching = true
	case name == "select":
		db, _ := strconv.Atoi(args[len(args)-1]) // The server has accepted it.
		s.server.DB = &db
	case name == "auth":
		s.signedIn(args[1:])
	case name == "hello" && len(args) > 1:
		s.resp3, s.likesRESP3 = args[1] == "3", false
		if at := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "auth") }); at > 0 && at+2 < len(args) {
			s.signedIn(args[at+1 : at+3])
		}
	case name == "reset":
		s.queued, s.watching, s.resp3, s.likesRESP3, s.server.DB = nil, false, false, false, nil
		s.signedIn(nil)
	case name == "quit":
		s.hangUp()
	}
}

// signedIn takes a password, or a user and a password, or neither.
func (s *session) signedIn(credentials []string) {
	both := append([]string{"", ""}, credentials...)[len(credentials):]
	s.server.User, s.server.Password = both[0], both[1]
}
