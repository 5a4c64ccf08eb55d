# shellcheck shell=bash
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

[[ ! -e $SOURCE/config.status ]] || skip "configure refuses a source folder that is configured"
for argument in '--prefix=/opt/all fold' --libdir=/opt/a:b; do
    exits 1 "$SOURCE/configure" "$argument"
    has err 'cannot hold a space or a colon'
done
exits 1 "$SOURCE/configure" --with-moduledir=modules
has err 'moduledir needs an absolute path'
