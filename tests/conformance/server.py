"""The server that the official conformance suite expects, written with the public API alone."""

import asyncio
from base64 import b64decode
from typing import Annotated, Literal

from litestar import Litestar
from mcp_types import (
    AudioContent,
    EmbeddedResource,
    ImageContent,
    TextContent,
    TextResourceContents,
)
from msgspec import Meta, Struct

from mcp_core import (
    MCPPlugin,
    Prompt,
    PromptMessage,
    PublicError,
    Resource,
    Tool,
    self_published,
)

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
SILENCE = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA=="
IMAGE = ImageContent(data=PIXEL, mime_type="image/png")


def embedded(uri, text):
    return EmbeddedResource(
        resource=TextResourceContents(uri=uri, mime_type="text/plain", text=text)
    )


class Name(Struct):
    name: str


class Colour(Struct):
    color: str


class Agreement(Struct):
    ok: bool


class Topic(Struct):
    context: str


class Account(Struct):
    username: str
    email: str


class Profile(Struct):
    name: str = "John Doe"
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


class SimpleText(Tool):
    """Return text."""

    name = "test_simple_text"

    async def call(self) -> str:
        return "This is a simple text response for testing."


class Picture(Tool):
    """Return an image."""

    name = "test_image_content"

    async def call(self):
        return IMAGE


class Sound(Tool):
    """Return audio."""

    name = "test_audio_content"

    async def call(self):
        return AudioContent(data=SILENCE, mime_type="audio/wav")


class Embedded(Tool):
    """Return an embedded resource."""

    name = "test_embedded_resource"

    async def call(self):
        return embedded("test://embedded-resource", "This is an embedded resource content.")


class Mixed(Tool):
    """Return several kinds of content."""

    name = "test_multiple_content_types"

    async def call(self):
        return [TextContent(text="Three kinds:"), IMAGE, embedded("test://mixed", "The third.")]


class Failing(Tool):
    """Always fail."""

    name = "test_error_handling"

    async def call(self):
        raise PublicError("This tool intentionally returns an error for testing")


class Logging(Tool):
    """Log three messages."""

    name = "test_tool_with_logging"

    async def call(self) -> str:
        for step in ("execution started", "processing data", "execution completed"):
            await self.ctx.log("info", f"Tool {step}")
            await asyncio.sleep(0.05)
        return "Logged."


class LoggingUnasked(Logging):
    """Log, for a client that named no level."""

    name = "test_logging_tool"


class Progress(Tool):
    """Report progress three times."""

    name = "test_tool_with_progress"

    async def call(self) -> str:
        for done in (0, 50, 100):
            await self.ctx.progress(done, 100)
            await asyncio.sleep(0.05)
        return "Done."


class Mirrored(Tool):
    """Take an argument that a header mirrors."""

    name = "test_mirrored_header"

    async def call(
        self, region: Annotated[str, Meta(extra_json_schema={"x-mcp-header": "Region"})]
    ) -> str:
        return region


class RichSchema(Tool):
    """Take arguments that need JSON Schema 2020-12."""

    name = "json_schema_2020_12_tool"
    input_schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": {part: {"type": "string"} for part in ("street", "city")},
            }
        },
        "properties": {part: {"type": "string"} for part in ("name", "phone", "email")}
        | {
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    }

    async def call(self, **arguments) -> str:
        return f"Received {sorted(arguments)}."


class Sampling(Tool):
    """Ask the client's model."""

    name = "test_sampling"

    async def call(self, prompt: str) -> str:
        return f"LLM response: {await self.ctx.sample(prompt, max_tokens=100)}"


class Elicitation(Tool):
    """Ask the user."""

    name = "test_elicitation"

    async def call(self, message: str) -> str:
        return f"User response: {await self.ctx.elicit(message, Account)}"


class Defaults(Tool):
    """Ask with a default for each kind of field."""

    name = "test_elicitation_sep1034_defaults"

    async def call(self) -> str:
        return f"Elicitation completed: {await self.ctx.elicit('Check your profile.', Profile)}"


class Choices(Tool):
    """Ask with each kind of choice."""

    name = "test_elicitation_sep1330_enums"

    async def call(self) -> str:
        plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
        titled = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
        fields = {
            "untitledSingle": plain,
            "titledSingle": {"type": "string", "oneOf": titled},
            "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["A", "B"]},
            "untitledMulti": {"type": "array", "items": plain},
            "titledMulti": {"type": "array", "items": {"anyOf": titled}},
        }
        chosen = await self.ctx.elicit("Choose.", {"type": "object", "properties": fields})
        return f"Elicitation completed: {chosen}"


