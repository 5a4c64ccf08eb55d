"""Checks that docs/messages.md lists the messages in the sources, and no others.

A message is the format of a message_say(), a string that starts with "allfold: ", or a string of
three words or more in a call to one of SPEAKERS. The first column of a table on the page must quote
it, as `code`: all of it, or three words or more in a row, with … for each of printf's conversions.
Those count as one word together. Each quotation there must come from a string in the sources.
"""

import re
import sys
from pathlib import Path

PAGE = "docs/messages.md"
SOURCES = ["src/**/*.c", "mpi/**/*.c", "tools/run*.c", "tools/bind/*.c", "tools/common/ending.c"]
SPEAKERS = "message_say message_add error_raise_worded words_complain fail warn say give_up".split()
TOKEN = re.compile(
    r"""/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\])+'"""
    r"""|(?P<text>"(?:\\.|[^"\\])*"(?:\s*(?:"(?:\\.|[^"\\])*"|PRI\w+))*)"""
    r"""|(?P<open>\w*)\(|(?P<close>\))""",
    re.S,
)


def plain(literals):
    parts = re.findall(r'"((?:\\.|[^"\\])*)"|(PRI\w+)', literals)
    text = "".join("d" if macro else part for part, macro in parts).replace('\\"', '"')
    return re.sub(r"%[-+#0-9.*]*[hlzjt]*[a-zA-Z]", "…", text).strip(" ;,")


def is_long(text):
    return len(re.findall(r"[A-Za-z][\w'-]*", text)) + ("…" in text) >= 3


def strings(source):
    """Yields each string, and whether it is a message."""
    calls = []
    for token in TOKEN.finditer(source):
        if token["open"] is not None:
            calls.append(token["open"])
        elif token["close"]:
            calls.pop()
        elif token["text"]:
            text = plain(token["text"])
            spoken = is_long(text) and any(call in SPEAKERS for call in calls)
            is_format = source[: token.start()].rstrip().endswith("message_say(")
            yield text, spoken or is_format or (text.startswith("allfold: ") and is_long(text))


def quotes(quotation, text):
    return quotation == text or (is_long(quotation) and quotation in text)


def main(root):
    rows = [line for line in (root / PAGE).read_text("utf-8").splitlines() if line.startswith("| ")]
    listed = [span for row in rows for span in re.findall("`([^`]+)`", row.split(" | ")[0])]
    found = [
        (path.relative_to(root), text, is_message)
        for pattern in SOURCES
        for path in sorted(root.glob(pattern))
        if not path.match("src/report/table.c")  # it has its own page
        for text, is_message in strings(path.read_text("utf-8"))
    ]
    problems = [
        f"{path}: {PAGE} does not quote `{text}`"
        for path, text, is_message in found
        if is_message and not any(quotes(quotation, text) for quotation in listed)
    ]
    problems += [
        f"{PAGE}: no source says `{quotation}`, or it is a part of under three words"
        for quotation in listed
        if not any(quotes(quotation, text) for _, text, _ in found)
    ]
    print("\n".join([*problems, __doc__]) if problems else f"{len(listed)} quotations")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
