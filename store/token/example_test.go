package token_test

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"log"

	"github.com/postern-mcp/postern/store/token"
)

func Example() {
	ctx := context.Background()
	db := must(sql.Open("sqlite", ":memory:"))
	db.SetMaxOpenConns(1) // each connection to :memory: is a database of its own
	must(db.Exec(string(must(fs.ReadFile(token.Migrations(), "00001_tokens.sql")))))

	created, text, err := token.Create(ctx, db, "acme", token.Details{Label: "nightly build", AllowedTools: []string{"greet"}})
	if err != nil {
		log.Fatal(err)
	}
	verified, err := token.Verify(ctx, db, text)
	fmt.Println(verified.Scope, verified.AllowedTools, err)

	must(token.Revoke(ctx, db, "acme", created.ID))
	_, err = token.Verify(ctx, db, text)
	fmt.Println(err)
	// Output:
	// acme [greet] <nil>
	// the token is not valid
}

func ExamplePrefix() {
	credential, _ := token.ParseBearer("Bearer vk_acme_0123456789abcdefghijklmnopqrstuv")
	fmt.Println(token.Prefix(credential))
	// Output: vk_acme_0123456789 <nil>
}
