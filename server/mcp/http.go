package mcp

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

const (
	initialBufferBytes = 16 << 10
	maxPooledBytes     = 256 << 10
)

type buffers struct{ request, response []byte }

var bufferPool = sync.Pool{New: func() any {
	return &buffers{make([]byte, 0, initialBufferBytes), make([]byte, 0, initialBufferBytes)}
}}

// Header values are shared between responses; their capacity keeps an append from
// changing them.
var (
	jsonContentType = []string{"application/json"}
	noStore         = []string{"no-store"}
)

// ServeHTTP implements the Streamable HTTP transport without streams or sessions.
// It ignores Accept and Content-Type, which clients often get wrong. The host's
// [http.Server] decides how long a body may take to arrive.
func (s *Server[P, C]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.ServeHTTPContext(r.Context(), w, r)
}

// ServeHTTPContext is ServeHTTP with the context that the hooks receive, for a
// router to pass on what it read from the URL without copying the request.
func (s *Server[P, C]) ServeHTTPContext(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	b, _ := bufferPool.Get().(*buffers)
	response := s.serve(ctx, r, b)

	header := w.Header()
	maps.Copy(header, response.Header)
	if len(response.Body) > 0 {
		header["Content-Type"], header["Cache-Control"] = jsonContentType, noStore
	}
	header["Content-Length"] = []string{strconv.Itoa(len(response.Body))}
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // only a client that has gone can fail this

	if cap(b.request) <= maxPooledBytes && cap(response.Body) <= maxPooledBytes {
		b.request, b.response = b.request[:0], response.Body[:0]
		bufferPool.Put(b)
	}
}

func (s *Server[P, C]) serve(ctx context.Context, r *http.Request, b *buffers) Response {
	id, err := s.admitHTTP(ctx, r)
	if err != nil {
		if 0 < r.ContentLength && r.ContentLength <= maxRefusedBytes && r.Header.Get("Expect") == "" {
			_ = s.readBody(r, b) // read only for its id
		}
		return s.failure(ctx, b.response, idOf(b.request), err)
	}
	if err := s.readBody(r, b); err != nil {
		return s.failure(ctx, b.response, nil, err)
	}
	return s.respond(ctx, b.response, id, r.Header, b.request)
}

func (s *Server[P, C]) admitHTTP(ctx context.Context, r *http.Request) (Identity[P], error) {
	for _, origin := range r.Header["Origin"] {
		if !s.config.AllowOrigin(origin) {
			return Identity[P]{}, &Error{Status: http.StatusForbidden, Message: "requests from this Origin are not allowed"}
		}
	}
	if r.Method != http.MethodPost {
		return Identity[P]{}, &Error{
			Status:  http.StatusMethodNotAllowed,
			Message: "this server has no streams or sessions: POST one JSON-RPC frame",
			Header:  http.Header{"Allow": {http.MethodPost}},
		}
	}
	return s.admit(ctx, r.Header.Get("Authorization"))
}

func (s *Server[P, C]) readBody(r *http.Request, b *buffers) error {
	if r.ContentLength > s.config.MaxBodyBytes {
		return s.tooLarge()
	}
	for {
		if held := len(b.request); held == cap(b.request) {
			b.request = append(make([]byte, 0, s.nextCapacity(int64(held), r.ContentLength)), b.request...)
		}
		n, err := r.Body.Read(b.request[len(b.request):cap(b.request)])
		b.request = b.request[:len(b.request)+n]
		switch {
		case int64(len(b.request)) > s.config.MaxBodyBytes:
			return s.tooLarge()
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return unreadable(err)
		}
	}
}

// nextCapacity believes a declared length only once a good part of the body has
// come. The extra byte is for the read that finds the end.
func (s *Server[P, C]) nextCapacity(held, declared int64) int64 {
	switch {
	case declared < held:
		return min(4*held, s.config.MaxBodyBytes+1)
	case held < maxPooledBytes:
		return min(2*held, declared+1)
	default:
		return declared + 1
	}
}

func unreadable(err error) error {
	if _, ok := publicError(err); ok {
		return err
	}
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return rpcError(http.StatusRequestEntityTooLarge, CodeInvalidRequest, "the request body is over the limit of %d bytes", limit.Limit)
	}
	return rpcError(http.StatusBadRequest, CodeParseError, "the request body did not arrive whole")
}

// LoopbackOrigin reports whether an Origin header names a page served from the
// browser's own machine. Comparing Origin with Host would not stop DNS rebinding,
// where both name the attacker's site.
func LoopbackOrigin(origin string) bool {
	u, err := url.Parse(origin)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return false
	}
	address, err := netip.ParseAddr(u.Hostname())
	return err == nil && address.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}
