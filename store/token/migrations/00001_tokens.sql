-- +goose Up
-- Times are milliseconds since the Unix epoch, and 0 means never.
CREATE TABLE mcp_tokens (
    id            TEXT   NOT NULL PRIMARY KEY,
    scope         TEXT   NOT NULL,
    prefix        TEXT   NOT NULL UNIQUE,
    hash          TEXT   NOT NULL,
    label         TEXT   NOT NULL,
    created_by    TEXT   NOT NULL,
    allowed_tools TEXT   NOT NULL, -- a JSON array, or null for every tool
    created_at    BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL,
    last_used_at  BIGINT NOT NULL DEFAULT 0,
    revoked_at    BIGINT NOT NULL DEFAULT 0
);

CREATE INDEX mcp_tokens_by_scope ON mcp_tokens (scope, created_at);
