package command

import (
	"strings"
	"testing"
)

func TestIndexIgnoresOnlyTheCaseOfLetters(t *testing.T) {
	var x index
	commands := map[string]*Command{}
	for _, name := range []string{"a", "aa", "aaa", "aaaa", "aaaaa", "get", "set", "sort_ro", "no-evict", "zrangebylex", "zranXXbylex", "\xff1"} {
		commands[lowerASCII(name)] = new(Command)
		x.add(name, commands[lowerASCII(name)])
	}
	for name := range commands {
		for i := range len(name) {
			for b := range 256 {
				for _, asked := range []string{name[:i], name[:i] + string([]byte{byte(b)}) + name[i+1:], strings.ToUpper(name)} {
					if x.find([]byte(asked)) != commands[lowerASCII(asked)] {
						t.Fatalf("%q finds the wrong command", asked)
					}
				}
			}
		}
	}
}
