EXTRA_DIST += tests/tree/cases.sh tests/tree/includes.py tests/tree/links.py tests/tree/readme.sh
EXTRA_DIST += tests/tree/messages.py
