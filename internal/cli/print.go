package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/riffledb/riffle/internal/client"
)

type format uint8

const (
	humanFormat format = iota
	rawFormat
	jsonFormat
)

// A printer shows replies.
type printer struct {
	out, notes      io.Writer
	format          format
	terminal, pages bool
}

func (p *printer) note(format string, args ...any) {
	fmt.Fprintln(p.notes, client.Printable(fmt.Sprintf(format, args...)))
}

// reports are the commands that reply with a page of text, which only RESP3 marks as such.
var reports = [][]string{
	{"info"}, {"lolwut"}, {"client", "list"}, {"client", "info"}, {"cluster", "info"}, {"cluster", "nodes"},
	{"latency", "doctor"}, {"latency", "graph"}, {"memory", "doctor"}, {"memory", "malloc-stats"},
}

// print shows the reply to a command. It leaves a refusal to its caller, but
// JSON has a line for every reply.
func (p *printer) print(args []string, reply client.Reply) error {
	if reply.Kind == client.Failure && p.format != jsonFormat {
		return nil
	}
	if reply.Kind == client.Bulk && slices.ContainsFunc(reports, func(name []string) bool { return is(args, name...) }) {
		reply.Kind = client.Verbatim
	}
	return p.page(p.render(reply))
}

// stream shows a message, which never waits in a pager.
func (p *printer) stream(reply client.Reply) error {
	_, err := p.out.Write(p.render(reply))
	return err
}

func (p *printer) render(reply client.Reply) []byte {
	switch {
	case p.format == humanFormat:
		return appendHuman(nil, reply, 0)
	case p.format == jsonFormat:
		return append(appendJSON(nil, reply), '\n')
	case p.terminal:
		return []byte(client.Printable(string(appendRaw(nil, reply))))
	}
	return appendRaw(nil, reply)
}

// page writes text, through a pager if it is too long for the screen and there is one.
func (p *printer) page(text []byte) error {
	if p.pages && !fitsScreen(text) {
		if args, err := split([]byte(cmp.Or(os.Getenv("PAGER"), "less -X"))); err == nil && len(args) > 0 {
			pager := exec.Command(args[0], args[1:]...)
			pager.Stdin, pager.Stdout, pager.Stderr = bytes.NewReader(text), p.out, p.notes
			if pager.Start() == nil {
				_ = pager.Wait() // Leaving it early is no failure.
				return nil
			}
		}
	}
	_, err := p.out.Write(text)
	return err
}

func fitsScreen(text []byte) bool {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 {
		return true
	}
	for line := range strings.Lines(string(text)) {
		if height -= 1 + max(len(line)-2, 0)/width; height <= 0 {
			return false
		}
	}
	return true
}
