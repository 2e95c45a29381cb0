package config

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/number"
)

// The kinds in this file each serve one setting with a syntax of its own.

// splitList is strict about spaces, as CONFIG SET is.
func splitList(value string) []string {
	if value == "" {
		return nil
	}
	return strings.Split(value, " ")
}

func joinLists(a, b string) string { return strings.TrimSpace(a + " " + b) }

// resolve returns path as seen from dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// normalizeInt rewrites *word in normal form, if it is an integer in range.
func normalizeInt(word *string, lo, hi int64) bool {
	n, err := strconv.ParseInt(*word, 10, 64)
	*word = strconv.FormatInt(n, 10)
	return err == nil && lo <= n && n <= hi
}

func normalizeSize(word *string) bool {
	var err error
	*word, err = size(*word)
	return err == nil
}

var addresses = text.and(func(value string) bool { return len(splitList(value)) <= 16 },
	"Too many bind addresses specified.")

func primaryAddress(value string) (string, error) {
	words := splitList(value)
	switch {
	case value == "", strings.EqualFold(value, "no one"):
		return "", nil
	case len(words) != 2:
		return "", errArgumentCount
	case !normalizeInt(&words[1], 0, 65535):
		return "", errors.New("Invalid master port")
	}
	return strings.Join(words, " "), nil
}

// savePoints takes pairs of seconds and changes.
func savePoints(value string) (string, error) {
	words := splitList(value)
	for pair := range slices.Chunk(words, 2) {
		if len(pair) < 2 || !normalizeInt(&pair[0], 1, maxInt64) || !normalizeInt(&pair[1], 0, maxInt64) {
			return "", errors.New("Invalid save parameters")
		}
	}
	return strings.Join(words, " "), nil
}

// bufferLimits takes groups of class, hard limit, soft limit and seconds. The
// last group for each class counts.
func bufferLimits(value string) (string, error) {
	words := splitList(strings.ToLower(value))
	if len(words)%4 != 0 {
		return "", errors.New("Wrong number of arguments in buffer limit configuration.")
	}
	classes := []string{"normal", "slave", "pubsub"}
	limits := make([]string, len(classes))
	for group := range slices.Chunk(words, 4) {
		if group[0] == "replica" {
			group[0] = "slave"
		}
		class := slices.Index(classes, group[0])
		if class < 0 {
			return "", errors.New("Invalid client class specified in buffer limit configuration.")
		}
		if !normalizeSize(&group[1]) || !normalizeSize(&group[2]) || !normalizeInt(&group[3], 0, maxInt32) {
			return "", errors.New("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
		}
		limits[class] = strings.Join(group, " ")
	}
	return strings.Join(limits, " "), nil
}

func oomScores(value string) (string, error) {
	words := splitList(value)
	if len(words) != 3 {
		return "", errArgumentCount
	}
	for i := range words {
		if !normalizeInt(&words[i], -2000, 2000) {
			return "", errors.New("Invalid oom-score-adj-values, elements must be between -2000 and 2000.")
		}
	}
	return strings.Join(words, " "), nil
}

func percentiles(value string) (string, error) {
	words := splitList(value)
	for i, word := range words {
		p, ok := number.ParseFloat([]byte(word))
		switch {
		case !ok:
			return "", errors.New("Invalid latency-tracking-info-percentiles parameters")
		case p < 0 || p > 100:
			return "", errors.New("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
		}
		words[i] = strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(p, 'f', 6, 64), "0"), ".")
	}
	return strings.Join(words, " "), nil
}

// hiddenByA are classes of event that are not part of A, yet Redis does not show them beside it.
const hiddenByA = "noc"

func shownEventClasses(letters string) string {
	if rest, all := strings.CutPrefix(letters, "A"); all {
		return "A" + strings.TrimLeft(rest, hiddenByA)
	}
	return letters
}

// eventClasses takes the letters of notify-keyspace-events.
func eventClasses(value string) (string, error) {
	const (
		dataClasses = "g$lshzxetda" // What A stands for.
		others      = "KEmSTIV"
	)
	if strings.Trim(value, "A"+dataClasses+hiddenByA+others) != "" {
		return "", errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
	}
	given := func(letters string) string {
		return strings.Map(func(letter rune) rune {
			if strings.ContainsRune(value, letter) {
				return letter
			}
			return -1
		}, letters)
	}
	if given("A") != "" || given(dataClasses) == dataClasses {
		return "A" + given(hiddenByA+others), nil
	}
	return given(dataClasses + hiddenByA + others), nil
}
