package console_test

import (
	"net/http"
	"testing"
)

func TestManagingPeopleAndProjects(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.browse("admin")

	t.Log("add a project and a person")
	p.visit("/projects")
	p.confirm("add", "#name", "handbook")
	p.sees(".empty", "No documents yet")
	p.visit("/people")
	p.confirm("add", "#name", "newcomer")
	newcomer := s.admin.SignIn("newcomer")
	opens := func(path string) bool { return newcomer.Get(s.address(path)).Status == http.StatusOK }
	s.expect(!opens("/p/handbook/docs/"), "without a role, no project opens")

	t.Log("give, change and take a role")
	p.confirm("grant", "#on", "handbook")
	s.expect(opens("/p/handbook/docs/") && !opens("/p/handbook/new/"), "a reader only reads")
	p.visit("/p/handbook/members")
	p.set("tbody select", "writer")
	p.follow("tbody .changed", http.StatusOK)
	s.expect(opens("/p/handbook/new/"), "a writer writes")
	p.follow("[name=remove]", http.StatusOK)
	s.expect(!opens("/p/handbook/docs/"), "the role is gone")
	p.visit("members")
	p.confirm("add", "#user", "newcomer")
	s.expect(opens("docs/"), "a member reads")

	t.Log("a project is deleted only by its name")
	p.visit("/projects?q=handbook")
	p.click("[data-opens=delete-0]")
	p.Type("#confirm-0", project)
	p.follow("dialog[open] .primary", http.StatusBadRequest)
	p.visit("/projects?q=handbook")
	p.confirm("delete-0", "#confirm-0", "handbook")
	s.expect(p.Open(s.address("/p/handbook/docs/")) != http.StatusOK, "the project is gone")

	t.Log("a person signs in by a link, and keeps their own tokens")
	p.visit("/people/newcomer")
	p.follow("#link", http.StatusOK)
	p.Open(p.Text("#secret"))
	p.Follow("form button")
	p.click(".foot summary")
	p.follow(`.foot a[href$="/people/newcomer"]`, http.StatusOK)
	p.confirm("issue", "#label", "laptop", "#profile", "account")
	token := s.account(p.Text("#secret"))
	_, read := token.Read(project, "README.md")
	s.expect(read, "the token reads")
	p.follow("#done", http.StatusOK)
	p.sees("#credentials", "laptop")
	p.confirm(run[string](p, `document.querySelector("dialog[id^=revoke-]").id`))
	s.expect(token.Door(project).List().Status == http.StatusUnauthorized, "the revoked token is refused")

	t.Log("disable and delete the person")
	p.become("admin")
	p.visit("/people/newcomer")
	p.click(".bar .menu summary")
	p.confirm("disable")
	s.expect(!opens("docs/"), "a disabled person is signed out")
	p.click(".bar .menu summary")
	p.confirm("delete")
	p.lacks(`a[href$="/people/newcomer"]`)
}
