package command_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/server"
)

//go:generate go test -run TestReferenceIsCurrent -rewrite

const referencePath = "../../docs/commands.md"

const referencePreamble = `<!-- Generated from the command table by "go generate ./internal/command". -->

# Commands

These are the commands that Riffle serves. They take the arguments and give the
replies of Redis 8.8. Any other command gets ` + "`ERR unknown command`" + `.

Capitals are keywords, brackets enclose what is optional, a bar separates
alternatives, and dots mean that what they follow may be repeated.
`

func TestReferenceIsCurrent(t *testing.T) {
	want := reference(server.Commands())
	if flag.Lookup("rewrite").Value.String() == "true" {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Errorf("%s is stale: run go generate ./internal/command", referencePath)
	}
}

func reference(groups []command.Group) string {
	var titles []string
	rows := map[string][]string{}
	for _, g := range groups {
		if rows[g.Title] == nil {
			titles = append(titles, g.Title)
		}
		rows[g.Title] = append(rows[g.Title], referenceRows("", g.Commands)...)
	}
	var page strings.Builder
	page.WriteString(referencePreamble)
	for _, title := range titles {
		slices.Sort(rows[title])
		fmt.Fprintf(&page, "\n## %s\n\n| Command | Arguments | What it does |\n|---|---|---|\n%s", title, strings.Join(rows[title], ""))
	}
	return page.String()
}

func referenceRows(prefix string, commands []command.Command) (rows []string) {
	for _, c := range commands {
		syntax := strings.ReplaceAll(c.Syntax, "|", `\|`)
		if syntax != "" {
			syntax = "`" + syntax + "`"
		}
		if c.Run != nil || c.Serve != nil {
			rows = append(rows, fmt.Sprintf("| %s%s | %s | %s |\n", prefix, c.Name, syntax, c.Summary))
		}
		rows = append(rows, referenceRows(c.Name+" ", c.Subcommands)...)
	}
	return rows
}
