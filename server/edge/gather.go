package edge

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// net/http buffers 4 KiB, so it sends a typical document in two system calls, and
// wakes the client twice. Between these sizes, copying is cheaper.
const minGathered, maxGathered = 3 << 10, 64 << 10

// Gathering returns a listener whose connections [InOneWrite] can act on. Its
// server needs [WithConn] as its ConnContext.
func Gathering(listener net.Listener) net.Listener { return gatheringListener{listener} }

type gatheringListener struct{ net.Listener }

func (l gatheringListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &gatheringConn{TCPConn: tcp}, err
	}
	return conn, err
}

// gatheringConn is written by one goroutine at a time, as HTTP/1 has it.
type gatheringConn struct {
	*net.TCPConn
	gathered *[]byte
}

func (c *gatheringConn) Write(p []byte) (int, error) {
	if c.gathered == nil {
		return c.TCPConn.Write(p)
	}
	*c.gathered = append(*c.gathered, p...)
	return len(p), nil
}

type connKey struct{}

// WithConn is the ConnContext of a server that uses [Gathering].
func WithConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// InOneWrite is for a handler that writes its whole body at once, with a
// Content-Length. The headers and the body then leave together. Under TLS it changes nothing.
func InOneWrite(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	if conn, ok := r.Context().Value(connKey{}).(*gatheringConn); ok {
		return &oneWrite{w, conn}
	}
	return w
}

type oneWrite struct {
	http.ResponseWriter
	conn *gatheringConn
}

var gatherBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (w *oneWrite) Write(body []byte) (int, error) {
	if len(body) < minGathered || len(body) > maxGathered {
		return w.ResponseWriter.Write(body)
	}
	buffer, _ := gatherBuffers.Get().(*[]byte)
	defer gatherBuffers.Put(buffer)
	*buffer, w.conn.gathered = (*buffer)[:0], buffer
	n, err := w.ResponseWriter.Write(body)
	if err == nil {
		err = http.NewResponseController(w.ResponseWriter).Flush()
	}
	if w.conn.gathered = nil; err == nil {
		_, err = w.conn.Write(*buffer)
	}
	return n, err
}
