"""Ranking tools for a query: BM25 over their words, with names counting most."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from math import log

from mcp_core.definitions import Definition

MAX_TERMS = 32

_SATURATION = 1.2
_LENGTH_BIAS = 0.5
# Scripts that put no space between words are indexed a character at a time.
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W_\u2e80-\u9fff]+")
_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=...)(?:ings?|ed|ies|es|(?<!s)s|e|y)$")


class Index:
    """Each term's score for each tool is worked out once, so a search only adds."""

    def __init__(self, tools: Mapping[str, Definition]) -> None:
        counts = {name: _weighted_terms(definition) for name, definition in tools.items()}
        average = sum(terms.total() for terms in counts.values()) / max(len(counts), 1)
        holders = Counter(term for terms in counts.values() for term in terms)
        self._scores: dict[str, dict[str, float]] = defaultdict(dict)
        for name, terms in counts.items():
            damping = _SATURATION * (1 + _LENGTH_BIAS * (terms.total() / (average or 1) - 1))
            for term, count in terms.items():
                rarity = log(1 + (len(counts) - holders[term] + 0.5) / (holders[term] + 0.5))
                self._scores[term][name] = rarity * count / (count + damping)

    def search(self, query: str) -> list[str]:
        """The names of the tools that share a term with the query, the best first."""
        totals: dict[str, float] = {}
        for term in list(dict.fromkeys(_terms(query)))[:MAX_TERMS]:
            for name, score in self._scores.get(term, {}).items():
                totals[name] = totals.get(name, 0) + score
        return sorted(totals, key=totals.__getitem__, reverse=True)


def _weighted_terms(tool: Definition) -> Counter[str]:
    texts = [tool["name"]] * 3 + [tool.get("title", "")] * 2 + [tool.get("description", "")]
    for name, schema in tool["inputSchema"].get("properties", {}).items():
        texts += [name, schema.get("description", "") if isinstance(schema, dict) else ""]
    return Counter(_terms(" ".join(texts)))


def _terms(text: str) -> Iterator[str]:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", _CAMEL.sub(" ", text))).casefold()
    for word in _WORD.findall(plain):
        stem = _ENDING.sub("", word)
        is_doubled = len(stem) > 3 and stem[-1] == stem[-2] and stem[-1].isalpha()  # cancell(ed)
        yield stem[:-1] if is_doubled else stem