class AskName(Tool):
    """Ask for a name."""

    name = "test_input_required_result_elicitation"

    async def call(self) -> str:
        user = await self.ctx.elicit("What is your name?", Name, key="user_name")
        return f"Hello, {user.name}!"


class AskNameStreaming(AskName):
    """Report progress, then ask for a name."""

    name = "test_streaming_elicitation"

    async def call(self) -> str:
        await self.ctx.progress(1)
        return await super().call()


class AskModel(Tool):
    """Ask the client's model."""

    name = "test_input_required_result_sampling"

    async def call(self) -> str:
        return await self.ctx.sample("What is the capital of France?", key="capital_question")


class NeedsSampling(AskModel):
    """Need a capability."""

    name = "test_missing_capability"


class AskRoots(Tool):
    """Ask for the roots."""

    name = "test_input_required_result_list_roots"

    async def call(self) -> str:
        return ", ".join(root.uri for root in await self.ctx.roots(key="client_roots"))


class AskAgreement(Tool):
    """Ask, and complete only with sound state."""

    name = "test_input_required_result_request_state"

    async def call(self) -> str:
        return f"state-ok: {await self.ctx.elicit('Please confirm', Agreement, key='confirm')}"


class AskTampered(AskAgreement):
    """Ask, and refuse state that was altered."""

    name = "test_input_required_result_tampered_state"


class AskAtOnce(Tool):
    """Ask three things at once."""

    name = "test_input_required_result_multiple_inputs"

    async def call(self) -> str:
        ctx = self.ctx
        user, greeting, roots = await ctx.ask(
            ctx.elicit("What is your name?", Name), ctx.sample("Generate a greeting"), ctx.roots()
        )
        return f"{greeting} {user.name} has {len(roots)} roots."


class AskInTurn(Tool):
    """Ask two things, one after the other."""

    name = "test_input_required_result_multi_round"

    async def call(self) -> str:
        user = await self.ctx.elicit("What is your name?", Name, key="step1")
        liked = await self.ctx.elicit(f"What colour, {user.name}?", Colour, key="step2")
        return f"{user.name} likes {liked.color}."


class AskWhoeverCan(Tool):
    """Ask the user if the client can, and else its model."""

    name = "test_input_required_result_capabilities"

    async def call(self) -> str:
        if "elicitation" in self.ctx.client_capabilities:
            return (await self.ctx.elicit("What is your name?", Name)).name
        return await self.ctx.sample("Suggest a name.")


class StaticText(Resource):
    """Some text."""

    uri = "test://static-text"

    async def read(self) -> str:
        return "This is the content of the static text resource."


class StaticBinary(Resource):
    """An image."""

    uri = "test://static-binary"
    mime_type = "image/png"

    async def read(self) -> bytes:
        return b64decode(PIXEL)


class Templated(Resource):
    """Data by its id."""

    uri = "test://template/{id}/data"

    async def read(self, id: str) -> dict[str, object]:
        return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


class Watched(Resource):
    """Text that can be subscribed to."""

    uri = "test://watched-resource"
    subscribe = True

    async def read(self) -> str:
        return "Watched."


class SimplePrompt(Prompt):
    """A prompt with no arguments."""

    name = "test_simple_prompt"

    async def call(self):
        return "This is a simple prompt for testing."


class PromptWithArguments(Prompt):
    """A prompt with two arguments."""

    name = "test_prompt_with_arguments"

    async def call(self, arg1: str, arg2: str):
        return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


class PromptWithResource(Prompt):
    """A prompt that embeds a resource."""

    name = "test_prompt_with_embedded_resource"

    async def call(self, resourceUri: str):  # noqa: N803
        resource = embedded(resourceUri, "Embedded resource content for testing.")
        return [PromptMessage("user", resource), PromptMessage("user", "Process the above.")]


class PromptWithImage(Prompt):
    """A prompt with an image."""

    name = "test_prompt_with_image"

    async def call(self):
        return [PromptMessage("user", IMAGE), PromptMessage("user", "Describe the above.")]


class PromptThatAsks(Prompt):
    """A prompt that asks for its topic."""

    name = "test_input_required_result_prompt"

    async def call(self):
        topic = await self.ctx.elicit("Which context?", Topic, key="user_context")
        return f"Write about {topic.context}."


def create_app():
    plugin = MCPPlugin(
        name="conformance",
        auth=None,
        discover=__name__,
        toolboxes=False,
        watchers=[self_published(Watched.uri)],
    )
    return Litestar(plugins=[plugin], logging_config=None)
