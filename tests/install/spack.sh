# shellcheck shell=bash
# What can be held of the Spack recipe without Spack
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

recipe=$SOURCE/packaging/spack_repo/allfold/packages/allfold/package.py
exits 0 "$RUN" --version
version=$(awk 'NR == 1 { print $NF }' out)
has "$recipe" "version\(\"$version\""
has "$recipe" "/allfold-$version\.tar\.gz"

exits 0 "$SOURCE/configure" --help
grep -oE '"(--with[a-z-]*|[A-Z]+=)' "$recipe" | sed 's/"//; s/=//; s/without/with/' >arguments
has arguments '^MPICC$'
while read -r argument; do has out "^  ${argument}[ =[]"; done <arguments
