from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from litestar import Controller, get
from litestar.params import FromPath
from sqlalchemy import ForeignKey, create_engine, delete, event, insert, select, update
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

from app_kit.database import Database
from mcp_core import DeclarationError, Resource, mcp_options
from mcp_core.subscriptions import rows, watch_model
from tests.mcp_core.subscriptions.ears import listening
from tests.support.servers import serve
from tests.support.wire import mcp_app

TEMPLATE = "app://rooms/{room_id}/guests"
ONE, TWO, THREE = URIS = [TEMPLATE.format(room_id=n) for n in (1, 2, 3)]


class Base(DeclarativeBase):
    pass


class Room(Base):
    __tablename__ = "room"
    id: Mapped[int] = mapped_column(primary_key=True)
    guests: Mapped[list["Guest"]] = relationship(cascade="all, delete-orphan")


class Guest(Base):
    __tablename__ = "guest"
    __mapper_args__ = {"polymorphic_on": "kind", "polymorphic_identity": "guest"}
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    room_id: Mapped[int | None] = mapped_column("room", ForeignKey("room.id"))
    name: Mapped[str] = mapped_column(default="Ada")
    kind: Mapped[str]


class Member(Guest):
    __tablename__ = "member"
    __mapper_args__ = {"polymorphic_identity": "member"}
    id: Mapped[int] = mapped_column(ForeignKey("guest.id"), primary_key=True)
    points: Mapped[int] = mapped_column(default=0)


def fill(session):
    Base.metadata.create_all(session.connection())
    session.add_all([Room(id=1, guests=[Guest(id=1)]), Room(id=2), Room(id=3)])


@pytest.fixture
async def inn(tmp_path):
    """A plain session on SQLite, and a subscriber to each of three rooms' guests."""
    engine = create_engine(f"sqlite:///{tmp_path}/inn.sqlite3", connect_args={"timeout": 0})
    with Session(engine) as session, session.begin():
        fill(session)

    class GuestsResource(Resource):
        uri = TEMPLATE
        subscribe = True

        async def read(self, room_id: int) -> list[str]:
            with Session(engine) as session:
                return [*session.scalars(select(Guest.name).filter_by(room_id=room_id))]

    async def start(*watchers):
        app = mcp_app(primitives=[GuestsResource], watchers=watchers)
        url = await stack.enter_async_context(serve(app))
        return await stack.enter_async_context(listening(f"{url}/mcp", *URIS))

    async with AsyncExitStack() as stack:
        stack.callback(engine.dispose)
        yield SimpleNamespace(session=stack.enter_context(Session(engine)), start=start)


@pytest.fixture
def session(inn):
    return inn.session


@pytest.fixture
async def ear(inn):
    return await inn.start(watch_model(Guest, TEMPLATE))


async def test_an_insert_an_update_and_a_delete_tell_after_the_commit(session, ear):
    session.add_all([guest := Guest(id=2, room_id=2), Guest(id=3)])
    session.flush()
    await ear.hears()
    session.commit()
    await ear.hears(TWO)
    guest.name = "Bob"
    session.commit()
    await ear.hears(TWO)
    session.delete(guest)
    session.commit()
    await ear.hears(TWO)


async def test_a_row_that_moves_tells_its_old_uri_and_its_new(session, ear):
    session.get(Guest, 1).room_id = 2
    session.commit()
    await ear.hears(ONE, TWO)


@pytest.mark.parametrize("new", [2, Guest.room_id + 1])
async def test_a_value_that_is_not_loaded_costs_no_query_and_is_not_missed(session, ear, new):
    guest, statements = session.get(Guest, 1), []
    session.expire(guest, ["room_id"])
    event.listen(session.connection(), "before_cursor_execute", lambda *a: statements.append(a[2]))
    guest.room_id = new
    session.commit()
    assert [statement.split()[0] for statement in statements] == ["UPDATE"]
    await ear.hears(ONE, TWO)


async def test_what_is_rolled_back_abandoned_or_unchanged_tells_nobody(session, ear):
    for end in (session.rollback, session.close):
        session.add(Guest(id=2, room_id=2))
        session.execute(update(Guest).values(name="Bob"))
        end()
    guest = session.get(Guest, 1)
    guest.name = guest.name
    session.execute(update(Room).where(Room.id == 9).values(id=10))
    session.commit()
    await ear.hears()


async def test_a_session_inside_a_transaction_that_rolls_back_tells_nobody(session, ear):
    with session.bind.connect() as connection, connection.begin() as outer:
        with Session(connection) as inner:
            inner.add(Guest(id=2, room_id=2))
            inner.commit()
        outer.rollback()
    await ear.hears()


