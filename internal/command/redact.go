package command

import (
	"slices"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/resp"
)

var redacted = []byte("(redacted)")

// redact returns args as others may see them: without secrets. It goes by what
// the arguments look like, so that a call which fails gives nothing away either.
func redact(c *Command, args resp.Args) resp.Args {
	shown := args
	hide := func(from, count int) {
		if &shown[0] == &args[0] {
			shown = slices.Clone(args)
		}
		for i := from; i < min(from+count, len(args)); i++ {
			shown[i] = redacted
		}
	}
	switch c.fullName {
	case "auth":
		hide(1, len(args))
	case "acl|setuser", "acl|getuser", "acl|deluser":
		hide(2, len(args))
	case "config|set":
		for i, arg := range args {
			if config.IsSecret(string(arg)) {
				hide(i+1, 1)
			}
		}
	case "hello":
		for i, arg := range args {
			if is(arg, "auth") {
				hide(i+1, 2)
			}
		}
	case "migrate":
		const firstOption = 6
		for i := firstOption; i < len(args) && !is(args[i], "keys"); i++ {
			if is(args[i], "auth") {
				hide(i+1, 1)
				i++
			} else if is(args[i], "auth2") {
				hide(i+1, 2)
				i += 2
			}
		}
	}
	return shown
}
