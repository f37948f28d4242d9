"""What holds for a run of any shape: it resumes as it was, and a purge reaches every copy."""

import json
import tempfile
from pathlib import Path

from coding_run import TASK, numbered, source
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rankledger import Harness, Ledger
from rankledger.messages import Call, Message, returned, said

sizes = st.sampled_from([1, 1, 6, 25, 200])
calls = st.lists(st.tuples(sizes, sizes), min_size=1, max_size=2)
steps = st.lists(st.one_of(calls, calls, sizes), min_size=3, max_size=9)


def exchanges(shapes):
    """Each reply with what answers it. A call and its result, or a request, has its own name."""
    for step, shape in enumerate(shapes):
        if isinstance(shape, int):
            yield said("assistant", "Go on?"), [said("user", source(f"part{step}x", shape))]
            continue
        made, results = [], []
        for name, (written, printed) in zip([f"part{step}x", f"part{step}y"], shape, strict=False):
            arguments = {"path": f"src/{name}.py", "text": source(name, written)}
            made.append(Call(f"c{step}-{len(made)}", "edit", json.dumps(arguments)))
            results.append(returned(made[-1].id, numbered(source(f"{name}_out", printed))))
        yield Message("assistant", tuple(made)), results


@settings(max_examples=40)
@example([[(6, 25)], 1, [(200, 1)]], 1500, 0)  # The first call is clipped, and later kept.
@given(steps, st.sampled_from([1500, 4000]), st.integers(0, 8))
def test_it_resumes_as_it_was_and_a_purge_reaches_every_copy(shapes, window, purged):
    with tempfile.TemporaryDirectory() as folder, Ledger(f"{folder}/l") as ledger:

        def resumed():
            return Harness(None, ledger, goal="", window=window, marks=False, run="r")

        harness, new = resumed(), [said("user", TASK)]
        for reply, results in [*exchanges(shapes), (said("assistant", "Done."), [])]:
            turn = harness.prepare(new)
            assert resumed().prepare([]).messages == turn.messages
            harness.commit(turn, reply)
            new = results

        name = f"part{purged % len(shapes)}x"
        for entry in ledger.entries():
            if name in entry.text:
                ledger.purge(entry.id)
        assert not any(name.encode() in file.read_bytes() for file in Path(folder).iterdir())
