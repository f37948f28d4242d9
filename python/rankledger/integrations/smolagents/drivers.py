"""Model drivers that let the harness see every action of an agent as a tool call.

It then stores an action and its result as one entry, never cuts between them, and looks for no
marks inside code.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import smolagents
from smolagents.utils import parse_code_blobs, parse_json_blob

from ...models import Model, Reply, split_reasoning
from ...models.protocol import Message, Tools
from ...models.tool_calls import openai_call
from ..model_wrapper import ModelWrapper

CODE_TOOL = "python"


def code_of(call: Message) -> str:
    """A resumed run may hold calls of other tools."""
    function = call["function"]
    if function["name"] == CODE_TOOL:
        return str(json.loads(function["arguments"])["code"])
    return f"{function['name']}(**{function['arguments']})"


class ActionDriver(ModelWrapper):
    """Reads a call that is written as JSON in the text, as smolagents' own prompt teaches."""

    acting = True
    """False while smolagents asks for a plan or a last answer, which are plain text."""

    def generate(self, messages: Sequence[Message], **options: Any) -> Reply:
        if not self.acting:
            options["tools"] = None
        reply = super().generate(messages, **options)
        return self._with_action(reply) if self.acting and not reply.tool_calls else reply

    def _with_action(self, reply: Reply) -> Reply:
        try:
            action, before = parse_json_blob(reply.text)
            call = openai_call(str(action["name"]), json.dumps(action.get("arguments") or {}))
        except (ValueError, KeyError):
            return reply
        text = before.strip().removesuffix("```json").strip().removesuffix("Action:").strip()
        return replace(reply, text=text, tool_calls=[call])


class CodeDriver(ActionDriver):
    """Code is a call of `CODE_TOOL` to the harness, and a block between tags to the model."""

    def __init__(self, model: Model, tags: tuple[str, str]) -> None:
        super().__init__(model)
        self._tags = tags

    def as_text(self, message: Message) -> str:
        """An assistant's message as the model writes it and as smolagents reads it."""
        start, end = self._tags
        calls = message.get("tool_calls") or ()
        blocks = [f"{start}\n{code_of(call)}\n{end}" for call in calls]
        return "\n".join(filter(None, [message.get("content"), *blocks]))

    def _for_model(self, messages: Sequence[Message]) -> Sequence[Message]:
        return _as_plain_turns(messages, self.as_text)

    def _with_action(self, reply: Reply) -> Reply:
        start, end = self._tags
        # The closing tag is a stop sequence, so the reply lacks it.
        unclosed = start in reply.text and not reply.text.endswith(end)
        text = f"{reply.text}\n{end}" if unclosed else reply.text
        thought, opened, _ = text.partition(start if start in text else "```py")
        try:
            code = parse_code_blobs(text, self._tags)
        except ValueError:
            return reply
        call = openai_call(CODE_TOOL, {"code": code})
        return replace(reply, text=thought.strip() if opened else "", tool_calls=[call])


class SmolagentsModel:
    """One of smolagents' own models, as a driver."""

    def __init__(self, model: smolagents.Model, agent: smolagents.MultiStepAgent) -> None:
        self.name = model.model_id or type(model).__name__
        self.tokenizer = getattr(model, "tokenizer", None)
        self._model = model
        self._agent = agent

    def generate(
        self,
        messages: Sequence[Message],
        *,
        tools: Tools | None = None,
        stop: Sequence[str] | None = None,
        **_: Any,
    ) -> Reply:
        chat = [
            smolagents.ChatMessage(turn["role"], [{"type": "text", "text": turn["content"]}])
            for turn in _as_plain_turns(messages, _with_json_calls)
        ]
        options = {"tools_to_call_from": self._agent.tools_and_managed_agents} if tools else {}
        answer = self._model.generate(chat, stop_sequences=stop and list(stop), **options)
        reasoning, text = split_reasoning(answer.content or "")
        calls = [
            openai_call(call.function.name, call.function.arguments)
            for call in answer.tool_calls or ()
        ]
        usage = answer.token_usage
        return Reply(
            text.strip(),
            reasoning,
            calls,
            prompt_tokens=usage.input_tokens if usage else None,
            generated_tokens=usage.output_tokens if usage else None,
        )


def _as_plain_turns(
    messages: Sequence[Message], write_calls: Callable[[Message], str]
) -> list[Message]:
    """Calls as the assistant's text and results as the user's, with roles that alternate."""
    turns: list[Message] = []
    for message in messages:
        role, content = message["role"], message.get("content") or ""
        if role == "tool":
            role, content = "user", f"Observation:\n{content}"
        elif message.get("tool_calls"):
            content = write_calls(message)
        if turns and turns[-1]["role"] == role:
            content = f"{turns.pop()['content']}\n\n{content}"
        turns.append({"role": role, "content": content})
    return turns


def _with_json_calls(message: Message) -> str:
    functions = [call["function"] for call in message["tool_calls"]]
    actions = [
        f'Action:\n{{"name": {json.dumps(function["name"])}, "arguments": {function["arguments"]}}}'
        for function in functions
    ]
    return "\n".join(filter(None, [message.get("content"), *actions]))
