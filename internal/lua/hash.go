package lua

// longString is the length from which a string is neither interned nor cheap.
const longString = 64

func hashString(s string) uint32 {
	h := uint32(len(s))
	for i := len(s) - 1; i >= 0; i-- {
		h ^= h<<5 + h>>2 + uint32(s[i])
	}
	return h
}

func hashOf(key Value) uint32 {
	switch {
	case key.isString():
		return hashString(key.text())
	case key.isNumber() && key.float() != 0:
		return uint32(^key.bits) + uint32(^key.bits>>32)
	case key.bits == tagTrue:
		return 1
	}
	return uint32(key.Address())
}

// hashCache remembers hashes by the address of the string. Strings carry none,
// since most never become keys, but a loop may use the same keys many times.
// The cache opens once a call has proved long, so short ones need not clear it.
type hashCache struct {
	open    bool
	entries [1 << hashCacheBits]hashed
}

const hashCacheBits = 10

type hashed struct {
	Value
	hash uint32
}

// entry returns where a string's hash is, if the cache has it.
func (c *hashCache) entry(s *Value) *hashed {
	const golden = 0x9E3779B97F4A7C15
	return &c.entries[uint64(uintptr(s.ref))*golden>>(64-hashCacheBits)]
}

func (c *hashCache) close() {
	if c.open {
		*c = hashCache{}
	}
}

func (vm *VM) hash(key Value) uint32 {
	if !key.isString() {
		return hashOf(key)
	}
	vm.spendOn(key.length())
	entry := vm.hashes.entry(&key)
	if entry.ref == key.ref && entry.bits == key.bits {
		return entry.hash
	}
	hash := hashString(key.text())
	if vm.hashes.open {
		entry.Value, entry.hash = key, hash
	}
	return hash
}

// Get returns t[key], without metamethods. Unlike [Table.Get] it counts the
// work on a long key.
func (vm *VM) Get(t *Table, key Value) Value { return t.lookup(key, vm.hash(key)) }
