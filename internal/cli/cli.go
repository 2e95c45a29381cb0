// Package cli is `riffle cli`: a client for one command, a pipe of them, or a
// person at a prompt.
//
// Whatever a server sends is text to it. On a terminal every control character
// is written out as an escape, in each format; only a pipe gets raw bytes.
package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/progress"
	"github.com/riffledb/riffle/internal/words"
)

// Command is the command `riffle cli`.
type Command struct {
	Args []string `arg:"" optional:"" passthrough:"partial" name:"command" help:"A command and its arguments."`

	Cluster bool `short:"c" help:"Follow a cluster's redirects."`
	RESP3   bool `short:"3" name:"resp3" help:"Speak RESP3."`
	Stdin   bool `short:"x" help:"Read the command's last argument from standard input."`

	Raw     bool `group:"Output" xor:"format" help:"Print values as they are, one to a line. This is the default for a pipe."`
	NoRaw   bool `group:"Output" xor:"format" help:"Print types, quotes and numbered items. This is the default for a terminal."`
	JSON    bool `group:"Output" xor:"format" help:"Print each reply as a line of JSON. This uses RESP3 if the server has it."`
	NoPager bool `group:"Output" help:"Do not show long replies in PAGER, or less."`

	client.Options `embed:""`
}

// Help is the long description.
func (*Command) Help() string {
	return "Runs the given command. Without one it runs the commands on standard input, one to a line, " +
		"or on a terminal shows a prompt. Flags go before the command. The status is 1 if a command is refused."
}

// Validate finds flags that make no sense together.
func (c *Command) Validate() error {
	if len(c.Args) > 0 && c.Args[0] == "--" {
		c.Args = c.Args[1:]
	}
	if c.Stdin && len(c.Args) == 0 {
		return errors.New("-x needs a command")
	}
	return nil
}

// Run runs commands until there are no more.
func (c *Command) Run() error {
	s := c.session(os.Stdout, os.Stderr)
	defer s.hangUp()
	switch {
	case len(c.Args) > 0:
		return c.runOne(s, os.Stdin)
	case progress.IsTerminal(os.Stdin) && progress.IsTerminal(os.Stdout):
		return newPrompt(s).run()
	}
	return runScript(s, os.Stdin)
}

func (c *Command) session(stdout, stderr io.Writer) *session {
	p := &printer{out: stdout, notes: stderr, terminal: progress.IsTerminal(stdout)}
	p.pages = p.terminal && !c.NoPager
	switch {
	case c.JSON:
		p.format = jsonFormat
	case c.Raw || !c.NoRaw && !p.terminal:
		p.format = rawFormat
	}
	return &session{server: c.Options, follows: c.Cluster, resp3: c.RESP3, likesRESP3: c.JSON, out: p}
}

func (c *Command) runOne(s *session, stdin io.Reader) error {
	args := c.Args
	if c.Stdin {
		last, err := io.ReadAll(stdin)
		if err != nil {
			return err
		}
		args = append(args, string(last))
	}
	return s.run(args)
}

// runScript goes on after a command that is refused, but not after one whose
// fate is unknown.
func runScript(s *session, script io.Reader) error {
	s.out.pages = false
	if err := s.connect(); err != nil {
		return err
	}
	lines := bufio.NewScanner(transform.NewReader(script, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, math.MaxInt32)
	total, refused := 0, 0
	for n := 1; lines.Scan() && lines.Err() == nil; n++ { // A failure cuts the last line short.
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")) // Joined files have these inside.
		if err := misfit(line); err != nil {
			return fmt.Errorf("stopped at line %d: %w", n, err)
		}
		args, err := split(line)
		if err == nil && len(args) == 0 {
			continue
		}
		if total++; err == nil {
			if err = s.run(args); err != nil && client.Code(err) == "" {
				return fmt.Errorf("stopped at line %d: %w", n, err)
			}
		}
		if err != nil {
			refused++
			s.out.note("line %d: %v", n, err)
		}
	}
	switch {
	case lines.Err() != nil:
		return lines.Err()
	case s.queued != nil:
		return errors.New("the input ends before the EXEC of a MULTI, so the commands since that have not run")
	case refused > 0:
		return fmt.Errorf("%d of %d commands failed", refused, total)
	}
	return nil
}

var (
	arrayHeader = regexp.MustCompile(`^\*\d+$`)
	// innerCR finds a CR with more after it, in a comment or outside quotes.
	innerCR = regexp.MustCompile(`^(\s*#.*|([^"']|"(\\.|[^"\\])*"|'(\\.|[^'\\])*')*)\r\s*\S`)
)

// misfit recognizes input that is not a command to a line, and would run as something else.
func misfit(line []byte) error {
	switch {
	case arrayHeader.Match(line):
		return errors.New("the input is in Redis's protocol, which redis-cli --pipe sends")
	case bytes.IndexByte(line, '\r') >= 0 && innerCR.Match(line):
		return errors.New("the lines end in CR alone: save the file with LF or CRLF")
	}
	return nil
}

// split returns the words of a line, of which a comment has none.
func split(line []byte) (args []string, err error) {
	if line = words.TrimBlanks(line); bytes.HasPrefix(line, []byte("#")) {
		return nil, nil
	}
	if bytes.IndexByte(line, 0) >= 0 {
		return nil, errors.New(`the line has a NUL byte: write it as "\x00"`)
	}
	fields, err := words.Split(line)
	for _, field := range fields {
		args = append(args, string(field))
	}
	return args, err
}

// catchInterrupts diverts Ctrl-C to a channel until release is called.
func catchInterrupts() (interrupts chan os.Signal, release func()) {
	interrupts = make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	return interrupts, func() { signal.Stop(interrupts) }
}
