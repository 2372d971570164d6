package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	mcpGo = "mcp-go"
	goSDK = "official Go SDK"
	// floor is no MCP server. It shows what HTTP alone costs.
	floor = "`net/http` sending ready bytes"
)

// startPeer serves a folder from memory: stateless, with plain JSON answers, and
// with no authentication, policy, log or validation of arguments.
func (b *bench) startPeer(name, dir string) endpoint {
	return endpoint{b.start(b.command(must(os.Executable()), "-serve-peer", name, dir)).url + "/mcp", []string{"unused"}}
}

func servePeer(name, dir string) {
	// Under Go's default, a heap this small is collected so often that a peer would lose by it.
	debug.SetGCPercent(400)
	documents, folder := &shelf{texts: map[string]string{}}, os.DirFS(dir)
	check(fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			documents.texts[path] = string(must(fs.ReadFile(folder, path)))
		}
		return err
	}))
	handler := map[string]func(*shelf) http.Handler{mcpGo: mcpGoHandler, goSDK: sdkHandler, floor: floorHandler}[name](documents)
	listener := must((&net.ListenConfig{}).Listen(context.Background(), "tcp", "127.0.0.1:0"))
	fmt.Fprintf(os.Stderr, "serving url=http://%s\n", listener.Addr())
	check((&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}).Serve(listener))
}

type shelf struct {
	mu    sync.RWMutex
	texts map[string]string
}

func (s *shelf) read(path string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.texts[path]
}

func (s *shelf) edit(path, oldText, newText string) error {
	before := s.read(path)
	if strings.Count(before, oldText) != 1 {
		return errors.New("oldText must occur once")
	}
	after := strings.Replace(before, oldText, newText, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts[path] = after
	return nil
}

func mcpGoHandler(documents *shelf) http.Handler {
	server := mcpgoserver.NewMCPServer("peer", "1")
	server.AddTool(mcpgo.NewTool("doc_read"), func(_ context.Context, r mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		return mcpgo.NewToolResultText(documents.read(r.GetString("path", ""))), nil
	})
	server.AddTool(mcpgo.NewTool("doc_edit"), func(_ context.Context, r mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		newText := r.GetString("newText", "")
		return mcpgo.NewToolResultText("+" + newText), documents.edit(r.GetString("path", ""), r.GetString("oldText", ""), newText)
	})
	return mcpgoserver.NewStreamableHTTPServer(server, mcpgoserver.WithStateLess(true), mcpgoserver.WithDisableStreaming(true))
}

func sdkHandler(documents *shelf) http.Handler {
	server := sdk.NewServer(&sdk.Implementation{Name: "peer", Version: "1"}, nil)
	tool := &sdk.Tool{Name: "doc_read", InputSchema: json.RawMessage(`{"type":"object"}`)}
	server.AddTool(tool, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var arguments struct{ Path string }
		err := json.Unmarshal(r.Params.Arguments, &arguments)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: documents.read(arguments.Path)}}}, err
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server },
		&sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

func floorHandler(documents *shelf) http.Handler {
	answers := map[string][]byte{}
	for path, text := range documents.texts {
		answers[path] = fmt.Appendf(nil, `{"result":{"content":[{"text":%q}]}}`, text)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, path, _ := strings.Cut(string(must(io.ReadAll(r.Body))), `"path":"`)
		answer := answers[strings.TrimSuffix(path, `"}}}`)]
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
		_, _ = w.Write(answer)
	})
}
