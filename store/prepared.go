package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
)

const maxPreparedStatements = 256

type preparedStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparingConn keeps each statement compiled for the life of its connection:
// SQLite takes longer to compile most of ours than to run them.
type preparingConn struct {
	driver.Conn
	statements map[string]preparedStatement
}

func (c *preparingConn) prepared(query string) (preparedStatement, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	if len(c.statements) >= maxPreparedStatements {
		return nil, driver.ErrSkip // database/sql then prepares it for one use
	}
	plain, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	statement, ok := plain.(preparedStatement)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%T takes no context", plain), plain.Close())
	}
	c.statements[query] = statement
	return statement, nil
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.prepared(query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.prepared(query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args)
}

func (c *preparingConn) Close() error {
	var err error
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.Conn.Close())
}
