package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/riffledb/riffle/internal/client"
)

// A manual is what COMMAND DOCS says of a command, or of all of them.
type manual struct {
	name, summary string
	syntax        syntax
	subcommands   map[string]*manual // By their last word, in capitals.
}

func parseManual(docs client.Reply) *manual {
	all := &manual{subcommands: map[string]*manual{}}
	for pairs := docs.Items; len(pairs) >= 2; pairs = pairs[2:] {
		m := parseManual(pairs[1].Field("subcommands"))
		m.name = strings.ToUpper(oneLine(strings.ReplaceAll(pairs[0].Text, "|", " ")))
		m.summary, m.syntax = oneLine(pairs[1].Field("summary").Text), parseSyntax(pairs[1].Field("arguments"))
		all.subcommands[m.name[strings.LastIndexByte(m.name, ' ')+1:]] = m
	}
	return all
}

// find returns the command that words start with, and the rest of them.
func (m *manual) find(words []string) (*manual, []string) {
	if len(words) > 0 {
		if sub := m.subcommands[strings.ToUpper(words[0])]; sub != nil {
			return sub.find(words[1:])
		}
	}
	return m, words
}

// typed returns the finished words of a line, and the one that is being typed.
func typed(line string) (finished []string, current string) {
	for _, ending := range []string{"", `"`, `'`} {
		// The added letter joins the current word, or shows that there is none.
		if words, err := split([]byte(line + "x" + ending)); err == nil && len(words) > 0 {
			last := len(words) - 1
			return words[:last], strings.TrimSuffix(words[last], "x")
		}
	}
	return nil, line
}

// hint returns the syntax of what is still to come in a line.
func (m *manual) hint(line string) string {
	words, current := typed(line)
	if current != "" {
		words = append(words, current)
	}
	command, args := m.find(words)
	if len(command.subcommands) > 0 || len(args) == 0 || current == "" {
		return command.syntax.after(args).String()
	}
	// A keyword that is half typed is not a value.
	before := command.syntax.after(args[:len(args)-1])
	if slices.ContainsFunc(before.keywords(), func(k string) bool { return len(k) > len(current) && hasPrefixFold(k, current) }) {
		return before.String()
	}
	return before.after([]string{current}).String()
}

func hasPrefixFold(s, prefix string) bool {
	return strings.HasPrefix(strings.ToUpper(s), strings.ToUpper(prefix))
}

// complete returns each word that the line's last could become, followed by its
// description. They are in small letters if the line starts so.
func (m *manual) complete(line string) (described []string) {
	words, current := typed(line)
	if is(words, "help") {
		words = words[1:]
	}
	command, args := m.find(words)
	candidates := command.syntax.after(args).keywords()
	if len(args) == 0 {
		candidates = slices.AppendSeq(candidates, maps.Keys(command.subcommands))
	}
	slices.Sort(candidates)
	for _, word := range slices.Compact(candidates) {
		if !hasPrefixFold(word, current) {
			continue
		}
		summary := ""
		if sub := command.subcommands[word]; sub != nil {
			summary = sub.summary
		}
		if model := current + line; model != "" && unicode.IsLower(rune(model[0])) {
			word = strings.ToLower(word)
		}
		described = append(described, word, summary)
	}
	return described
}

const promptHelp = `Type a command. Tab completes it, and its syntax shows below the line.

  help COMMAND   Describe a command.
  clear          Clear the screen.
  quit           Leave, as Ctrl-D does.
  Ctrl-R         Search the history.
  Ctrl-C         Drop the line, or stop waiting for a reply.
`

// help describes a command and its subcommands.
func (m *manual) help(words []string) string {
	command, _ := m.find(words)
	switch {
	case len(words) == 0:
		return promptHelp
	case command == m:
		return fmt.Sprintf("The server does not describe %+q.\n", words[0])
	}
	text := fmt.Sprintf("%s\n    %s\n", strings.TrimSpace(command.name+" "+command.syntax.String()), command.summary)
	for _, name := range slices.Sorted(maps.Keys(command.subcommands)) {
		text += command.help([]string{name})
	}
	return text
}
