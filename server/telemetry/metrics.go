package telemetry

import (
	"net/http"
	"strconv"

	"github.com/felixge/httpsnoop"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/release"
	"github.com/postern-mcp/postern/store"
)

// Metrics are one server's Prometheus metrics.
type Metrics struct {
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	inFlight  prometheus.Gauge
}

// NewMetrics starts measuring the process, the store and the audit log.
func NewMetrics(s *store.Store, log *audit.Log) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for name, pool := range s.Pools() {
		registry.MustRegister(collectors.NewDBStatsCollector(pool, name))
	}
	add := promauto.With(registry)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "postern_build_info", Help: "Always 1.",
		ConstLabels: prometheus.Labels{"version": release.Version(), "store": s.Engine()},
	}).Set(1)
	measureAudit(add, log)
	return &Metrics{
		registry: registry,
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "postern_http_requests_total", Help: "Requests answered.",
		}, []string{"route", "status"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "postern_http_request_duration_seconds", Help: "Time taken to answer a request.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 3, 12),
		}, []string{"route"}),
		inFlight: add.NewGauge(prometheus.GaugeOpts{Name: "postern_http_requests_in_flight", Help: "Requests being answered."}),
	}
}

// measureAudit counts decisions as their records are written, off the request's path.
func measureAudit(add promauto.Factory, log *audit.Log) {
	decisions := add.NewCounterVec(prometheus.CounterOpts{
		Name: "postern_decisions_total", Help: "Requests that this replica added to the audit log.",
	}, []string{"allowed", "code"})
	log.Observe(func(allowed bool, code string, requests int64) {
		decisions.WithLabelValues(strconv.FormatBool(allowed), code).Add(float64(requests))
	})
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "postern_audit_buffered_bytes", Help: "Audit records waiting in memory.",
	}, func() float64 {
		bytes, _ := log.Backlog()
		return float64(bytes)
	})
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "postern_audit_failing_tenants", Help: "Tenants whose audit log cannot be written, and whose requests are refused.",
	}, func() float64 {
		_, failing := log.Backlog()
		return float64(failing)
	})
}

// Handler serves /metrics. Give it a listener of its own.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}

// Wrap measures the requests to next.
func (m *Metrics) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := routeOf(r)
		m.inFlight.Inc()
		defer m.inFlight.Dec()
		answer := httpsnoop.CaptureMetrics(next, w, r)
		m.requests.WithLabelValues(route, strconv.Itoa(answer.Code)).Inc()
		m.durations.WithLabelValues(route).Observe(answer.Duration.Seconds())
	})
}
