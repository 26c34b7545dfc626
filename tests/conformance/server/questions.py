"""Tools and a prompt that ask the user or the client."""

from typing import Literal

from msgspec import Struct

from mcp_core import (
    Prompt,
    Tool,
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


class PromptThatAsks(Prompt):
    """A prompt that asks for its topic."""

    name = "test_input_required_result_prompt"

    async def call(self):
        topic = await self.ctx.elicit("Which context?", Topic, key="user_context")
        return f"Write about {topic.context}."
