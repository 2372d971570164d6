-- One schema for both engines. Text compares byte by byte, and times are Unix milliseconds.

CREATE TABLE tenants (
    name           {{.Text}} PRIMARY KEY,
    revision       BIGINT NOT NULL,
    -- Random for each revision, so that a restored database cannot pass for the one it replaced.
    stamp          BIGINT NOT NULL,
    previous_stamp BIGINT NOT NULL,
    created_at     BIGINT NOT NULL
);

CREATE TABLE changes (
    tenant         {{.Text}} NOT NULL,
    revision       BIGINT NOT NULL,
    stamp          BIGINT NOT NULL,
    previous_stamp BIGINT NOT NULL,
    touches        {{.Bytes}} NOT NULL,
    PRIMARY KEY (tenant, revision)
);

CREATE TABLE projects (
    tenant     {{.Text}} NOT NULL REFERENCES tenants (name),
    name       {{.Text}} NOT NULL,
    id         {{.Text}} NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE users (
    tenant     {{.Text}} NOT NULL REFERENCES tenants (name),
    name       {{.Text}} NOT NULL,
    kind       {{.Text}} NOT NULL,
    email      {{.Text}} NOT NULL,
    disabled   BOOLEAN NOT NULL,
    -- The project that a service account belongs to, or ''.
    project    {{.Text}} NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);
CREATE INDEX users_by_email ON users (tenant, email, name);

CREATE TABLE grants (
    tenant    {{.Text}} NOT NULL,
    user_name {{.Text}} NOT NULL,
    -- '' for a grant on the whole tenant.
    project   {{.Text}} NOT NULL,
    role      {{.Text}} NOT NULL,
    PRIMARY KEY (tenant, user_name, project),
    FOREIGN KEY (tenant, user_name) REFERENCES users (tenant, name) ON DELETE CASCADE
);
CREATE INDEX grants_by_project ON grants (tenant, project);

-- What Postern adds to a row of the token library's table.
CREATE TABLE token_holders (
    token_id  {{.Text}} PRIMARY KEY,
    tenant    {{.Text}} NOT NULL REFERENCES tenants (name),
    user_name {{.Text}} NOT NULL,
    profile   {{.Text}} NOT NULL,
    project   {{.Text}} NOT NULL
);
CREATE INDEX token_holders_by_user ON token_holders (tenant, user_name);

CREATE TABLE documents (
    tenant      {{.Text}} NOT NULL,
    project     {{.Text}} NOT NULL,
    path        {{.Text}} NOT NULL,
    folder      {{.Text}} NOT NULL,
    hash        {{.Text}} NOT NULL,
    size        BIGINT NOT NULL,
    version     BIGINT NOT NULL,
    locked_for  {{.Text}} NOT NULL,
    user_name   {{.Text}} NOT NULL,
    credential  {{.Text}} NOT NULL,
    modified_at BIGINT NOT NULL,
    -- Last, so that a listing never reads past it.
    content     {{.Bytes}} NOT NULL,
    PRIMARY KEY (tenant, project, path)
);
CREATE INDEX documents_by_folder ON documents (tenant, project, folder, path);

-- A row for each folder that holds a document at any depth. The project's root is ''.
CREATE TABLE folders (
    tenant    {{.Text}} NOT NULL,
    project   {{.Text}} NOT NULL,
    path      {{.Text}} NOT NULL,
    parent    {{.Text}} NOT NULL,
    documents BIGINT NOT NULL,
    PRIMARY KEY (tenant, project, path)
);
CREATE INDEX folders_by_parent ON folders (tenant, project, parent, path);

CREATE TABLE versions (
    tenant      {{.Text}} NOT NULL,
    project     {{.Text}} NOT NULL,
    path        {{.Text}} NOT NULL,
    version     BIGINT NOT NULL,
    -- '' when this version deleted the document.
    hash        {{.Text}} NOT NULL,
    size        BIGINT NOT NULL,
    user_name   {{.Text}} NOT NULL,
    credential  {{.Text}} NOT NULL,
    modified_at BIGINT NOT NULL,
    -- Whether undo stands alone, needing nothing of this version's content.
    whole       BOOLEAN NOT NULL,
    -- The delta from this version's content to that of the one before.
    undo        {{.Bytes}} NOT NULL,
    PRIMARY KEY (tenant, project, path, version)
);
CREATE INDEX deletions ON versions (tenant, project, path) WHERE hash = '';
CREATE INDEX versions_by_credential ON versions (tenant, credential, modified_at);

-- A project that is kept in step with a folder on some machine's disk.
CREATE TABLE shares (
    tenant        {{.Text}} NOT NULL,
    project       {{.Text}} NOT NULL,
    holder        {{.Text}} NOT NULL,
    rules         {{.Bytes}} NOT NULL,
    running_until BIGINT NOT NULL,
    PRIMARY KEY (tenant, project)
);

-- Records that committed with their change and wait to be chained.
CREATE TABLE audit_pending (
    tenant  {{.Text}} NOT NULL,
    id      BIGINT NOT NULL,
    records {{.Bytes}} NOT NULL,
    PRIMARY KEY (tenant, id)
);

-- The ends of each tenant's hash chain. Whoever extends the chain locks this row.
CREATE TABLE audit_heads (
    tenant      {{.Text}} PRIMARY KEY,
    pruned_seq  BIGINT NOT NULL,
    pruned_hash {{.Bytes}} NOT NULL,
    last_seq    BIGINT NOT NULL,
    last_hash   {{.Bytes}} NOT NULL
);

CREATE TABLE audit_batches (
    tenant    {{.Text}} NOT NULL,
    last_seq  BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    -- The chain's value after the last record.
    hash      {{.Bytes}} NOT NULL,
    summary   {{.Bytes}} NOT NULL,
    -- JSON Lines, compressed with Zstandard. Last, so that a search never reads past it.
    lines     {{.Bytes}} NOT NULL,
    PRIMARY KEY (tenant, last_seq)
);

-- Login links and sessions. Here and below, a hash is the SHA-256 of a random secret.
CREATE TABLE sign_ins (
    tenant     {{.Text}} NOT NULL,
    hash       {{.Text}} NOT NULL,
    pass       {{.Text}} NOT NULL,
    user_name  {{.Text}} NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, hash),
    FOREIGN KEY (tenant, user_name) REFERENCES users (tenant, name)
);
CREATE INDEX sign_ins_by_user ON sign_ins (tenant, user_name);

