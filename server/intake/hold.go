package intake

import (
	"context"
	"net/http"
	"sync"
)

// SmallBytes is how much of a body, or of stored documents, a request may have
// without asking for room.
const SmallBytes = 64 << 10

// visit is a request's context, its answer, and the room that it holds for documents.
type visit struct {
	context.Context //nolint:containedctx // this is a context
	intake          *intake
	request         *http.Request
	answer

	mu      sync.Mutex
	release func()
}

type visitKey struct{}

func (v *visit) Value(key any) any {
	if key == (visitKey{}) {
		return v
	}
	return v.Context.Value(key)
}

// Hold waits for room to load that many bytes of documents, and keeps it until the
// request ends. A request that holds room already does not wait again. Work outside
// a request never waits.
func Hold(ctx context.Context, bytes int64) (err error) {
	v, ok := ctx.Value(visitKey{}).(*visit)
	if !ok || bytes <= SmallBytes {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.release == nil {
		v.release, err = v.intake.documents.reserve(v.request, bytes)
		v.paced.Store(true)
	}
	return err
}

// Release gives up a [Hold] early, once nothing refers to the documents.
func Release(ctx context.Context) {
	if v, ok := ctx.Value(visitKey{}).(*visit); ok {
		v.leave()
	}
}

func (v *visit) leave() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.release != nil {
		v.release()
		v.release = nil
	}
}
