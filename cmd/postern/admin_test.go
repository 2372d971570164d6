package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["readas"] = readAs }

// readas TOKEN PROJECT PATH calls doc_read at a project's door, and prints the status and the answer.
func readAs(ts *testscript.TestScript, _ bool, args []string) {
	frame := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"doc_read","arguments":{"path":%q}}}`, args[2])
	request, err := http.NewRequest(http.MethodPost, ts.Getenv("URL")+"/brain/default/mcp/"+args[1], strings.NewReader(frame))
	ts.Check(err)
	request.Header = http.Header{"Authorization": {"Bearer " + args[0]}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	fmt.Fprintln(ts.Stdout(), response.StatusCode)
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}

func TestProjectHasItsShortFlagEverywhere(t *testing.T) {
	for _, command := range kong.Must(&commands{}).Model.Leaves(true) {
		for _, flag := range command.Flags {
			if flag.Name == "project" && flag.Short != 'p' {
				t.Errorf("%s lacks -p", command.Path())
			}
		}
	}
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for _, command := range kong.Must(&commands{}).Model.Leaves(true) {
		if _, example, _ := strings.Cut(command.Detail, "Example"); !strings.Contains(example, "postern ") {
			t.Errorf("%s has no example", command.Path())
		}
	}
}
