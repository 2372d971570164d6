package intake_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/intake"
)

const limit = 1 << 20

type server struct {
	t       *testing.T
	address string
	// charged receives once for each request that has been given room.
	charged chan struct{}
}

func start(t *testing.T, patience time.Duration) *server {
	room := intake.Room{Share: limit, Total: limit * 3 / 2}
	limits := intake.Limits{
		Body: limit, Bodies: room, Documents: room, Free: 100,
		Patience: patience, BytesPerSecond: 1 << 10, Queue: 50 * time.Millisecond,
	}
	s := &server{t: t, charged: make(chan struct{}, 16)}
	web := httptest.NewServer(intake.Handler(limits, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		head, err := io.CopyN(io.Discard, r.Body, 200)
		if r.ContentLength == 0 {
			// Holding twice must not wait for itself.
			err = errors.Join(intake.Hold(r.Context(), limit), intake.Hold(r.Context(), limit))
		}
		var rest int64
		if err == nil {
			s.charged <- struct{}{}
			rest, err = io.Copy(io.Discard, r.Body)
		}
		if breach, ok := errors.AsType[*intake.Error](err); ok {
			http.Error(w, breach.Error(), breach.HTTPStatus())
			return
		}
		fmt.Fprint(w, head+rest)
		for r.Header.Get("Endless") != "" && err == nil {
			_, err = w.Write(make([]byte, limit))
		}
	})))
	t.Cleanup(web.Close)
	s.address = web.Listener.Addr().String()
	return s
}

// send writes a request as a client does that reads nothing until it has finished.
func (s *server) send(credential, framing, body string) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n%s", credential, framing, body)
	if err != nil {
		s.t.Fatal(err)
	}
	return conn
}

func (s *server) post(credential string, declared, sent int) net.Conn {
	s.t.Helper()
	return s.send(credential, fmt.Sprint("Content-Length: ", declared), strings.Repeat("x", sent))
}

func answer(t *testing.T, conn net.Conn) (int, string) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func expect(t *testing.T, conn net.Conn, status int, text string) {
	t.Helper()
	if gotStatus, got := answer(t, conn); gotStatus != status || !strings.Contains(got, text) {
		t.Errorf("got %d %q, want %d with %q", gotStatus, got, status, text)
	}
}

func TestSizeLimit(t *testing.T) {
	s := start(t, time.Minute)
	chunked := func(size int) net.Conn {
		return s.send("a", "Transfer-Encoding: chunked", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", size, strings.Repeat("x", size)))
	}
	expect(t, s.post("a", limit, limit), 200, "1048576")
	expect(t, chunked(limit), 200, "1048576")
	expect(t, chunked(limit+1), 413, "1.0 MiB")
	expect(t, s.post("a", 3*limit, 3*limit), 413, "1.0 MiB")
	expect(t, s.post("a", limit+1, 0), 413, "1.0 MiB")
	expect(t, s.send("a", "Content-Length: 9999999\r\nExpect: 100-continue", ""), 413, "1.0 MiB")
}

func TestStalledBodyGivesUpItsRoom(t *testing.T) {
	s := start(t, 300*time.Millisecond)
	expect(t, s.post("a", limit, 300), 408, "stalled")
	expect(t, s.post("a", 50, 10), 408, "stalled")
	expect(t, s.post("a", limit, limit), 200, "1048576")
}

func TestUnreadAnswerGivesUpItsRoom(t *testing.T) {
	s := start(t, 300*time.Millisecond)
	s.send("a", fmt.Sprint("Endless: yes\r\nContent-Length: ", limit), strings.Repeat("x", limit))
	<-s.charged
	for range 200 {
		if status, _ := answer(t, s.post("a", 1000, 1000)); status == 200 {
			return
		}
	}
	t.Error("the room was never released")
}

func TestRoomIsSharedFairly(t *testing.T) {
	s := start(t, time.Minute)
	stalled := s.post("a", limit, 300)
	<-s.charged

	expect(t, s.post("a", 1000, 1000), 503, "busy")
	expect(t, s.post("a", 100, 100), 200, "100")
	expect(t, s.post("b", limit, limit), 503, "busy")
	// One name in 256 shares room with the stalled one.
	first, _ := answer(t, s.post("b", limit/2, limit/2))
	second, _ := answer(t, s.post("c", limit/2, limit/2))
	if first != 200 && second != 200 {
		t.Errorf("other credentials got %d and %d beside a stalled body", first, second)
	}

	if _, err := stalled.Write(make([]byte, limit-300)); err != nil {
		t.Fatal(err)
	}
	expect(t, stalled, 200, "1048576")
	expect(t, s.post("b", limit, limit), 200, "1048576")
}

func TestAnUnreadDocumentHoldsItsRoomUntilItsClientLeaves(t *testing.T) {
	s := start(t, time.Minute)
	stalled := s.send("a", "Endless: yes", "")
	<-s.charged
	expect(t, s.post("a", 0, 0), 503, "busy")
	expect(t, s.post("a", limit, limit), 200, "1048576")
	stalled.Close()
	for range 200 {
		if status, _ := answer(t, s.post("a", 0, 0)); status == 200 {
			return
		}
	}
	t.Error("the room was never released")
}
