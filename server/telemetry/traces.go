package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"github.com/felixge/httpsnoop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/release"
)

// Traces sends a span for each request to an OTLP collector.
type Traces struct {
	provider *sdktrace.TracerProvider
}

// NewTraces follows the standard OTEL_* variables. It returns nil unless they ask for traces.
func NewTraces(ctx context.Context, logger *slog.Logger) (*Traces, error) {
	exporter, err := newExporter(ctx)
	if exporter == nil || err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "postern"), attribute.String("service.version", release.Version())),
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("read OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("traces were not sent", "error", err) }))
	return &Traces{sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))}, nil
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	switch kind := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), kind == "none", kind == "" && setting("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, but Postern has only otlp and none", kind)
	}
	switch protocol := strings.ToLower(setting("PROTOCOL")); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, but Postern has only http/protobuf and grpc", protocol)
	}
}

// Wrap puts each request to next in a span, under the caller's traceparent if it sent one.
func (t *Traces) Wrap(next http.Handler) http.Handler {
	tracer := t.provider.Tracer("github.com/postern-mcp/postern")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := routeOf(r)
		if route == "health" {
			next.ServeHTTP(w, r)
			return
		}
		ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
		ctx, span := tracer.Start(ctx, route, trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		status := httpsnoop.CaptureMetrics(next, w, r.WithContext(ctx)).Code
		span.SetAttributes(attribute.Int("http.response.status_code", status))
		if status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, http.StatusText(status))
		}
	})
}

// Close sends the spans that are left.
func (t *Traces) Close(ctx context.Context) error { return t.provider.Shutdown(ctx) }

// Describe adds a decision to the request's span, if it has one. It takes only
// values that the server chose.
func Describe(ctx context.Context, r *audit.Record) {
	span := trace.SpanFromContext(ctx)
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(
		attribute.String("mcp.method.name", r.Action),
		attribute.String("postern.token.id", r.Token),
		attribute.Bool("postern.allowed", r.Allowed),
		attribute.String("postern.code", r.Code),
	)
	if r.Allowed && r.Tool != "" {
		span.SetAttributes(attribute.String("gen_ai.tool.name", r.Tool))
		span.SetName(r.Action + " " + r.Tool)
	}
}
