package object

// Patch returns the bytes from..to of a string, for writing. If the string is
// shorter than that, it is first extended with zeros.
func (o *Object) Patch(from, to int) []byte {
	size := len(o.value)
	if o.Guard != nil && from < size {
		o.Guard.BeforeRange(from, min(to, size))
	}
	o.form = Patched
	value := o.Resize(max(size, to))
	clear(value[size:])
	return value[from:to]
}
