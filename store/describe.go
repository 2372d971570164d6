package store

import "context"

// DescribeDocuments is Documents without their content.
func (q *Queries) DescribeDocuments(ctx context.Context, tenant, project string, paths []string) ([]Document, error) {
	oneOf, list := q.engine.oneOf("$3", paths)
	return selectAll(ctx, q, listedFields,
		"SELECT "+versionColumns+", locked_for FROM documents WHERE tenant = $1 AND project = $2 AND path"+oneOf, tenant, project, list)
}
