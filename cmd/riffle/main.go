// Riffle is a Redis-compatible data server, and the tools that go with it.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/riffledb/riffle/internal/cli"
	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/transfer"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

const overview = `Usage: riffle [redis.conf | -] [--setting value ...]
       riffle <command> [flags]

Without a command, runs a Redis-compatible server, by default on 127.0.0.1:6379.
It takes redis-server's arguments: a configuration file (- for standard input),
and then any settings, which override the file's. They are described in
docs/configuration.md.

Examples:
  riffle
  riffle /etc/redis/redis.conf
  riffle --port 7000 --bind 127.0.0.1 10.0.0.5 --requirepass secret

Options:
  -h, --help      Show this text.
  -v, --version   Show the version.

Commands:
`

const overviewEnd = `
"riffle <command> --help" describes a command. The exit status is 0 for success,
1 for failure, and 2 for a mistake in a command's usage.
`

// commands is the tree of subcommands. Each has a method Run() error.
type commands struct {
	Help helpFlag `help:"Show this text."`

	CLI     cli.Command     `cmd:"" name:"cli" help:"Run commands on a server, or open a prompt."`
	Export  transfer.Export `cmd:"" help:"Write a server's data to an RDB or JSON Lines file."`
	Import  transfer.Import `cmd:"" help:"Add the data in an RDB or JSON Lines file to a server."`
	Cluster clusterCommand  `cmd:"" help:"Create, inspect or change a cluster, or run one on this machine."`
	Check   checkCommand    `cmd:"" help:"Verify or repair the files of a stopped server."`
}

// A helpFlag stands in for kong's, whose -h is needed for the host.
type helpFlag bool

// BeforeReset runs before kong finds fault with the rest of the command line.
func (helpFlag) BeforeReset(ctx *kong.Context) error {
	err := ctx.PrintUsage(false)
	if err == nil {
		ctx.Exit(0)
	}
	return err
}

func main() {
	err := run(os.Args[1:])
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok {
		exit(exitUsage, "%v\nUsage: riffle %s\nAdd --help for more.", err, mistake.Context.Selected().Summary())
	}
	switch {
	case errors.Is(err, errNoSuchCommand):
		exit(exitUsage, "%v\nriffle --help lists the commands.", err)
	case client.Code(err) == "NOAUTH":
		exit(exitFailure, "%v\nGive the password in RIFFLE_PASSWORD, or with -a.", err)
	case err != nil:
		exit(exitFailure, "%v", err)
	}
}

func exit(status int, format string, args ...any) {
	fmt.Fprintln(os.Stderr, "riffle:", client.Printable(fmt.Sprintf(format, args...)))
	os.Exit(status)
}

var errNoSuchCommand = errors.New("is neither a command nor a configuration file")

// isStrayWord reports whether arg looks like a command's name, and names no file.
func isStrayWord(arg string) bool {
	_, err := os.Stat(arg)
	return errors.Is(err, fs.ErrNotExist) && arg != "" && !strings.ContainsFunc(arg, func(r rune) bool { return !unicode.IsLetter(r) })
}

// isSetting lets most servers start without the parser, whose garbage would stay resident.
func isSetting(arg string) bool {
	return strings.HasPrefix(arg, "--") && arg != "--help" && arg != "--version"
}

// run leaves to the server whatever does not start with a command's name:
// redis-server's arguments follow no grammar that kong has.
func run(args []string) error {
	if len(args) == 0 || isSetting(args[0]) {
		return serve(args)
	}
	if args[0] == "help" {
		args = append(args[1:], "--help")
	}
	parser := kong.Must(new(commands), kong.Name("riffle"), kong.NoDefaultHelp(),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}))
	switch first := args[0]; {
	case first == "-h" || first == "--help":
		printOverview(parser.Model.Children)
		return nil
	case first == "-v" || first == "--version":
		fmt.Printf("Riffle server v=%s (compatible with Redis %s)\n", command.Version, command.RedisVersion)
		return nil
	case !slices.ContainsFunc(parser.Model.Children, func(c *kong.Node) bool { return c.Name == first }):
		if isStrayWord(first) {
			return fmt.Errorf("%q %w", first, errNoSuchCommand)
		}
		return serve(args)
	}
	ctx, err := parser.Parse(args)
	if err != nil {
		return err
	}
	return ctx.Run()
}

func printOverview(commands []*kong.Node) {
	fmt.Print(overview)
	for _, c := range commands {
		fmt.Printf("  %-9s %s\n", c.Name, c.Help)
	}
	fmt.Print(overviewEnd)
}
