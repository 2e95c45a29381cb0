package difftest

// A subscription brings replies that no request asked for, so the server's
// tests compare those that have one.
var _ = register(family{
	name: "pubsub",
	templates: []string{
		"PUBLISH value value",
		"SPUBLISH value value",
		"PUBSUB CHANNELS [value]",
		"PUBSUB SHARDCHANNELS [value]",
		"PUBSUB NUMSUB [value ...]",
		"PUBSUB SHARDNUMSUB [value ...]",
		"PUBSUB NUMPAT",
	},
})
