// Package names defines what tenants, projects and users may be called. Names
// are compared and stored in lower case.
package names

import (
	"errors"
	"regexp"
	"strings"
)

// SystemProject holds the access file that a tenant's projects inherit.
const SystemProject = "_tenant"

var (
	tenantName  = regexp.MustCompile(`^[A-Za-z0-9-]{1,63}$`)
	projectName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
	userName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]{0,253}$`)

	errTenant  = errors.New(`a tenant's name has 1 to 63 of a-z, 0-9 and "-"`)
	errProject = errors.New(`a project's name has 1 to 100 of a-z, 0-9, ".", "_" and "-", and starts with a letter or digit`)
	errUser    = errors.New(`a user's name has 1 to 254 of a-z, 0-9, ".", "_", "-", "@" and "+", and starts with a letter or digit`)
)

// Tenant returns the stored form of a tenant's name.
func Tenant(raw string) (string, error) { return lower(raw, tenantName, errTenant) }

// Project returns the stored form of a project's name, which may be SystemProject.
func Project(raw string) (string, error) {
	if strings.EqualFold(raw, SystemProject) {
		return SystemProject, nil
	}
	return lower(raw, projectName, errProject)
}

// User returns the stored form of a user's name.
func User(raw string) (string, error) { return lower(raw, userName, errUser) }

// lower checks before it lowers, or the Kelvin sign would become "k".
func lower(raw string, valid *regexp.Regexp, invalid error) (string, error) {
	if !valid.MatchString(raw) {
		return "", invalid
	}
	return strings.ToLower(raw), nil
}
