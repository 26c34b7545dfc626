"""Adding to a .po file. What its translators wrote stays, byte for byte."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from babel.messages.pofile import denormalize, normalize

_OBSOLETE = re.compile(
    r'^#~ msgid ((?:".*"\s*?\n(?:#~ )?)+)(?<=#~ )msgstr ".*"(?:\s*?\n#~ ".*")*', re.M
)
_HEADER = """\
msgid ""
msgstr ""
"Language: {locale}\\n"
"MIME-Version: 1.0\\n"
"Content-Type: text/plain; charset=UTF-8\\n"
"Content-Transfer-Encoding: 8bit\\n"
"""


def create(path: Path) -> None:
    path.write_bytes(_HEADER.format(locale=path.stem.replace("-", "_")).encode())


def add(path: Path, wanted: Mapping[str, str], unused: Mapping[str, str]) -> None:
    """Give each wanted message id an entry, with a comment on where it is used.

    An obsolete entry comes back to life. A text that is close to an `unused` one gets that
    translation, marked fuzzy for a translator to check.
    """
    text = path.read_bytes().decode()
    newline = "\r\n" if "\r\n" in text else "\n"
    missing = dict(wanted)

    def revive(match: re.Match[str]) -> str:
        msgid = denormalize(match[1].replace("#~ ", "").replace("\r", "").strip())
        has_context = "msgctxt" in text[: match.start()].rstrip().rpartition("\n")[2]
        if has_context or missing.pop(msgid, None) is None:
            return match[0]
        return re.sub(r"^#~ ", "", match[0], flags=re.M)

    text = _OBSOLETE.sub(revive, text)
    lines = [] if text.endswith("\n") or not missing else [""]
    for msgid, place in missing.items():
        close = [] if " " not in msgid else get_close_matches(msgid, unused, n=1, cutoff=0.65)
        lines += ["", f"#. {' '.join(place.split())}", *(["#, fuzzy"] if close else [])]
        lines += f"msgid {normalize(msgid, width=100)}".split("\n")
        lines += f"msgstr {normalize(unused[close[0]] if close else '', width=100)}".split("\n")
    draft = path.with_name(f".{path.name}.new")  # a full disk must not cut the file short
    draft.write_bytes((text + "".join(line + newline for line in lines)).encode())
    draft.chmod(path.stat().st_mode)
    draft.replace(path.resolve())
