package mcp

import (
	"context"
	"fmt"
	"net/http"
)

// Request is one message from a client.
type Request struct {
	// Authorization is the value of that header, or "".
	Authorization string
	Body          []byte
	// Header holds the request's HTTP headers, which the 2026-07-28 revision
	// checks against the body. Leave it nil on a transport that has none.
	Header http.Header
}

// Response is the answer to a [Request].
type Response struct {
	Status int
	// Header is what an error adds, such as WWW-Authenticate or Retry-After.
	Header http.Header
	// Body is JSON, or empty when Status is 202.
	Body []byte
}

// Dispatch answers one request.
func (s *Server[P, C]) Dispatch(ctx context.Context, request Request) Response {
	id, err := s.admit(ctx, request.Authorization)
	if err == nil && int64(len(request.Body)) > s.config.MaxBodyBytes {
		err = s.tooLarge()
	}
	if err != nil {
		return s.failure(ctx, nil, idOf(request.Body), err)
	}
	return s.respond(ctx, nil, id, request.Header, request.Body)
}

// admit runs the hooks that need no body.
func (s *Server[P, C]) admit(ctx context.Context, authorization string) (id Identity[P], err error) {
	defer s.recoverTo(ctx, &err)
	if id, err = s.config.Authenticate(ctx, authorization); err != nil || s.config.RateLimit == nil {
		return id, err
	}
	return id, s.config.RateLimit(ctx, id.Principal)
}

func (s *Server[P, C]) tooLarge() error {
	limit := fmt.Sprintf("%d bytes", s.config.MaxBodyBytes)
	if s.config.MaxBodyBytes%(1<<20) == 0 {
		limit = fmt.Sprintf("%d MiB", s.config.MaxBodyBytes>>20)
	}
	return rpcError(http.StatusRequestEntityTooLarge, CodeInvalidRequest, "the request body is over the limit of %s", limit)
}

// maxRefusedBytes is how much of a refused request is parsed to echo its id.
const maxRefusedBytes = 16 << 10

func idOf(body []byte) []byte {
	var f frame
	if len(body) <= maxRefusedBytes {
		_ = f.parse(body) // the refusal is reported, whatever else is wrong
	}
	return f.id
}

// respond appends to dst the answer to an admitted request.
func (s *Server[P, C]) respond(ctx context.Context, dst []byte, id Identity[P], header http.Header, body []byte) Response {
	var f frame
	if err := f.parse(body); err != nil {
		return s.failure(ctx, dst, f.id, err)
	}
	if f.silent {
		return Response{Status: http.StatusAccepted, Body: dst}
	}
	result, err := s.result(ctx, append(appendEnvelope(dst, f.id), `"result":{`...), id, header, &f)
	if err != nil {
		return s.failure(ctx, dst, f.id, err)
	}
	return Response{Status: http.StatusOK, Body: append(result, "}}"...)}
}

func appendEnvelope(dst, id []byte) []byte {
	if id == nil {
		id = []byte("null")
	}
	return append(append(append(dst, `{"jsonrpc":"2.0","id":`...), id...), ',')
}

// result appends the members of the frame's result.
func (s *Server[P, C]) result(ctx context.Context, dst []byte, id Identity[P], header http.Header, f *frame) (_ []byte, err error) {
	defer s.recoverTo(ctx, &err)
	modern := f.modern(header)
	// Legacy clients take any status but 2xx for a broken transport.
	notFound, invalid := http.StatusOK, http.StatusOK
	if modern {
		if err := f.checkModern(header); err != nil {
			return nil, err
		}
		notFound, invalid = http.StatusNotFound, http.StatusBadRequest
		dst = append(dst, `"resultType":"complete","_meta":{"`+metaServerInfo+`":`...)
		dst = append(append(dst, s.info...), "},"...)
	}
	if members, ok := emptyLegacyResults[f.method]; ok && !modern {
		return append(dst, members...), nil
	}
	switch {
	case f.method != "tools/call" && f.method != "tools/list" && f.method != greeting(modern):
		return nil, rpcError(notFound, CodeMethodNotFound, "unknown method %.64q", f.method)
	case f.misshapen != "":
		return nil, rpcError(invalid, CodeInvalidParams, "%s must be an object", f.misshapen)
	case f.method == "tools/call" && f.name == "":
		return nil, rpcError(invalid, CodeInvalidParams, "params.name must be the name of a tool")
	}

	c, err := s.config.CreateContext(ctx, id.Principal)
	if err != nil {
		return nil, err
	}
	if f.method == "tools/call" {
		return s.appendCall(ctx, dst, id, c, f)
	}
	if modern {
		// What a caller is offered can change at any moment, and is theirs alone.
		dst = append(dst, `"ttlMs":0,"cacheScope":"private",`...)
	}
	if f.method == "tools/list" {
		return s.appendTools(ctx, dst, id, c)
	}
	return s.appendGreeting(ctx, dst, c, f)
}

func greeting(modern bool) string {
	if modern {
		return "server/discover"
	}
	return "initialize"
}

// Some legacy clients ask for resources and prompts that were never advertised,
// and give up on the server if the method is unknown.
var emptyLegacyResults = map[string]string{
	"ping":                     ``,
	"resources/list":           `"resources":[]`,
	"resources/templates/list": `"resourceTemplates":[]`,
	"prompts/list":             `"prompts":[]`,
}
