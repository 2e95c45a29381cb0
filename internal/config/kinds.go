package config

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/number"
)

// A kind is the type of a setting. It checks a value and returns its normal
// form, the one that CONFIG GET shows. Its errors are Redis's texts.
type kind func(value string) (normal string, err error)

var (
	natural32  = integer(0, maxInt32)
	natural64  = integer(0, maxInt64)
	positive32 = integer(1, maxInt32)
	positive64 = integer(1, maxInt64)
	signed32   = integer(math.MinInt32, maxInt32)
	threshold  = integer(-1, maxInt64) // -1 is never.
	port       = integer(0, math.MaxUint16)
	size       = sizeFrom(0)
)

// and narrows k to the values that ok accepts in normal form.
func (k kind) and(ok func(string) bool, complaint string) kind {
	return func(value string) (string, error) {
		normal, err := k(value)
		if err == nil && !ok(normal) {
			err = errors.New(complaint)
		}
		return normal, err
	}
}

// or widens k by one word, which stands for normal.
func (k kind) or(word, normal string) kind {
	return func(value string) (string, error) {
		if strings.EqualFold(value, word) {
			return normal, nil
		}
		return k(value)
	}
}

var text kind = func(value string) (string, error) { return value, nil }

func yesNo(value string) (string, error) {
	if value = strings.ToLower(value); value != "yes" && value != "no" {
		return "", errors.New("argument must be 'yes' or 'no'")
	}
	return value, nil
}

func integer(lo, hi int64) kind {
	return func(value string) (string, error) {
		n, ok := number.ParseInt([]byte(value))
		switch {
		case !ok:
			return "", errors.New("argument couldn't be parsed into an integer")
		case n < lo || n > hi:
			return "", outOfRange(lo, hi)
		}
		return value, nil
	}
}

func outOfRange(lo, hi int64) error {
	return fmt.Errorf("argument must be between %d and %d inclusive", lo, hi)
}

// clamped takes any natural number, and moves it into a range.
func clamped(lo, hi int) kind {
	return func(value string) (string, error) {
		normal, err := natural32(value)
		n, _ := strconv.Atoi(normal)
		return strconv.Itoa(min(max(n, lo), hi)), err
	}
}

func isPowerOfTwo(value string) bool {
	n, _ := strconv.Atoi(value)
	return n&(n-1) == 0
}

func permissions(value string) (string, error) {
	n, err := strconv.ParseInt(value, 8, 64)
	switch {
	case err != nil:
		return "", errors.New("argument couldn't be parsed as an octal number")
	case n < 0 || n > 0o777:
		return "", outOfRange(0, 777)
	}
	return strconv.FormatInt(n, 8), nil
}

var sizeUnits = map[string]uint64{
	"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30,
}

// sizeFrom takes a number of bytes, with or without a unit.
func sizeFrom(lo int64) kind {
	return func(value string) (string, error) {
		suffix := strings.TrimLeft(value, "0123456789")
		unit, ok := sizeUnits[strings.ToLower(suffix)]
		if !ok {
			return "", errors.New("argument must be a memory value")
		}
		n, err := strconv.ParseUint("0"+strings.TrimSuffix(value, suffix), 10, 64)
		if err != nil || n > maxInt64/unit || int64(n*unit) < lo {
			return "", outOfRange(lo, maxInt64)
		}
		return strconv.FormatUint(n*unit, 10), nil
	}
}

func sizeOrPercent(value string) (string, error) {
	if normal, err := size(value); err == nil {
		return normal, nil
	}
	digits, isPercent := strings.CutSuffix(value, "%")
	switch n, ok := number.ParseInt([]byte(digits)); {
	case !isPercent || !ok || n < 0:
		return "", errors.New("argument must be a memory or percent value")
	case n > 100:
		return "", errors.New("percentage argument must be less or equal to 100")
	case n == 0:
		return "0", nil
	}
	return value, nil
}

// oneOf takes one of the choices, which spaces separate.
func oneOf(choices string) kind {
	words := strings.Fields(choices)
	return func(value string) (string, error) {
		i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, value) })
		if i < 0 {
			return "", notAmong(choices)
		}
		return words[i], nil
	}
}

func notAmong(choices string) error {
	return errors.New("argument(s) must be one of the following: " + strings.ReplaceAll(choices, " ", ", "))
}

// someOf takes any of the choices, the first of which stands for none, and any
// of those that only Valkey has.
func someOf(choices string, valkeyChoices ...string) kind {
	words := append(strings.Fields(choices), valkeyChoices...)
	return func(value string) (string, error) {
		given := strings.Split(strings.ToLower(value), " ")
		for _, word := range given {
			if !slices.Contains(words, word) {
				return "", notAmong(choices)
			}
		}
		chosen := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return !slices.Contains(given, word) })
		if len(chosen) == 0 {
			return words[0], nil
		}
		return strings.Join(chosen, " "), nil
	}
}

var shutdownOptions = someOf("default save nosave now force", "safe", "failover").and(
	func(options string) bool { return !strings.HasPrefix(options, "save nosave") },
	"shutdown options SAVE and NOSAVE can't be used simultaneously")

var directory = text.and(shorterThan(4096), "the path is too long")

// baseName takes the name of a file or directory, without a path.
func baseName(setting, noun string) kind {
	return text.
		and(func(name string) bool { return name != "" }, setting+" can't be empty").
		and(func(name string) bool { return !strings.ContainsAny(name, `/\`) },
			setting+" can't be a path, just a "+noun)
}

func matches(pattern string) func(string) bool { return regexp.MustCompile(pattern).MatchString }

func shorterThan(n int) func(string) bool { return func(s string) bool { return len(s) < n } }

func isIP(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil
}

const notAHostname = "Hostnames may only contain alphanumeric characters, hyphens or dots"

var (
	isHostname = matches(`^[[:alnum:].-]*$`)

	hostname = text.and(shorterThan(256), "Hostnames must be less than 256 characters").and(isHostname, notAHostname)
	hostOrIP = text.and(shorterThan(46), "Hostnames for cluster-announce-ip must be less than 46 characters").
			and(func(s string) bool { return isIP(s) || isHostname(s) }, notAHostname)
	ipAddress = text.and(isIP, "argument must be an IP address").or("", "")
	nodeName  = text.and(matches(`^[^\x00- \x7f!#$%&()*+,:;<=>?@[\]^{|}~"'\\]*$`),
		"Announced human node name contained invalid character")
	titleTemplate = text.and(
		matches(`^([^{]|\{\{|\{(title|listen-addr|server-mode|config-file|port|tls-port|unixsocket)\})+$`),
		"template format is invalid or contains unknown variables")
)

// An Audience is the clients that may do something: "yes" is all, "local" those
// on the loopback interface or a Unix socket, and "no" none.
type Audience string

// Includes reports whether a client, local or not, is among them.
func (a Audience) Includes(local bool) bool { return a == "yes" || a == "local" && local }
