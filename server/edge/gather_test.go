package edge

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
)

func TestGatheredAnswersArriveWholeOnOneConnection(t *testing.T) {
	body := strings.Repeat("0123456789", maxGathered/5)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Content-Length", r.URL.RawQuery)
		gathering := InOneWrite(w, r)
		if n, err := io.WriteString(gathering, body[:size]); n != size || err != nil || gathering == w {
			t.Errorf("wrote %d of %d bytes to a %T: %v", n, size, gathering, err)
		}
	}))
	server.Listener, server.Config.ConnContext = Gathering(server.Listener), WithConn
	server.Start()
	defer server.Close()
	for _, size := range []int{0, minGathered - 1, minGathered, 4096, 8192, maxGathered, maxGathered + 1, 1} {
		response, err := server.Client().Get(server.URL + "?" + strconv.Itoa(size))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(response.Body)
		if response.Body.Close(); string(got) != body[:size] || err != nil {
			t.Errorf("got %d of %d bytes: %v", len(got), size, err)
		}
	}
}