async def test_relationships_orphans_and_subclasses_are_seen(session, ear):
    one, two = session.get(Room, 1), session.get(Room, 2)
    one.guests.clear()
    two.guests.append(Member(id=2))
    session.commit()
    await ear.hears(ONE, TWO)


@pytest.mark.parametrize(
    "statement",
    [
        update(Guest).values(name="Bob"),
        delete(Guest).where(Guest.id == 1),
        insert(Guest).values(id=2, room_id=2, kind="guest"),
        update(Guest.__table__).values(name="Bob"),
        update(Member).values(points=1),
        select(Guest).from_statement(update(Guest).values(name="Bob").returning(Guest)),
    ],
)
async def test_a_bulk_statement_tells_every_subscribed_uri(session, ear, statement):
    session.execute(statement).close()
    session.commit()
    await ear.hears(*URIS)


async def test_a_transaction_of_very_many_rows_is_still_told(session, ear, monkeypatch):
    monkeypatch.setattr(rows, "MAX_CHANGES", 1)
    session.add_all([Guest(id=2, room_id=2), Guest(id=3, room_id=3)])
    session.commit()
    await ear.hears(TWO, THREE)


async def test_a_variable_may_come_from_another_column_or_a_function(inn, session):
    ear = await inn.start(
        watch_model(Room, TEMPLATE, room_id=Room.id),
        watch_model(Guest, TEMPLATE, room_id=lambda guest: guest.room_id + 1),
    )
    session.delete(session.get(Room, 3))
    session.get(Guest, 1).name = "Bob"
    session.commit()
    await ear.hears(TWO, THREE)


async def test_a_function_that_fails_neither_fails_the_write_nor_loses_it(inn, session, caplog):
    ear = await inn.start(watch_model(Guest, TEMPLATE, room_id=lambda guest: guest.room.id))
    session.get(Guest, 1).name = "Bob"
    session.commit()
    await ear.hears(ONE)
    assert "'room' is not a column" in caplog.text


async def test_a_row_tells_only_the_tenant_that_it_names(session):
    class GuestController(Controller):
        path = "/rooms/{room:int}"
        opt = mcp_options(endpoint=True)

        @get("/guests", opt=mcp_options(resource="app://guests", subscribe=True))
        async def names(self, room: FromPath[int]) -> list[str]:
            with Session(session.bind) as own:
                return [*own.scalars(select(Guest.name).filter_by(room_id=room))]

    app = mcp_app(GuestController, watchers=[watch_model(Guest, "app://guests", room="room_id")])
    async with (
        serve(app) as url,
        listening(f"{url}/rooms/1/mcp", "app://guests") as one,
        listening(f"{url}/rooms/2/mcp", "app://guests") as two,
    ):
        session.get(Guest, 1).name = "Bob"
        session.commit()
        await one.hears("app://guests")
        session.execute(update(Guest).values(name="Cy"))
        session.commit()
        await one.hears("app://guests")
        assert not two.heard


def test_mistakes_are_named():
    with pytest.raises(DeclarationError, match=r"Room has no column 'room_id'.*room_id=Room\.id"):
        watch_model(Room, TEMPLATE)
    with pytest.raises(DeclarationError, match=r"Guest has no column 'Room\.id'"):
        watch_model(Guest, TEMPLATE, room_id=Room.id)
    with pytest.raises(DeclarationError, match="a class that SQLAlchemy maps"):
        watch_model(dict, TEMPLATE)


async def test_savepoints_in_an_async_session_count_only_if_all_around_them_commit(database_url):
    class GuestsResource(Resource):
        uri = TEMPLATE
        subscribe = True

        async def read(self, room_id: int) -> str:
            return "The same, so that only events can tell"

    database = Database(database_url)
    async with database.write() as session:
        await session.run_sync(fill)
    watchers = [watch_model(Guest, TEMPLATE)]
    app = mcp_app(
        primitives=[GuestsResource], watchers=watchers, app={"lifespan": [database.lifespan]}
    )
    async with serve(app) as url, listening(f"{url}/mcp", *URIS) as ear:
        async with database.write() as session:
            session.add(Guest(id=2, room_id=1))
            undone = await session.begin_nested()
            async with session.begin_nested():
                session.add(Guest(id=3, room_id=2))
            await session.execute(update(Guest).values(name="Bob"))
            await undone.rollback()
            async with session.begin_nested(), session.begin_nested():
                session.add(Guest(id=4, room_id=3))
            await ear.hears()
        await ear.hears(ONE, THREE)

        async with database.write_sessions() as session:
            async with session.begin_nested():
                session.add(Guest(id=5, room_id=2))
            await session.rollback()
            await session.commit()
        await ear.hears()
