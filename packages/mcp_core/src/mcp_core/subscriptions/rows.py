"""From the rows that a SQLAlchemy session writes to changes, which its commit publishes.

Nothing here issues SQL or raises into a session. A value that is not loaded stays unknown, and
the subscribers that it might concern have their resources read again.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, wraps
from operator import attrgetter
from typing import Any, ParamSpec, TypeAlias
from weakref import WeakKeyDictionary, WeakSet

from sqlalchemy import Connection, event, inspect
from sqlalchemy.orm import (
    InstanceState,
    Mapper,
    ORMExecuteState,
    QueryableAttribute,
    Session,
    SessionTransaction,
)

from mcp_core.errors import DeclarationError
from mcp_core.subscriptions.changes import Change, Text, spell
from mcp_core.subscriptions.publishing import publish
from mcp_core.subscriptions.watchers import Watcher

MAX_CHANGES = 1000
"""For each watcher in a transaction. Past it, all its subscribed URIs are read again instead."""

_KEY = "mcp_core.changes"

logger = logging.getLogger("moorage.mcp")

P = ParamSpec("P")
State: TypeAlias = InstanceState[Any]
Ledger: TypeAlias = dict[SessionTransaction | None, dict["RowWatcher", set[Change]]]
"""A session's changes by the savepoint that made them, or by None outside any."""


class RowWatcher(Watcher):
    def __init__(self, model: type, template: str, columns: Mapping[str, object]) -> None:
        super().__init__(template, f"watch_model({getattr(model, '__name__', model)}, ...)")
        mapper: object = inspect(model, raiseerr=False)
        if not isinstance(mapper, Mapper):
            raise DeclarationError(self.place, "give it a class that SQLAlchemy maps.")
        self._required = set(self.template.variable_names) - self.template.query_variable_names
        sources = {name: name for name in self._required} | dict(columns)
        self._getters = {name: self._getter(mapper, name, each) for name, each in sources.items()}
        self.anything = Change(stem=self.stem, is_certain=False)
        _watched(mapper).watchers[self] = None
        _unlisted.add(self)

    def names(self) -> Collection[str]:
        return self._getters.keys()

    def adopt(self) -> None:
        _unlisted.discard(self)

    def change_of(self, row: "_Row") -> Change | None:
        """None if the row names no URI, because a value in its path is null."""
        values: dict[str, Text] = {}
        is_certain = True
        for name, get in self._getters.items():
            try:
                if (value := get(row)) is not None:
                    values[name] = spell(value)
                elif name in self._required:
                    return None
            except Exception as error:
                if not isinstance(error, _NotLoadedError):
                    logger.exception("%s could not compute %r", self.place, name)
                is_certain = False
        return Change(None, self.stem, tuple(values.items()), is_certain)

    def _getter(self, mapper: Mapper[Any], name: str, source: object) -> Callable[[Any], object]:
        if isinstance(source, QueryableAttribute):
            source = source.key if source.class_ in mapper.class_.__mro__ else str(source)
        if callable(source):
            return source
        if isinstance(source, str) and source in mapper.columns:
            return attrgetter(source)
        model = mapper.class_.__name__
        fix = f"Say where {name!r} comes from, as in {name}={model}.{mapper.columns.keys()[0]}."
        raise DeclarationError(self.place, f"{model} has no column {source!r}. {fix}")


_unlisted: set[RowWatcher] = set()
"""A watcher lives as long as the apps that list it. These are in a job, where none does."""


class _NotLoadedError(Exception):
    pass


class _Row:
    """A row's columns as far as they are in memory, before or after a flush wrote it."""

    def __init__(self, state: State, read: Callable[[State, str], object]) -> None:
        self.__state = state
        self.__read = read

    def __getattr__(self, name: str) -> object:
        if name in self.__state.mapper.columns:
            return self.__read(self.__state, name)
        raise AttributeError(f"{name!r} is not a column. A watcher's function sees only columns.")


def _before(state: State, name: str) -> object:
    history = state.attrs[name].history
    if stored := history.deleted or history.unchanged:
        return stored[0]
    return _from_identity(state, name)


