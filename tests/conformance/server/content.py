"""Tools, resources and prompts that answer without asking anything."""

import asyncio
from base64 import b64decode
from typing import Annotated

from mcp_types import (
    AudioContent,
    EmbeddedResource,
    ImageContent,
    TextContent,
    TextResourceContents,
)
from msgspec import Meta

from mcp_core import (
    Prompt,
    PromptMessage,
    PublicError,
    Resource,
    Tool,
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
