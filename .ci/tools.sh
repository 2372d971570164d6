# shellcheck shell=bash
# Installs the programs that the checks need, where they are missing.

tools=${POSTERN_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/postern-ci}/tools
conda_packages=(golangci-lint=2.12 regal=0.39 nodejs=22 actionlint shellcheck)
export PATH=$tools/bin:$PATH:/usr/sbin

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_debian_packages() {
	local missing=() program
	for program in chromium pgbouncer nginx; do
		command -v "$program" >/dev/null || missing+=("$program")
	done
	command -v systemd-analyze >/dev/null || missing+=(systemd)
	compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
	if [ ${#missing[@]} -gt 0 ]; then
		as_root apt-get update -qq
		as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
	fi
}

install_conda_packages() {
	if [ "$(cat "$tools/installed" 2>/dev/null)" != "${conda_packages[*]}" ]; then
		rm -rf "$tools"
		micromamba create -y -q -p "$tools" -c conda-forge "${conda_packages[@]}"
		echo "${conda_packages[*]}" >"$tools/installed"
	fi
}

install_tools() {
	install_debian_packages
	install_conda_packages
	npm ci --prefix testdata/clients --ignore-scripts --no-audit --no-fund
}
