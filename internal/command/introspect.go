package command

var introspectCommands = []Command{}
