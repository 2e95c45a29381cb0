package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/reeflective/readline"

	"github.com/riffledb/riffle/internal/client"
)

const (
	dim, undim  = "\x1b[2m", "\x1b[0m"
	clearScreen = "\x1b[H\x1b[2J"
)

// A prompt is a session with a person.
type prompt struct {
	*session
	shell  *readline.Shell
	manual *manual
	// consulted is the connection and user for which the manual was last sought.
	consulted reader
}

type reader struct {
	line           *line
	user, password string
}

func newPrompt(s *session) *prompt {
	p := &prompt{session: s, shell: readline.NewShell(), manual: new(manual)}
	for name, value := range map[string]any{
		"cursor-position-probe":        false, // It hangs on a terminal that does not answer.
		"completion-ignore-case":       true,
		"menu-complete-display-prefix": true,
		"enable-bracketed-paste":       true,
		"convert-meta":                 false,
		"input-meta":                   true,
		"output-meta":                  true,
	} {
		_ = p.shell.Config.Set(name, value) // It cannot fail.
	}
	_ = p.shell.Config.Bind("emacs", "\t", "menu-complete", false) // Nor can this.
	p.shell.Prompt.Primary(p.label)
	p.shell.Completer = func(line []rune, cursor int) readline.Completions {
		return readline.CompleteValuesDescribed(p.manual.complete(string(line[:cursor]))...).Suffix(" ")
	}
	p.shell.Hint.SetProvider(func(line []rune, _ int) []rune {
		if hint := p.manual.hint(string(line)); hint != "" {
			return []rune(dim + hint + undim)
		}
		return nil
	})
	h, err := openHistory(historyPath())
	if err != nil {
		s.out.note("The history is not being saved: %v", err)
	}
	p.shell.History.Add("history", h)
	return p
}

func (p *prompt) label() string {
	label := client.Printable(p.server.Addr())
	if db := p.server.DB; db != nil && *db != 0 {
		label += fmt.Sprintf("[%d]", *db)
	}
	if p.queued != nil {
		label += "(TX)"
	}
	if p.line == nil {
		label += " (not connected)"
	}
	return label + "> "
}

func (p *prompt) run() error {
	if err := p.connect(); err != nil {
		return err
	}
	var release func()
	p.interrupts, release = catchInterrupts()
	defer release()
	for {
		p.consult()
		text, err := p.shell.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		for line := range strings.FieldsFuncSeq(text, isLineEnd) {
			args, err := split([]byte(line))
			if is(args, "quit") || is(args, "exit") {
				return nil
			}
			if err == nil && len(args) > 0 {
				err = p.obey(args)
			}
			if p.complain(err); err != nil && client.Code(err) == "" {
				break // The rest of a paste may depend on this line.
			}
		}
	}
}

func (p *prompt) obey(args []string) error {
	select {
	case <-p.interrupts: // It was meant for the pager.
	default:
	}
	switch {
	case is(args, "help"):
		return p.out.page([]byte(p.manual.help(args[1:])))
	case is(args, "clear"):
		_, err := io.WriteString(p.out.out, clearScreen)
		return err
	}
	err := p.session.run(args)
	if p.line == nil && (err == nil || errors.Is(err, errInterrupted)) {
		p.out.note("")  // After the terminal's ^C.
		_ = p.connect() // The label says if it fails.
	}
	return err
}

func (p *prompt) complain(err error) {
	if err != nil && (p.out.format != jsonFormat || client.Code(err) == "") {
		p.out.note("(error) %v", err)
	}
}

// consult fetches the manual, which may be refused until the user signs in.
func (p *prompt) consult() {
	now := reader{p.line, p.server.User, p.server.Password}
	if len(p.manual.subcommands) > 0 || p.line == nil || p.queued != nil || now == p.consulted {
		return
	}
	p.consulted = now
	if docs, err := p.exchange("COMMAND", "DOCS"); err == nil {
		p.manual = parseManual(docs)
	}
}
