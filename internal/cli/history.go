package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reeflective/readline"

	"github.com/riffledb/riffle/internal/client"
)

const historySize = 1000

// A history is the lines typed at this prompt and earlier ones, but for those
// that may hold a password. Its file is for its owner alone.
type history struct {
	readline.History
	path string // Empty if there is to be no file.
}

func historyPath() string {
	if path, set := os.LookupEnv("RIFFLE_HISTORY"); set {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".riffle_history")
}

// openHistory returns a history that works even if its file does not.
func openHistory(path string) (*history, error) {
	h := &history{History: readline.NewInMemoryHistory()}
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return h, nil
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return h, err
	}
	lines := strings.Split(string(text), "\n")
	kept := strings.Join(lines[max(len(lines)-1-historySize, 0):], "\n")
	if _, err := h.Write(kept); err != nil {
		return h, err
	}
	if h.path = path; len(lines) > 2*historySize {
		return h, h.save(kept, os.O_TRUNC)
	}
	return h, nil
}

// secretive matches commands that carry a password, even mistyped or after
// something else, at the price of forgetting some that do not.
var secretive = regexp.MustCompile(`(?i)(^|\s)auth2?(\s|$)|\bsetuser\b|\b(config|sentinel)\s.*(pass|auth|secret)\S*\s+\S|^ `)

// Write adds the lines of text, of which a paste can have many.
func (h *history) Write(text string) (n int, err error) {
	for line := range strings.FieldsFuncSeq(text, isLineEnd) {
		if isSecret(line) || client.Printable(line) != line {
			continue
		}
		if _, err = h.History.Write(line); err == nil && h.path != "" {
			err = h.save(line+"\n", os.O_APPEND)
		}
		if err != nil {
			h.path = ""
			return h.Len(), fmt.Errorf("the history is not being saved: %w", err)
		}
	}
	return h.Len(), nil
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

func isSecret(line string) bool {
	words, _ := split([]byte(line)) // A line that does not split is judged as it stands.
	return secretive.MatchString(line) || secretive.MatchString(strings.Join(words, " "))
}

func (h *history) save(text string, mode int) error {
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	if err = f.Chmod(0o600); err == nil {
		_, err = f.WriteString(text)
	}
	return errors.Join(err, f.Close())
}
