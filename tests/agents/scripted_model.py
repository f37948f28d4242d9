"""A model whose replies a test decides, and the two kinds of agent."""

import json

from rankledger.models import Reply
from rankledger.models.tool_calls import openai_call


class ScriptedModel:
    """A reply is a text, an exception to raise, a `Reply`, or a function of the prompt."""

    name = "scripted"

    def __init__(self, replies):
        self.replies = iter(replies)
        self.prompts, self.tools = [], []

    def generate(self, messages, *, tools=None, stop=None, on_text=None, stable=None):
        self.prompts.append(messages)
        self.tools.append(tools)
        reply = next(self.replies)
        if isinstance(reply, BaseException):
            raise reply
        reply = reply(self.text()) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        if on_text:
            on_text(reply.text)
        return reply

    def text(self, call=-1):
        return "\n".join(
            (message.get("content") or "") + json.dumps(message.get("tool_calls", ""))
            for message in self.prompts[call]
        )


def tool_call(name, thought="", /, **arguments):
    return Reply(thought, tool_calls=[openai_call(name, arguments)])


def code_call(name, thought="", /, **arguments):
    """As a driver returns it: cut before the closing tag, which is a stop sequence."""
    call = f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
    return Reply(f"{thought}\n<code>\n{call if name == 'final_answer' else f'print({call})'}")
