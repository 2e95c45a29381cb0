package command

import (
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

var lolwutCommands = []Command{{
	Name: "LOLWUT", Syntax: "[VERSION version]",
	Summary: "Return a small picture, and the server's version.",
	Arity:   -1, Flags: ReadOnly | Fast, Run: runLolwut,
}}

const riffleArt = `~~~~~~~~._
  ~~~~ o  '~~._
~~~  O   o  ~~ '~~~~~~~~
`

func runLolwut(_ *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	if len(args) > 2 && is(args[1], "version") {
		if _, err := parseInt(args[2]); err != nil {
			return err
		}
	}
	w.Verbatim(riffleArt + "Riffle " + Version + ", for clients of Redis ver. " + RedisVersion + "\n")
	return nil
}