-- Who each person is at an OIDC provider.
CREATE TABLE identities (
    tenant    {{.Text}} NOT NULL,
    issuer    {{.Text}} NOT NULL,
    subject   {{.Text}} NOT NULL,
    user_name {{.Text}} NOT NULL,
    PRIMARY KEY (tenant, issuer, subject),
    UNIQUE (tenant, user_name, issuer),
    FOREIGN KEY (tenant, user_name) REFERENCES users (tenant, name)
);

CREATE TABLE oauth_clients (
    tenant        {{.Text}} NOT NULL REFERENCES tenants (name),
    id            {{.Text}} NOT NULL,
    name          {{.Text}} NOT NULL,
    secret_hash   {{.Text}} NOT NULL,
    created_by    {{.Text}} NOT NULL,
    -- Where it registered itself from, until someone consents to it; then ''.
    address       {{.Text}} NOT NULL,
    created_at    BIGINT NOT NULL,
    -- 0 for never.
    expires_at    BIGINT NOT NULL,
    redirect_uris {{.Text}} NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX oauth_clients_by_expiry ON oauth_clients (tenant, expires_at);
CREATE INDEX oauth_clients_by_address ON oauth_clients (tenant, address, created_at);
CREATE INDEX oauth_clients_unused ON oauth_clients (tenant, created_at) WHERE address <> '';

CREATE TABLE oauth_codes (
    tenant       {{.Text}} NOT NULL REFERENCES tenants (name),
    hash         {{.Text}} NOT NULL,
    challenge    {{.Text}} NOT NULL,
    -- The code is spent once this grant exists.
    grant_id     {{.Text}} NOT NULL,
    deadline     BIGINT NOT NULL,
    user_name    {{.Text}} NOT NULL,
    project      {{.Text}} NOT NULL,
    client_id    {{.Text}} NOT NULL,
    client_name  {{.Text}} NOT NULL,
    redirect_uri {{.Text}} NOT NULL,
    expires_at   BIGINT NOT NULL,
    PRIMARY KEY (tenant, hash)
);

-- A grant's row outlives it, because versions and audit records name it.
CREATE TABLE oauth_grants (
    id           {{.Text}} PRIMARY KEY,
    tenant       {{.Text}} NOT NULL REFERENCES tenants (name),
    user_name    {{.Text}} NOT NULL,
    project      {{.Text}} NOT NULL,
    client_id    {{.Text}} NOT NULL,
    client_name  {{.Text}} NOT NULL,
    redirect_uri {{.Text}} NOT NULL,
    expires_at   BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    last_used_at BIGINT NOT NULL,
    revoked_at   BIGINT NOT NULL
);
CREATE INDEX oauth_grants_by_user ON oauth_grants (tenant, user_name);

-- A row for each pair of access and refresh token that a grant has had.
CREATE TABLE oauth_tokens (
    tenant            {{.Text}} NOT NULL,
    grant_id          {{.Text}} NOT NULL REFERENCES oauth_grants (id),
    generation        BIGINT NOT NULL,
    access_hash       {{.Text}} NOT NULL UNIQUE,
    refresh_hash      {{.Text}} NOT NULL UNIQUE,
    access_expires_at BIGINT NOT NULL,
    spent_at          BIGINT NOT NULL,
    salt              {{.Text}} NOT NULL,
    PRIMARY KEY (tenant, grant_id, generation)
);

{{if .Postgres}}
ALTER TABLE audit_batches ALTER COLUMN summary SET STORAGE EXTERNAL, ALTER COLUMN lines SET STORAGE EXTERNAL;

-- lz4 is several times faster than the default, but a server may be built without it.
DO $$ BEGIN
    ALTER TABLE documents ALTER COLUMN content SET COMPRESSION lz4;
    ALTER TABLE versions ALTER COLUMN undo SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
{{end}}
