// Package setup writes what a person gives an MCP client to connect it to a
// project's door.
package setup

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Client names an MCP client.
type Client string

// The clients that Postern has a set-up for.
const (
	ClaudeCode Client = "claude"
	Cursor     Client = "cursor"
	VSCode     Client = "vscode"
	Codex      Client = "codex"
	Gemini     Client = "gemini"
)

// Clients lists them all.
var Clients = []Client{ClaudeCode, Cursor, VSCode, Codex, Gemini}

// Door is one project's door and the token that opens it.
type Door struct {
	// ServerURL is the server's public URL.
	ServerURL       string
	Tenant, Project string
	Token           string
}

// URL is the door's MCP endpoint.
func (d Door) URL() string {
	return strings.TrimRight(d.ServerURL, "/") + "/brain/" + d.Tenant + "/mcp/" + d.Project
}

// Setup is a command to run or text to put in a file.
type Setup struct {
	Client Client `json:"client"`
	// Title is the client's name for people.
	Title string `json:"title"`
	// Where says what to do with Text.
	Where string `json:"where"`
	Text  string `json:"text"`
}

const jsonSetup = `{
  %q: {
    %q: {
      "type": "http",
      "url": %q,
      "headers": {"Authorization": %q}
    }
  }
}`

// For returns the set-ups of the given clients, or of all. Each goes into the
// user's own configuration, never into a file that a checkout would commit.
func (d Door) For(clients ...Client) []Setup {
	name, url, bearer := d.serverName(), d.URL(), "Bearer "+d.Token
	// --header takes a list in both programs, so it comes after the positional arguments.
	add := fmt.Sprintf(`--transport http %s %s --header "Authorization: %s"`, name, ShellWord(url), bearer)
	all := []Setup{
		{ClaudeCode, "Claude Code", "run", "claude mcp add " + add},
		{Cursor, "Cursor", "add to ~/.cursor/mcp.json; most other clients take this too", fmt.Sprintf(jsonSetup, "mcpServers", name, url, bearer)},
		{VSCode, "VS Code", `add to the file that "MCP: Open User Configuration" opens`, fmt.Sprintf(jsonSetup, "servers", name, url, bearer)},
		{Codex, "Codex", "add to ~/.codex/config.toml", fmt.Sprintf("[mcp_servers.%s]\nurl = %q\nhttp_headers = { Authorization = %q }", name, url, bearer)},
		{Gemini, "Gemini CLI", "run", "gemini mcp add --scope user " + add},
	}
	return slices.DeleteFunc(all, func(s Setup) bool { return !s.IsFor(clients) })
}

// IsFor reports whether the set-up is for one of the clients, each named as its
// constant or its title is. Naming none means all.
func (s Setup) IsFor(clients []Client) bool {
	byTitle := Client(strings.ReplaceAll(strings.ToLower(s.Title), " ", "-"))
	return len(clients) == 0 || slices.Contains(clients, s.Client) || slices.Contains(clients, byTitle)
}

// Format lays set-ups out for a terminal.
func Format(setups []Setup) string {
	blocks := make([]string, len(setups))
	for i, s := range setups {
		blocks[i] = fmt.Sprintf("%s (%s):\n\n  %s\n", s.Title, s.Where, strings.ReplaceAll(s.Text, "\n", "\n  "))
	}
	return strings.Join(blocks, "\n")
}

var (
	notInServerName = regexp.MustCompile(`[^a-z0-9]+`)
	plainWord       = regexp.MustCompile(`^[A-Za-z0-9:/._-]+$`)
)

// serverName suits every client: a dot would nest Codex's table, and Cursor
// allows 60 characters for the server's and a tool's name together.
func (d Door) serverName() string {
	const longest = 32
	name := "postern-" + notInServerName.ReplaceAllString(d.Project, "-")
	return name[:min(len(name), longest)]
}

// ShellWord quotes text, if it must be, as one word of a command.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
