package difftest

var _ = register(family{
	name: "dump",
	templates: []string{
		"DUMP key",
		"RESTORE key 0 dumped [REPLACE] [ABSTTL] [IDLETIME integer] [FREQ integer]",
		"RESTORE key millis dumped [REPLACE] [IDLETIME count|FREQ count]",
		"RESTORE key unixmillis dumped ABSTTL [REPLACE]",
	},
	words: withTimes(vocabulary{"dumped": func(g *generator) string {
		const version11, noChecksum, wrongChecksum = "\x0b\x00", "\x00\x00\x00\x00\x00\x00\x00\x00", "checksum"
		body := pick(g, "\x00\x04text", "\x00\xc0\x07", "\x01\x02\x01a\x01a", "\x02\x02\x01a\x01b", "\x04\x01\x01f\x01v",
			"\x05\x01\x01m\x00\x00\x00\x00\x00\x00\xf8\x3f", "\x01\x00", "\x63\x00")
		return body + version11 + pick(g, noChecksum, noChecksum, noChecksum, wrongChecksum)
	}}),
	rules: map[string]rule{
		// The payloads differ in version and encoding. Package interop checks their meaning.
		"DUMP":    {agree: sameShape},
		"RESTORE": {avoid: func(args []string) bool { return soonAt(2)(args) || endlessTTL(args) }},
	},
})

// endlessTTL avoids a deadline that overflows. Redis then says OK and drops the
// key; Riffle refuses.
func endlessTTL(args []string) bool { return len(args) > 2 && args[2] == "9223372036854775807" }
