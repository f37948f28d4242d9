import io

from rankledger import Ledger
from rankledger.cli.main import main
from scripted_server import stream


def reply(*pieces):
    return stream(*({"content": piece} for piece in pieces))


def prompt(server):
    return "\n".join(message["content"] for message in server.requests[-1]["messages"])


def test_a_second_chat_remembers_the_first(command, server):
    answers = [reply("Noted.\nDECI", "SION[pet]: get a cat named Miso"), reply("Nice.\x1b[2J")]
    status, out, _ = command(
        "chat", typed="My cat is called Miso.\n\nI live in Nantes.\n", answers=answers
    )
    assert (status, out.split()) == (0, ["Noted.", "Nice.\\u001b[2J"])

    _, out, _ = command("chat", typed="What is my cat called?\n/why\n", answers=[reply("Miso.")])
    assert "My cat is called Miso." in prompt(server)
    assert out.startswith("Miso.\n")
    assert "My cat is called Miso." in out

    command("chat", "--scope", "guest", typed="What is my cat called?", answers=[reply("?")])
    assert "Miso" not in prompt(server)


def test_a_named_run_goes_on_where_it_stopped(command, server):
    options = "chat", "--run", "trip", "--policy", "off"
    command(*options, typed="/etc/hosts is odd\n/quit\nunsent", answers=[reply("How so?")])
    command(*options, typed="It is empty", answers=[reply("I see.")])
    said = [message["content"] for message in server.requests[-1]["messages"][1:]]
    assert said == ["/etc/hosts is odd", "How so?", "It is empty"]


def test_pins_are_kept_found_and_forgotten(command, server):
    _, out, _ = command("chat", typed="/pin Answer in French\n/recall French")
    id = out.split()[2].rstrip(".")
    assert "Answer in French" in out
    command("chat", typed="Hello", answers=[reply("Bonjour")])
    assert "Answer in French" in prompt(server)
    command("chat", typed=f"Hello\n/forget {id}\nHello", answers=[reply("Bonjour"), reply("Hi")])
    assert "French" not in prompt(server)


def test_an_error_ends_a_script_but_not_a_conversation(command, server, monkeypatch, capsys):
    refusal = 400, {"error": {"message": "out of memory"}}
    status, _, err = command("chat", "--ledger", "script.ledger", typed="Hello", answers=[refusal])
    assert (status, "out of memory" in err) == (1, True)

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Terminal("/forget x\nHello\n/retry\n"))
    server.answers += [refusal, reply("Hi")]
    assert main(["chat", "--model", "any", "--base-url", server.base_url]) == 0
    assert len(capsys.readouterr().err.splitlines()) == 2
    with Ledger("chat.ledger") as ledger:
        assert [entry.text for entry in ledger.entries()] == ["Hello", "Hi"]


def test_a_pasted_key_is_not_stored(command, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "test" * 5)
    status, _, _ = command("chat", typed=f"Is {key} valid?\n/pin {key}", answers=[reply(key)])
    assert status == 0
    assert key.encode() not in b"".join(file.read_bytes() for file in tmp_path.iterdir())
