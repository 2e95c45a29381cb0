package difftest

var _ = register(family{
	name: "hash", keys: "hsh",
	templates: []string{
		"HSET key member value [member value ...]",
		"HSET key member value",
		"HMSET key member value [member value ...]",
		"HSETNX key member value",
		"HGET key member",
		"HMGET key member [member ...]",
		"HGETALL key",
		"HKEYS key",
		"HVALS key",
		"HLEN key",
		"HEXISTS key member",
		"HSTRLEN key member",
		"HDEL key member [member ...]",
		"HGETDEL key FIELDS numfields member [member ...]",
		"HINCRBY key member integer",
		"HINCRBYFLOAT key member float",
		"HRANDFIELD key [index [WITHVALUES]]",
	},
	rules: map[string]rule{
		"HGETALL":    {agree: anyPairOrder},
		"HKEYS":      {agree: anyOrder},
		"HVALS":      {agree: anyOrder},
		"HRANDFIELD": {agree: sameShape, avoid: hugeSample},
	},
})
