package command

// foreignCommands are those of Redis and Valkey that Riffle lacks. Rules may
// name them, to no effect, so that users written for those servers still load.
const foreignCommands = `
	arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset arnext arop arring
	arscan arseek arset asking client|caching client|capa client|getredir client|import-source client|no-evict
	client|no-touch client|pause client|reply client|tracking client|trackinginfo client|unpause cluster clusterscan
	cluster|addslots cluster|addslotsrange cluster|bumpepoch cluster|cancelslotmigrations cluster|count-failure-reports
	cluster|countkeysinslot cluster|delslots cluster|delslotsrange cluster|failover cluster|flushslot cluster|flushslots
	cluster|forget cluster|getkeysinslot cluster|getslotmigrations cluster|help cluster|info cluster|keyslot
	cluster|links cluster|meet cluster|migrateslots cluster|migration cluster|myid cluster|myshardid cluster|nodes
	cluster|replicas cluster|replicate cluster|reset cluster|saveconfig cluster|set-config-epoch cluster|setslot
	cluster|shards cluster|slaves cluster|slot-stats cluster|slots cluster|syncslots commandlog commandlog|get
	commandlog|help commandlog|len commandlog|reset debug failover hotkeys hotkeys|get hotkeys|help hotkeys|reset
	hotkeys|start hotkeys|stop latency latency|doctor latency|graph latency|help latency|histogram latency|history
	latency|latest latency|reset memory|doctor memory|malloc-stats memory|stats memory|usage module module|help
	module|list module|load module|loadex module|unload monitor pfdebug pfselftest psync readonly readwrite replconf
	replicaof restore-asking role slaveof slowlog slowlog|get slowlog|help slowlog|len slowlog|reset sync trimslots vadd
	vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim wait waitaof
`
