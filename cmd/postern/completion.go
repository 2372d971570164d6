package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Each script hands the words typed so far to the program, which knows its own commands.
var completionScripts = map[string]string{
	"bash": `_postern() {
	local IFS=$'\n'
	COMPREPLY=($(postern complete -- "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _postern postern
`,
	"zsh": `_postern() {
	local -a offers
	offers=(${(f)"$(postern complete -- "${(@)words[2,CURRENT]}")"})
	if (( $#offers )); then compadd -a offers; else _files; fi
}
compdef _postern postern
`,
	"fish": `function __postern_complete
	set -l word (commandline -ct)
	postern complete -- (commandline -opc)[2..] "$word"
end
complete -c postern -a '(__postern_complete)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return `Put the line for your shell in its start-up file.

Example:

	eval "$(postern completion bash)"
	eval "$(postern completion zsh)"
	postern completion fish | source`
}

func (c *completionCommand) Run() error {
	_, err := fmt.Print(completionScripts[c.Shell])
	return err
}

// completeCommand prints what the last of the words could become.
type completeCommand struct {
	Words []string `arg:""`
}

func (c *completeCommand) Run(parsed *kong.Context) error {
	before, word := c.Words[:len(c.Words)-1], c.Words[len(c.Words)-1]
	for _, offer := range offersAfter(parsed.Model.Node, before, strings.HasPrefix(word, "-")) {
		if strings.HasPrefix(offer, word) {
			fmt.Println(offer)
		}
	}
	return nil
}

func offersAfter(node *kong.Node, words []string, wantsFlag bool) (offers []string) {
	var awaiting *kong.Flag
	arguments := 0
	for _, word := range words {
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word || slices.Contains(n.Aliases, word) })
		switch {
		case word == "=": // bash makes a word of it
		case awaiting != nil:
			awaiting = nil
		case strings.HasPrefix(word, "-"):
			node = cmp.Or(node.DefaultCmd, node)
			awaiting = flagWithValue(node, word)
		case child >= 0:
			node = node.Children[child]
		default:
			arguments++
		}
	}
	switch {
	case awaiting != nil:
		return choicesOf(awaiting.Value)
	case wantsFlag:
		for _, flag := range slices.Concat(cmp.Or(node.DefaultCmd, node).AllFlags(true)...) {
			offers = append(offers, "--"+flag.Name)
		}
	case arguments < len(node.Positional):
		return choicesOf(node.Positional[arguments])
	default:
		for _, child := range node.Children {
			if !child.Hidden {
				offers = append(offers, child.Name)
			}
		}
	}
	return offers
}

func flagWithValue(node *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(node.AllFlags(false)...) {
		if !flag.IsBool() && (word == "--"+flag.Name || word == "-"+string(flag.Short)) {
			return flag
		}
	}
	return nil
}

func choicesOf(value *kong.Value) []string {
	if value.Enum != "" {
		return value.EnumSlice()
	}
	if value.Flag != nil && strings.Contains(value.Flag.PlaceHolder, "|") {
		return strings.Split(value.Flag.PlaceHolder, "|")
	}
	return nil
}
