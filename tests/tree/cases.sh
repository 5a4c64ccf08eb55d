# shellcheck shell=bash

test_case tree/includes-point-one-way python3 "$SOURCE/tests/tree/includes.py" "$SOURCE"
test_case tree/links-resolve python3 "$SOURCE/tests/tree/links.py" "$SOURCE"
test_case tree/messages-are-listed python3 "$SOURCE/tests/tree/messages.py" "$SOURCE"
test_case tree/readme-commands-run bash "$SOURCE/tests/tree/readme.sh"
