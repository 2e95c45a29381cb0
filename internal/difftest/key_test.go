package difftest

var _ = register(family{
	name: "key",
	templates: []string{
		"DEL key [key]",
		"UNLINK key [key]",
		"EXISTS key [key ...]",
		"TOUCH key [key ...]",
		"TYPE key",
		"RANDOMKEY",
		"RENAME key key",
		"RENAMENX key key",
		"MOVE key db",
		"COPY key key [DB db] [REPLACE]",
		"OBJECT ENCODING key",
		"OBJECT IDLETIME key",
		"OBJECT REFCOUNT key",
		"OBJECT FREQ key",
		"SELECT db",
	},
	rules: map[string]rule{
		"RANDOMKEY": {agree: sameShape},
		"RENAME":    {avoid: changesKeyLength},
		"RENAMENX":  {avoid: changesKeyLength},
		"COPY":      {avoid: changesKeyLength},
		"OBJECT": {agree: func(args []string, got, want reply) bool {
			return sameEncoding(args, got, want) || hasWord(args[1:2], "IDLETIME") && sameShape(args, got, want)
		}},
	},
})

// changesKeyLength avoids making a string that Redis calls raw only because it
// once had a longer key.
func changesKeyLength(args []string) bool { return len(args) > 2 && len(args[1]) > len(args[2]) }
