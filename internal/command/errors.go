package command

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/resp"
)

// Errors that several families share.
var (
	errSyntax      = resp.ErrSyntax
	errNotInteger  = resp.ErrNotInteger
	errNotFloat    = errors.New("ERR value is not a valid float")
	errNotPositive = errors.New("ERR value is out of range, must be positive")
	errNoSuchKey   = errors.New("ERR no such key")
	errOverflow    = errors.New("ERR increment or decrement would overflow")
	errNotFinite   = errors.New("ERR increment would produce NaN or Infinity")
	errNoCount     = errors.New("ERR COUNT must be > 0")
	errDBRange     = errors.New("ERR DB index is out of range")
)

func errArity(name string) error {
	return fmt.Errorf("ERR wrong number of arguments for '%s' command", name)
}

func errSubcommandArity(parent string, subcommand []byte) error {
	return fmt.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", quotableWhole(subcommand), parent)
}

func errExpireTime(name string) error {
	return fmt.Errorf("ERR invalid expire time in '%s' command", name)
}

// quotable returns as much of arg as Redis quotes in an error: up to a zero
// byte, and at most limit bytes.
func quotable(arg []byte, limit int) string {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), limit)], []byte{0})
	return string(arg)
}

// quotableWhole is [quotable] for the errors in which Redis sets no limit.
func quotableWhole(arg []byte) string { return quotable(arg, len(arg)) }
