package document

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/postern-mcp/postern/server/replica"
)

// A commit takes waiting jobs until it passes either bound.
const (
	writesPerCommit = 1024
	bytesPerCommit  = 16 << 20
)

// queue holds one tenant's jobs while a commit is under way, so that the next takes them all.
type queue struct {
	mu       sync.Mutex
	waiting  []*job
	draining bool
}

// commit returns when the job has committed or failed. It does not heed its
// caller hanging up, so that the outcome is never in doubt.
func (s *Service) commit(j *job) {
	tenant := j.project.Caller.Tenant
	found, ok := s.queues.Load(tenant)
	if !ok {
		found, _ = s.queues.LoadOrStore(tenant, &queue{})
	}
	q, _ := found.(*queue)
	j.done = make(chan struct{})
	q.mu.Lock()
	q.waiting = append(q.waiting, j)
	if !q.draining {
		q.draining = true
		go q.drain(tenant)
	}
	q.mu.Unlock()
	<-j.done
}

func (q *queue) drain(tenant *replica.Tenant) {
	for jobs := q.take(); len(jobs) > 0; jobs = q.take() {
		err := commitAll(context.Background(), tenant, jobs)
		for _, j := range jobs {
			if err != nil {
				j.err = err
			}
			close(j.done)
		}
	}
}

func (q *queue) take() []*job {
	q.mu.Lock()
	defer q.mu.Unlock()
	count, writes, bytes := 0, 0, int64(0)
	for ; count < len(q.waiting) && writes < writesPerCommit && bytes < bytesPerCommit; count++ {
		for _, p := range q.waiting[count].plans {
			if writes++; p.After != nil {
				bytes += p.After.Size
			}
		}
	}
	jobs := slices.Clone(q.waiting[:count])
	q.waiting = slices.Delete(q.waiting, 0, count)
	q.draining = count > 0
	return jobs
}

func commitAll(ctx context.Context, tenant *replica.Tenant, jobs []*job) (err error) {
	defer func() {
		// This goroutine has no handler above it to stop a panic ending the process.
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a commit: %v\n%s", p, debug.Stack())
		}
	}()
	byProject := map[string][]*job{}
	for _, j := range jobs {
		byProject[j.project.Name] = append(byProject[j.project.Name], j)
	}
	return tenant.Change(ctx, func(change *replica.Change) error {
		for _, jobs := range byProject {
			if err := commitProject(ctx, change, jobs); err != nil {
				return err
			}
		}
		return nil
	})
}

func commitProject(ctx context.Context, change *replica.Change, jobs []*job) error {
	project := &jobs[0].project
	missing := project.requireExists(ctx)
	var paths []string
	var planned []*Document
	for _, j := range jobs {
		j.err = missing
		paths = append(paths, j.paths...)
		for _, p := range j.plans {
			planned = append(planned, p.Before)
		}
	}
	current, err := project.findAgain(ctx, paths, planned)
	if err != nil {
		return err
	}
	return newBatch(change, project, paths, current).run(ctx, jobs)
}
