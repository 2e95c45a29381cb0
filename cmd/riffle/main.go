// Riffle is a Redis-compatible data server.
package main

import (
	"fmt"
	"os"

	"github.com/riffledb/riffle/internal/command"
)

const usage = `Usage: riffle [redis.conf | -] [--setting value ...]
       riffle check DIR [--repair]

Runs a Redis-compatible server, by default on 127.0.0.1:6379. It takes
redis-server's arguments: a configuration file (- for standard input), and then
any settings, which override the file's.

Examples:
  riffle
  riffle /etc/redis/redis.conf
  riffle --port 7000 --bind 127.0.0.1 10.0.0.5 --requirepass secret

Options:
  -h, --help      Show this text.
  -v, --version   Show the version.

The settings are described in docs/configuration.md.
`

func main() {
	args, run := os.Args[1:], serve
	if len(args) > 0 {
		switch args[0] {
		case "check":
			args, run = args[1:], func(args []string) error { return check(args, os.Stdout) }
		case "-h", "--help":
			fmt.Print(usage)
			return
		case "-v", "--version":
			fmt.Printf("Riffle server v=%s (compatible with Redis %s)\n", command.Version, command.RedisVersion)
			return
		}
	}
	if err := run(args); err != nil {
		fmt.Fprintln(os.Stderr, "riffle:", err)
		os.Exit(1)
	}
}
