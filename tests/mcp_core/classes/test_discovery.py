import pytest

from mcp_core import DeclarationError, Resource, Tool
from mcp_core.testing import read_resource
from tests.support.classes import catalog_with, definition_of


def tool(name, body="def call(self): return 'ok'", base="Tool"):
    return f"from mcp_core import *\nclass {name}({base}):\n    {body}\n"


def discover(project, files):
    project.write({f"mcp/{name}": text for name, text in files.items()})
    return catalog_with(discover=f"{project.package}.mcp")


def test_the_first_folder_is_dropped_from_names_and_deeper_ones_are_kept(project):
    catalog = discover(
        project,
        {
            "tools/echo.py": tool("EchoTool"),
            "tools/billing/refund.py": tool("RefundTool"),
            "tools/billing/cards/__init__.py": tool("ListHTTPCardsTool"),
            "tools/billing/named.py": tool("Other", "name = 'mine'\n    def call(self): ..."),
            "prompts/team/plan.py": tool("PlanPrompt", base="Prompt"),
            "resources/user.py": tool(
                "UserResource", "uri = 'users://me'\n    def read(self): ...", "Resource"
            ),
        },
    )
    assert [*catalog.tools] == ["billing_cards_list_http_cards", "billing_refund", "echo", "mine"]
    assert [*catalog.prompts] == ["team_plan"]
    assert [*catalog.resources] == ["user"]


def test_other_folders_hold_shared_code(project):
    using = "from PACKAGE.mcp.shared.search import SearchTool\nclass FindTool(SearchTool): ..."
    catalog = discover(project, {"shared/search.py": tool("SearchTool"), "tools/find.py": using})
    assert [*catalog.tools] == ["find"]


def test_only_concrete_classes_are_exposed(project):
    source = """
        import abc
        from mcp_core import Prompt, Resource, Tool

        class BaseTool(Tool): ...
        class BasePrompt(Prompt): ...
        class AbstractTool(Tool, abc.ABC):
            @abc.abstractmethod
            def call(self): ...
        class _PrivateTool(Tool):
            def call(self): ...
        class HeirTool(_PrivateTool): ...
        class HiddenTool(HeirTool):
            hide = True
        Alias = HeirTool

        class Unreadable(Resource):
            uri = "app://a"
        class Readable(Unreadable):
            def read(self): ...
        class Whole(Readable):
            uri = "app://b"
        class Child(Whole): ...
    """
    catalog = discover(project, {"tools/all.py": source})
    assert ([*catalog.tools], [*catalog.resources], [*catalog.prompts]) == (["heir"], ["whole"], [])


def test_two_apps_never_see_each_others_classes(project):
    project.write({"a/tools/x.py": tool("ATool"), "b/tools/x.py": tool("BTool")})
    found = [[*catalog_with(discover=f"{project.package}.{name}").tools] for name in "aba"]
    assert found == [["a"], ["b"], ["a"]]
    assert not catalog_with().tools


def test_an_import_error_stops_start_up(project):
    with pytest.raises(ModuleNotFoundError, match="not_installed"):
        discover(project, {"tools/deep/broken.py": "import not_installed"})


def test_a_missing_package_names_the_fix():
    with pytest.raises(DeclarationError, match="mcp generate install"):
        catalog_with(discover="nowhere.mcp")


def test_a_duplicate_name_stops_start_up_and_names_both_places(project):
    files = {"tools/a/b.py": tool("EchoTool"), "tools/c.py": tool("AEchoTool")}
    with pytest.raises(DeclarationError, match=r"c\.AEchoTool: 'a_echo' is taken by .*EchoTool"):
        discover(project, files)


@pytest.mark.parametrize(("listed", "said"), [(Tool, "a `call` method"), (dict, "subclasses")])
def test_a_listed_class_that_cannot_be_served_stops_start_up(listed, said):
    with pytest.raises(DeclarationError, match=said):
        catalog_with(listed)


def test_names_and_texts_are_not_inherited_but_behaviour_is():
    class ParentTool(Tool):
        """A parent."""

        name, title, behaviour = "parent", "Parent", "read_only"

        def call(self):
            """Says more."""

    class ChildTool(ParentTool): ...

    definition = definition_of(ChildTool)
    assert definition.keys() == {"name", "inputSchema", "annotations"}
    assert (definition["name"], definition["annotations"]) == ("child", {"readOnlyHint": True})


async def test_a_mime_type_is_inherited():
    class Page(Resource):
        mime_type = "text/markdown"

        def read(self):
            return "# Hi"

    class Home(Page):
        uri = "app://home"

    assert (await read_resource(Home)).result.contents[0].mime_type == "text/markdown"
