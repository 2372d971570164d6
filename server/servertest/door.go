package servertest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// Door is one credential at one MCP endpoint.
type Door struct {
	URL     string
	account *Account
}

// Door returns a project's door, or the global door for "".
func (a *Account) Door(project string) Door {
	return Door{strings.TrimSuffix(a.URL+"/brain/"+a.Tenant+"/mcp/"+project, "/"), a}
}

// Args are a call's arguments, as they go on the wire.
type Args = map[string]any

// Answer is what came back from a door.
type Answer struct {
	Status int
	Header http.Header
	// RPCCode is the JSON-RPC error's code, if there is one.
	RPCCode int
	// Tools answers tools/list.
	Tools []string
	// Text is a call's whole result. It starts with Code if the call failed,
	// and is otherwise the JSON line Head followed by Body.
	Text, Code, Body string
	Head             map[string]any
}

// OK reports whether a call succeeded.
func (a Answer) OK() bool { return a.Head != nil }

// Hash returns the head's contentHash.
func (a Answer) Hash() string {
	hash, _ := a.Head["contentHash"].(string)
	return hash
}

// Call calls a tool, and ends the test if there is no HTTP answer.
func (d Door) Call(tool string, args Args) Answer {
	d.account.t.Helper()
	answer, err := d.Try(tool, args)
	Must(d.account.t, err)
	return answer
}

// Try is Call for other goroutines, and for servers that may be gone.
func (d Door) Try(tool string, args Args) (Answer, error) {
	return d.Post("tools/call", Args{"name": tool, "arguments": args})
}

// List asks for the tools.
func (d Door) List() Answer {
	d.account.t.Helper()
	answer, err := d.Post("tools/list", Args{})
	Must(d.account.t, err)
	return answer
}

// Post sends one request frame.
func (d Door) Post(method string, params Args) (Answer, error) {
	frame, err := json.Marshal(Args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return Answer{}, err
	}
	request, err := http.NewRequestWithContext(d.account.t.Context(), http.MethodPost, d.URL, bytes.NewReader(frame))
	if err != nil {
		return Answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+d.account.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Status: response.StatusCode, Header: response.Header}
	err = answer.decode(body)
	return answer, err
}

func (a *Answer) decode(body []byte) error {
	var frame struct {
		Error  struct{ Code int }
		Result struct {
			Tools   []struct{ Name string }
			Content []struct{ Text string }
			IsError bool
		}
	}
	if err := json.Unmarshal(body, &frame); err != nil {
		return err
	}
	a.RPCCode = frame.Error.Code
	for _, tool := range frame.Result.Tools {
		a.Tools = append(a.Tools, tool.Name)
	}
	if len(frame.Result.Content) == 0 {
		return nil
	}
	a.Text = frame.Result.Content[0].Text
	if frame.Result.IsError {
		a.Code, _, _ = strings.Cut(a.Text, ":")
		return nil
	}
	var head string
	head, a.Body, _ = strings.Cut(a.Text, "\n")
	return json.Unmarshal([]byte(head), &a.Head)
}

func init() {
	// Concurrent callers would otherwise dial for most requests.
	if transport, ok := http.DefaultTransport.(*http.Transport); ok {
		transport.MaxIdleConnsPerHost = 64
	}
}
