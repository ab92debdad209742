"""Ready-made cases, as the session papers publish them: every prefix of a session, each with an id of its own."""

from collections import defaultdict
from typing import NamedTuple

_MOSTLY = 0.8  # some publishers cut long histories, which breaks their nesting


class Case(NamedTuple):
    """`items` is a history and, last, its target."""

    row: int
    user: str
    items: tuple[str, ...]


def join_nested(cases: list[Case]) -> list[list[Case]]:
    """Group cases into sessions, in each of which a case's history is the whole case before it."""
    sessions: list[list[Case]] = []
    ending_with: dict[tuple[str, ...], list[list[Case]]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: len(case.items)):
        waiting = ending_with.get(case.items[:-1])
        session = waiting.pop() if waiting else []
        if not session:
            sessions.append(session)
        session.append(case)
        ending_with[case.items].append(session)
    return sorted(sessions, key=lambda session: session[-1].row)


def are_nested(cases: list[Case]) -> bool:
    """Whether nearly every case that could continue another does so."""
    shortest = min(len(case.items) for case in cases)
    if shortest < 2:
        return False
    could_continue = sum(len(case.items) > shortest for case in cases)
    continuing = len(cases) - len(join_nested(cases))
    return continuing > 0 and continuing >= _MOSTLY * could_continue
