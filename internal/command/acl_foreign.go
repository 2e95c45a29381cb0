package command

// foreignCommands are those of Redis and Valkey that Riffle lacks. Rules may
// name them, to no effect, so that users written for those servers still load.
const foreignCommands = `
	arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset arnext arop arring
	arscan arseek arset client|capa client|import-source cluster|cancelslotmigrations cluster|flushslot
	cluster|getslotmigrations cluster|migrateslots commandlog commandlog|get commandlog|help commandlog|len
	commandlog|reset hotkeys hotkeys|get hotkeys|help hotkeys|reset hotkeys|start hotkeys|stop pfdebug pfselftest
	restore-asking trimslots vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim
`
