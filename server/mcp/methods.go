package mcp

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func (s *Server[P, C]) appendGreeting(ctx context.Context, dst []byte, c C, f *frame) ([]byte, error) {
	if f.method == "initialize" {
		dst = appendQuoted(append(dst, `"protocolVersion":`...), f.legacyVersion())
		dst = append(append(dst, `,"serverInfo":`...), s.info...)
	} else {
		dst = append(dst, `"supportedVersions":["`+strings.Join(supportedVersions, `","`)+`"]`...)
	}
	dst = append(dst, `,"capabilities":{"tools":{}}`...)
	if s.config.Instructions == nil {
		return dst, nil
	}
	instructions, err := s.config.Instructions(ctx, c)
	return appendQuoted(append(dst, `,"instructions":`...), instructions), err
}

type listedTool struct {
	Name        string         `json:"name"`
	Title       string         `json:"title,omitempty"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
	Annotations Hints          `json:"annotations"`
	Meta        listedMeta     `json:"_meta,omitzero"`
}

type listedMeta struct {
	MaxResultChars int `json:"anthropic/maxResultSizeChars"`
}

func (s *Server[P, C]) appendTools(ctx context.Context, dst []byte, id Identity[P], c C) (_ []byte, err error) {
	var offered []Definition
	for _, tool := range s.config.Tools {
		if tool.run != nil && id.allows(tool.Name) {
			offered = append(offered, tool.Definition)
		}
	}
	if s.config.ListTools != nil {
		if offered, err = s.config.ListTools(ctx, c, offered); err != nil {
			return nil, err
		}
	}
	listed := make([]listedTool, len(offered))
	for i, d := range offered {
		listed[i] = listedTool{d.Name, d.Title, d.Description, d.schema, d.Hints, listedMeta{d.MaxResultChars}}
	}
	encoded, err := json.Marshal(listed, jsontext.AllowInvalidUTF8(true))
	return append(append(dst, `"tools":`...), encoded...), err
}

func (s *Server[P, C]) appendCall(ctx context.Context, dst []byte, id Identity[P], c C, f *frame) ([]byte, error) {
	result, err := s.call(ctx, id, c, f)
	end := `}],"isError":false`
	if err != nil {
		if Aborted(err) {
			return nil, err
		}
		result, end = Text(err.Error()), `}],"isError":true`
	}
	return append(result.appendQuoted(append(dst, `"content":[{"type":"text","text":`...)), end...), nil
}
