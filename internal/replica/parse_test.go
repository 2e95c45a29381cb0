package replica

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/resp"
)

func TestBacklogHoldsTheEndOfTheStream(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b backlog
		var stream []byte
		for step := range 20 {
			more := bytes.Repeat([]byte{byte(step)}, rapid.SampledFrom([]int{0, 1, 100, chunkSize - 1, chunkSize, 3 * chunkSize / 2}).Draw(t, "size"))
			stream = append(stream, more...)
			b.append(more)
			needed := rapid.Int64Range(b.start, b.end).Draw(t, "needed")
			if b.dropBefore(needed); !b.has(needed) || needed-b.start >= chunkSize {
				t.Fatalf("it starts at %d, and was to keep %d", b.start, needed)
			}
			limit := rapid.IntRange(0, 3*chunkSize).Draw(t, "limit")
			if !bytes.Equal(b.read(nil, needed, limit), stream[needed:min(int(needed)+limit, len(stream))]) {
				t.Fatalf("%d bytes from %d differ", limit, needed)
			}
		}
	})
}

// A trickle gives at most so many bytes a read.
type trickle struct {
	io.Reader
	most int
}

func (r trickle) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), r.most)]) }

// readAll returns the bytes that a reader gave out in batches, and their effects.
func readAll(source io.Reader) (text []byte, effects []string, halted bool) {
	r := newStreamReader(source, 0, func(_ int, args resp.Args) error {
		if resp.Is(args[0], "bad") {
			return errors.New("refused")
		}
		return nil
	})
	for {
		b, err := r.next()
		text = append(text, b.text...)
		for _, e := range b.effects {
			effects = append(effects, fmt.Sprint(e.DB, " ", string(bytes.Join(e.Args, []byte{' '}))))
		}
		if err != nil {
			_, halted = errors.AsType[haltError](err)
			return text, effects, halted
		}
	}
}

func requests(lines ...string) (stream []byte) {
	for _, line := range lines {
		stream = resp.AppendRequest(stream, bytes.Fields([]byte(line))...)
	}
	return stream
}

func TestTransactionsComeWhole(t *testing.T) {
	long := "SET k " + strings.Repeat("v", 3*readSize)
	whole := requests("SELECT 2", "MULTI", "INCR a", long, "SELECT 3", long, long, "EXEC", "PING", "RESTORE-ASKING k", "MULTI", "INCR b", "EXEC")
	want := fmt.Sprint([]string{"2 INCR a", "2 " + long, "3 " + long, "3 " + long, "3 RESTORE k", "3 INCR b"})
	for _, most := range []int{7, 1000, readSize, 1 << 30} {
		for _, end := range [][]string{{"MULTI", "INCR c"}, {"MULTI", "INCR c", "BAD", "EXEC"}} {
			text, effects, halted := readAll(trickle{io.MultiReader(bytes.NewReader(whole), bytes.NewReader(requests(end...))), most})
			if !bytes.Equal(text, whole) || fmt.Sprint(effects) != want || halted != (len(end) > 2) {
				t.Errorf("in reads of %d bytes: %d of %d bytes, halted %t, %.20q", most, len(text), len(whole), halted, effects)
			}
		}
	}
}

// How the stream is cut into reads must make no difference.
func FuzzStream(f *testing.F) {
	f.Add(requests("SELECT 1", "MULTI", "SET k v", "SELECT 0", "DEL k", "EXEC", "REPLCONF GETACK *", "BAD"), uint8(3))
	f.Add([]byte("\nSET \"a b\" c\r\nEXEC\r\n"), uint8(0))
	f.Fuzz(func(t *testing.T, stream []byte, most uint8) {
		text, effects, _ := readAll(bytes.NewReader(stream))
		slowText, slowEffects, _ := readAll(trickle{bytes.NewReader(stream), int(most) + 1})
		if !bytes.HasPrefix(stream, text) || !bytes.Equal(text, slowText) || fmt.Sprint(effects) != fmt.Sprint(slowEffects) {
			t.Errorf("got %q and %q, but in pieces %q and %q", text, effects, slowText, slowEffects)
		}
	})
}

func FuzzFullSync(f *testing.F) {
	id := strings.Repeat("a", idLength)
	f.Add([]byte("\n+FULLRESYNC "+id+" 7\r\n\n$EOF:"+id+"\r\nREDIS0011\xfa\x0erepl-stream-db\xc0\x03\xff\x00\x00\x00\x00\x00\x00\x00\x00"+id), uint8(9))
	f.Add([]byte("+CONTINUE\r\n$3\r\nabcPING"), uint8(0))
	f.Fuzz(func(t *testing.T, sent []byte, most uint8) {
		in := bufio.NewReader(trickle{bytes.NewReader(sent), int(most) + 1})
		line, _ := readLine(in)
		if v, err := parseVerdict(line); err == nil && (v.offset < 0 || v.full && !isID(v.id)) {
			t.Errorf("accepted %+v", v)
		}
		var file bytes.Buffer
		size, err := receiveFile(in, &file)
		if err != nil {
			return
		}
		if size != int64(file.Len()) || !bytes.Contains(sent, file.Bytes()) {
			t.Errorf("received %d bytes, as %q", size, file.Bytes())
		}
		if db, _ := inspectRDB(bytes.NewReader(file.Bytes()), size, 16); db < 0 {
			t.Errorf("the stream goes on in database %d", db)
		}
	})
}
