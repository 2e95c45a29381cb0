package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrCrashed is what every operation on a crashed [Mem] returns.
var ErrCrashed = errors.New("simulated crash")

// A Crash says how much of a simulated machine stops.
type Crash int

const (
	// ProcessCrash keeps all that was written, synced or not.
	ProcessCrash Crash = iota
	// PowerLoss keeps an arbitrary subset of the unsynced sectors and directory
	// changes, and changes the boot id.
	PowerLoss
)

// Mem is a directory in memory, as one process sees it, for simulating
// crashes and failing disks. It is safe for concurrent use. The same seed and
// the same operations in the same order give the same outcome.
type Mem struct {
	*disk
	operations int
	crashAt    int // The operation that fails first, or 0.
	locks      map[string]bool
}

// disk is what outlives a process. Its mutex also guards every Mem on it.
type disk struct {
	mu       sync.Mutex
	random   *rand.Rand
	boot     int
	clock    time.Time // Advances with each change, so that none shares a ModTime.
	capacity int64
	syncErr  error

	names        map[string]*inode
	durableNames map[string]*inode
	unsynced     []nameChange
}

// A nameChange is a creation (no from), a removal (no to) or a rename.
type nameChange struct {
	from, to string
	node     *inode
}

func (c nameChange) apply(names map[string]*inode) {
	delete(names, c.from)
	if c.to != "" {
		names[c.to] = c.node
	}
}

// NewMem returns an empty directory of unlimited capacity.
func NewMem(seed uint64) *Mem {
	return newProcess(&disk{
		random:       rand.New(rand.NewPCG(seed, 0)),
		clock:        time.Unix(1e9, 0),
		capacity:     math.MaxInt64,
		names:        map[string]*inode{},
		durableNames: map[string]*inode{},
	})
}

func newProcess(d *disk) *Mem { return &Mem{disk: d, locks: map[string]bool{}} }

// CrashAt makes the nth operation from now, counting from 1, and all later
// ones fail. If the nth is a write, part of it may happen.
func (m *Mem) CrashAt(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.crashed() {
		m.crashAt = m.operations + n
	}
}

// Crashed reports whether operations have begun to fail with [ErrCrashed].
func (m *Mem) Crashed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.crashed()
}

func (m *Mem) crashed() bool { return m.crashAt != 0 && m.operations >= m.crashAt }

// Operations returns how many operations this process has attempted.
func (m *Mem) Operations() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.operations
}

// Restart crashes m, if it has not yet crashed, and returns the directory as
// the next process finds it. The capacity stays; syncs work again.
func (m *Mem) Restart(crash Crash) *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.operations++
	m.crashAt = -1
	m.syncErr = nil
	if crash == PowerLoss {
		m.losePower()
	}
	return newProcess(m.disk)
}

func (d *disk) losePower() {
	d.boot++
	survival := []float64{0, 0.5, 0.9, 1}[d.random.IntN(4)]
	survives := func() bool { return d.random.Float64() < survival }
	for _, change := range d.unsynced {
		if survives() {
			change.apply(d.durableNames)
		}
	}
	d.unsynced = nil
	d.names = map[string]*inode{}
	for _, name := range slices.Sorted(maps.Keys(d.durableNames)) {
		d.names[name] = d.durableNames[name].afterPowerLoss(survives)
	}
	d.durableNames = maps.Clone(d.names)
}

// FailSyncs makes every sync fail with err, until it is called with nil. As on
// Linux, data whose sync failed can still be read but never reaches the disk.
func (m *Mem) FailSyncs(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.syncErr = err
}

// SetCapacity limits the total size of the files. Growth past it fails with an
// error that satisfies [IsFull].
func (m *Mem) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

// Used returns the total size of the files.
func (m *Mem) Used() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used()
}

func (d *disk) used() (total int64) {
	for _, node := range d.names {
		total += node.size()
	}
	return total
}

func (d *disk) tick() time.Time {
	d.clock = d.clock.Add(time.Millisecond)
	return d.clock
}

func (d *disk) change(c nameChange) {
	c.apply(d.names)
	d.unsynced = append(d.unsynced, c)
}

// do runs one operation, unless the process has crashed.
func (m *Mem) do(op, name string, run func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.doLocked(op, name, run)
}

func (m *Mem) doLocked(op, name string, run func() error) error {
	m.operations++
	err := ErrCrashed
	if !m.crashed() {
		err = run()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// doExisting runs one operation on a file that must exist.
func (m *Mem) doExisting(op, name string, run func(*inode)) error {
	return m.do(op, name, func() error {
		node := m.names[path.Clean(name)]
		if node == nil {
			return fs.ErrNotExist
		}
		run(node)
		return nil
	})
}

// Create implements [FS]. Subdirectories exist by having files in them.
func (m *Mem) Create(name string) (f File, err error) {
	err = m.do("create", name, func() error {
		node := &inode{modified: m.tick()}
		m.change(nameChange{to: path.Clean(name), node: node})
		f = &memFile{process: m, name: name, node: node, writable: true}
		return nil
	})
	return f, err
}

// Open implements [FS].
func (m *Mem) Open(name string) (File, error) { return m.open(name, false) }

// OpenWritable implements [FS].
func (m *Mem) OpenWritable(name string) (File, error) { return m.open(name, true) }

func (m *Mem) open(name string, writable bool) (f File, err error) {
	err = m.doExisting("open", name, func(node *inode) {
		f = &memFile{process: m, name: name, node: node, writable: writable}
	})
	return f, err
}

// Rename implements [FS].
func (m *Mem) Rename(from, to string) error {
	return m.doExisting("rename", from, func(node *inode) {
		m.change(nameChange{from: path.Clean(from), to: path.Clean(to), node: node})
	})
}

// Remove implements [FS].
func (m *Mem) Remove(name string) error {
	return m.doExisting("remove", name, func(*inode) { m.change(nameChange{from: path.Clean(name)}) })
}

// Stat implements [FS].
func (m *Mem) Stat(name string) (info Info, err error) {
	err = m.doExisting("stat", name, func(node *inode) { info = Info{node.size(), node.modified} })
	return info, err
}

// List implements [FS].
func (m *Mem) List(dir string) (names []string, err error) {
	prefix := strings.TrimPrefix(path.Clean(dir)+"/", "./")
	err = m.do("list", dir, func() error {
		for name := range m.names {
			if rest, ok := strings.CutPrefix(name, prefix); ok {
				child, _, _ := strings.Cut(rest, "/")
				names = append(names, child)
			}
		}
		if names == nil && prefix != "" {
			return fs.ErrNotExist
		}
		return nil
	})
	slices.Sort(names)
	return slices.Compact(names), err
}

// SyncDir implements [FS].
func (m *Mem) SyncDir() error {
	return m.do("sync", ".", func() error {
		if m.syncErr == nil {
			m.durableNames, m.unsynced = maps.Clone(m.names), nil
		}
		return m.syncErr
	})
}

// Lock implements [FS]. It leaves no file.
func (m *Mem) Lock(name string) (lock io.Closer, err error) {
	err = m.do("lock", name, func() error {
		if m.locks[name] {
			return ErrLocked
		}
		m.locks[name] = true
		lock = memLock{m, name}
		return nil
	})
	return lock, err
}

type memLock struct {
	process *Mem
	name    string
}

func (l memLock) Close() error {
	return l.process.do("unlock", l.name, func() error {
		delete(l.process.locks, l.name)
		return nil
	})
}

// BootID implements [FS].
func (m *Mem) BootID() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return fmt.Sprint("boot-", m.boot)
}

// Path implements [FS].
func (m *Mem) Path(name string) string { return name }