def _after(state: State, name: str) -> object:
    if name in state.dict:
        return state.dict[name]
    if state.identity is None and name not in state.expired_attributes:
        return None  # a new row, in which it was never set
    return _from_identity(state, name)


def _from_identity(state: State, name: str) -> object:
    mapper = state.mapper
    for column, value in zip(mapper.primary_key, state.identity or (), strict=False):
        if mapper.get_property_by_column(column).key == name:
            return value
    raise _NotLoadedError


def _harmless(listener: Callable[P, None]) -> Callable[P, None]:
    @wraps(listener)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            listener(*args, **kwargs)
        except Exception:
            logger.exception("watch_model missed a change")

    return guarded


class _Model:
    """The listeners on one model. Unlike a session's own lists, they see cascades and orphans."""

    def __init__(self, mapper: Mapper[Any]) -> None:
        self.mapper = mapper
        self.watchers = WeakKeyDictionary[RowWatcher, None]()
        self._updating = WeakSet[State]()
        for name in ("after_insert", "before_update", "after_update", "before_delete"):
            event.listen(mapper, name, _harmless(getattr(self, name)), raw=True, propagate=True)
        event.listen(Session, "do_orm_execute", _harmless(self.before_statement))

    def after_insert(self, mapper: Mapper[Any], connection: Connection, state: State) -> None:
        self._record(state, _after)

    def before_update(self, mapper: Mapper[Any], connection: Connection, state: State) -> None:
        # Asked now: once an SQL expression has been written, its attribute has no history.
        if state.session is not None and state.session.is_modified(state.object):
            self._updating.add(state)
            self._record(state, _before)

    def after_update(self, mapper: Mapper[Any], connection: Connection, state: State) -> None:
        if state in self._updating:
            self._updating.discard(state)
            self._record(state, _after)

    def before_delete(self, mapper: Mapper[Any], connection: Connection, state: State) -> None:
        self._record(state, _before)

    def before_statement(self, execution: ORMExecuteState) -> None:
        statement: Any = execution.statement
        if not statement.is_dml:
            return
        target = (statement.element if execution.is_from_statement else statement).table
        tables = (table for each in self.mapper.self_and_descendants for table in each.tables)
        if any(map(target.is_derived_from, tables)):
            session = execution.session
            for watcher in self._living():
                _add(
                    session, session.get_nested_transaction(), watcher, {Change(stem=watcher.stem)}
                )

    def _record(self, state: State, read: Callable[[State, str], object]) -> None:
        row, session = _Row(state, read), state.session
        for watcher in self._living():
            if session is not None and (change := watcher.change_of(row)):
                _add(session, session.get_nested_transaction(), watcher, {change})

    def _living(self) -> Iterator[RowWatcher]:
        return filter(None, (reference() for reference in self.watchers.keyrefs()))


@cache
def _watched(mapper: Mapper[Any]) -> _Model:
    return _Model(mapper)


def _add(
    session: Session, within: SessionTransaction | None, watcher: RowWatcher, changes: set[Change]
) -> None:
    by_watcher = session.info.setdefault(_KEY, {}).setdefault(within, {})
    known = by_watcher.setdefault(watcher, set())
    if len(known) < MAX_CHANGES:
        known |= changes
    else:
        known |= {watcher.anything} | (changes & {Change(stem=watcher.stem)})


@event.listens_for(Session, "after_commit")
@_harmless
def _publish(session: Session) -> None:
    """Also called when a savepoint is released, which only hands its changes outwards."""
    ledger: Ledger | None = session.info.get(_KEY)
    if not ledger:
        return
    savepoint = session.get_nested_transaction()
    outer = savepoint.parent if savepoint else None
    while outer is not None and not outer.nested:
        outer = outer.parent
    # A session inside a connection's own transaction has committed nothing yet.
    is_durable = not (isinstance(session.bind, Connection) and session.bind.in_transaction())
    for watcher, changes in ledger.pop(savepoint, {}).items():
        if savepoint is not None:
            _add(session, outer, watcher, changes)
        elif is_durable:
            publish(changes, {watcher}.__contains__)


@event.listens_for(Session, "after_transaction_end")
def _forget(session: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        session.info.pop(_KEY, None)
    elif ledger := session.info.get(_KEY):
        ledger.pop(transaction, None)
