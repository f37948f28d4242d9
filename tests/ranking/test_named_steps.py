"""A step's number asks for that step only where the sub-goal looks back at the run."""

import pytest

from rankledger import Ledger


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with Ledger(tmp_path_factory.mktemp("steps") / "ledger") as ledger:
        ledger.write_many({"text": f"make test\n{n % 7} failed", "step": n} for n in range(30))
        yield ledger


@pytest.mark.parametrize(
    ("subgoal", "named"),
    [
        ("what failed at step 12?", {12}),
        ("Step #5", {5}),
        ("compare steps 3 and 20", {3, 20}),
        ("what happened between steps 10 and 13", {10, 11, 12, 13}),
        ("steps 1-3", {1, 2, 3}),
        ("at step 4, 3 tests failed", {4}),
        ("what did we run in turn 7?", {7}),
        ("Use the port you found at step 12.", {12}),
        ("The fix in step 9 missed a case. What was it?", {9}),
        ("Given steps 14 to 15, which query would be the best one for us to try next?", {14, 15}),
        ("Diagnosis: identify why step 8 timed out.", {8}),
        ("At step 17 the query joins two tables. Was that right?", {17}),
        ("Going by steps 3 and 4, explain what failed.", {3, 4}),
        ("Before the step 19 query can be trusted, what must hold?", {19}),
        ("Consider steps 5 to 6: the first one times out. What is the likeliest cause?", {5, 6}),
    ],
)
def test_named_steps_come_first(run, subgoal, named):
    hits = run.recall(subgoal).hits
    assert {hit.entry.step for hit in hits[: len(named)]} == named
    assert {hit.entry.step for hit in hits if hit.reasons["named step"]} == named


@pytest.mark.parametrize(
    "subgoal",
    [
        "turn 21 degrees",
        "the next step: 21 tests",
        "line 12",
        "Step 3: whisk the eggs until they are pale",
        "Here is my recipe. Step 1, melt the butter. Step 2, add sugar. Step 3, bake.",
        "In step 3 of the recipe, how much sugar goes in?",
        "How long do I bake it in step 3?",
        "Step 3/12 : RUN pip install -r requirements.txt\n ---> Running in 4f2a",
        "[step 3] compiling\n[step 4] linking failed",
        "#7 ERROR: step 3 of 5 exited with code 1",
        "The build failed at step 3 of the pipeline, why?",
        "training step 20 loss 0.31",
        "step 3 loss=0.52 lr=1e-4\nstep 4 loss=0.50 lr=1e-4",
        "Now do step 3.",
        "Please continue with step 3",
        "What should we do in step 3?",
        "The tutorial says to restart the router in step 3.",
        "what does `range(0, 9, step 3)` print?",
    ],
)
def test_a_step_of_something_else_is_no_request(run, subgoal):
    assert not any(hit.reasons["named step"] for hit in run.recall(subgoal).hits)


def test_the_step_comes_from_one_run(ledger):
    ledger.write("Migrated the invoices table", run="billing", step=3)
    ledger.write("Resized the logo", run="site", step=3)

    def named(subgoal, **options):
        hits = ledger.recall(subgoal, **options).hits
        return [hit.entry.run for hit in hits if hit.reasons["named step"]]

    assert named("what happened at step 3?") == ["site"]
    assert named("what happened at step 3?", run="billing") == ["billing"]
    assert named("what happened to the invoices at step 3?") == ["billing"]
