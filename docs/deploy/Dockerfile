# From the repository's root: docker build -f docs/deploy/Dockerfile -t postern .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS="$TARGETOS" GOARCH="$TARGETARCH" go build -trimpath -o /postern \
      -ldflags "-s -w -X github.com/postern-mcp/postern/server/release.version=$VERSION" ./cmd/postern \
    && mkdir /data

# It has root certificates, for the OIDC provider and PostgreSQL, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /postern /usr/local/bin/postern
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# Listening beyond loopback also needs POSTERN_PUBLIC_URL.
ENV POSTERN_DATA=/data POSTERN_LISTEN=0.0.0.0:8484
VOLUME /data
EXPOSE 8484
ENTRYPOINT ["/usr/local/bin/postern"]
CMD ["serve"]
