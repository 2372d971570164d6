package mcp

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A modern request stands alone and names its revision in params._meta. A legacy
// client begins with initialize.
const modernVersion = "2026-07-28"

var (
	legacyVersions    = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}
	supportedVersions = append([]string{modernVersion}, legacyVersions...)
)

// The names are in the form that net/http keeps, so a lookup does not allocate.
const (
	headerVersion = "Mcp-Protocol-Version"
	headerMethod  = "Mcp-Method"
	headerName    = "Mcp-Name"
)

func (f *frame) modern(header http.Header) bool {
	if f.metaVersion != nil {
		return true
	}
	version := header.Get(headerVersion)
	return version != "" && f.method != "initialize" && !slices.Contains(legacyVersions, version)
}

// legacyVersion never answers with the modern revision, which has no initialize.
func (f *frame) legacyVersion() string {
	if slices.Contains(legacyVersions, f.offeredVersion) {
		return f.offeredVersion
	}
	return legacyVersions[0]
}

// checkModern applies the modern revision's checks in the order it prescribes.
// A nil header means a transport that has none.
func (f *frame) checkModern(header http.Header) error {
	version := textOf(f.metaVersion)
	if version == "" || f.metaCapabilities.Kind() != jsontext.KindBeginObject {
		return rpcError(http.StatusBadRequest, CodeInvalidParams,
			"params._meta needs %s and %s, unless the MCP-Protocol-Version header is one of %s",
			metaVersion, metaCapabilities, strings.Join(legacyVersions, ", "))
	}
	if err := checkHeader(header, headerVersion, version); err != nil {
		return err
	}
	if !slices.Contains(supportedVersions, version) {
		requested := fmt.Sprintf("%.64s", version)
		return &Error{
			Code:    CodeUnsupportedVersion,
			Message: fmt.Sprintf("unsupported protocol version %q", requested),
			Data: struct {
				Supported []string `json:"supported"`
				Requested string   `json:"requested"`
			}{supportedVersions, requested},
		}
	}
	if err := checkHeader(header, headerMethod, f.method); err != nil || f.method != "tools/call" {
		return err
	}
	return checkHeader(header, headerName, f.name)
}

// checkHeader keeps a proxy that routes by header from being told one thing while
// the body does another.
func checkHeader(header http.Header, name, want string) error {
	value := header.Get(name)
	if name == headerName {
		value = decodeName(value)
	}
	if header == nil || len(header[name]) == 1 && value == want {
		return nil
	}
	return rpcError(http.StatusBadRequest, CodeHeaderMismatch, "the %s header must be sent once and be %.64q, as in the body", name, want)
}

// decodeName undoes the wrapping that a name may have in order to fit a header.
func decodeName(value string) string {
	encoded, opened := strings.CutPrefix(value, "=?base64?")
	encoded, closed := strings.CutSuffix(encoded, "?=")
	if !opened || !closed {
		return value
	}
	name, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return value
	}
	return string(name)
}
