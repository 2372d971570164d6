package audit

// Observer learns how many requests with one verdict and code have been written.
type Observer func(allowed bool, code string, requests int64)

// Observe sets the log's observer, which is called from flushes.
func (l *Log) Observe(o Observer) {
	l.flushing <- struct{}{}
	defer func() { <-l.flushing }()
	l.outcomes = outcomes{observer: o, uncommitted: map[outcome]int64{}}
}

type outcome struct {
	allowed bool
	code    string
}

// outcomes holds a flush's counts back until it has committed.
type outcomes struct {
	observer    Observer
	uncommitted map[outcome]int64
}

func (o *outcomes) count(lines [][]byte) {
	if o.observer == nil {
		return
	}
	for _, line := range lines {
		if h, err := parseLine(line); err == nil {
			o.uncommitted[outcome{h.allowed, string(h.code)}] += h.weight
		}
	}
}

func (o *outcomes) settle(committed bool) {
	for key, requests := range o.uncommitted {
		if committed {
			o.observer(key.allowed, unquote([]byte(key.code)), requests)
		}
	}
	clear(o.uncommitted)
}
