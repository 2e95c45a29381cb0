package arena

// Pages returns the bytes in the pages that hold blocks, of any heap, and in
// those that hold none but have not been given back to the system.
func Pages() (inUse, idle int64) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return int64(pool.inUse) * pageSize, int64(pool.idle) * pageSize
}
