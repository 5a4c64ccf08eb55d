EXTRA_DIST += tests/tree/cases.sh tests/tree/includes.py tests/tree/links.py tests/tree/pages.sh
EXTRA_DIST += tests/tree/messages.py tests/tree/page.awk tests/tree/stuck.c
