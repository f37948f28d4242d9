"""Measures the review on cases that it was not fitted on, or fits it.

Each fit writes into csrc/ and reads what the built extension sees. So fit the lexicon, build, fit
the models, and build again. A new lexicon needs a new index version.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

from ranking.sets import CachedModel, argument_parser, print_header, print_row
from rankledger.embed import Embedder
from rankledger.ledger.embed_static import StaticModel
from review import fitting
from review.asking import Asked, ask
from review.cases import HELD_OUT, Case, fitted_topics
from review.scenes import REVISED, STANDING, Scene
from review.sets import fitted_scenes, held_out_scenes, public_scenes
from review.stances import Lexicon, logged_sentences

_CSRC = Path(__file__).parents[1] / "csrc"
_FOLDS = 4
_OTHER_LINES = 500
# MiniLM is slow on these long histories. It still meets AMA's steps in the young runs.
_MOST_SCENES = {"minilm": {"beam": 8, "ama": 0}}


def all_cases(without: Sequence[str] = ()) -> list[Case]:
    return [case for name, some in fitted_topics().items() if name not in without for case in some]


def unseen_odds(scenes: dict[str, list[Scene]], logged: list[str]) -> fitting.Odds:
    """The stances of each topic's texts, by a lexicon that was fitted without the topic."""
    odds = {}
    for fold in range(_FOLDS):
        names = list(scenes)[fold::_FOLDS]
        histories = [scene.history for name in names for scene in scenes[name]]
        texts = list({item.text for h in histories for item in (*h.steps, *h.questions)})
        odds |= dict(zip(texts, Lexicon(all_cases(names), logged).odds(texts), strict=True))
    return odds


def ask_all(sets: dict[str, list[Scene]], model: Embedder) -> dict[str, list[Asked]]:
    return {name: [a for scene in some for a in ask(scene, model)] for name, some in sets.items()}


def fit_models(data: Path, models: dict[str, Embedder], logged: list[str]) -> None:
    by_topic = fitted_scenes(logged[:_OTHER_LINES])
    odds = unseen_odds(by_topic, logged)
    sets = {"cases": [scene for some in by_topic.values() for scene in some]} | public_scenes(data)
    for name, model in models.items():
        cosines = fitting.typical_cosines(all_cases(), model)
        used = sets | {key: sets[key][:most] for key, most in _MOST_SCENES.get(name, {}).items()}
        source = fitting.source(ask_all(used, model), odds, cosines)
        (_CSRC / "review" / f"fitted_{name}.inc").write_text(source)


def _rate(outcomes: list[bool]) -> str:
    return f"{fmean(outcomes):.3f} of {len(outcomes)}" if outcomes else ""


def report_revisions(asked: dict[str, list[Asked]]) -> None:
    columns: dict[str, tuple[str, Callable[[Asked], bool]]] = {
        "revision first": (REVISED, lambda one: one.has_evidence_in(1)),
        "in the top three": (REVISED, lambda one: one.has_evidence_in(3)),
        "standing fact first": (STANDING, lambda one: one.has_evidence_in(1)),
        "falsely called revised": (STANDING, Asked.has_false_revision),
    }
    print_header("embedder", *columns)
    for name, some in asked.items():
        outcomes = [
            [holds(one) for one in some if one.question.category == category]
            for category, holds in columns.values()
        ]
        print_row(name, *map(_rate, outcomes))


def report_gate(name: str, sets: dict[str, list[Asked]]) -> None:
    print()
    print_header(f"the gate with {name}", "opens if memory can answer", "opens if it has nothing")
    for set_name, some in sets.items():
        opened = [
            [one.relevance >= 0.5 for one in some if bool(one.question.evidence) == answerable]
            for answerable in (True, False)
        ]
        print_row(set_name, *map(_rate, opened))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--fit", choices=["lexicon", "models"])
    parser.add_argument("--gate", action="store_true", help="measure it on the public sets too")
    options = parser.parse_args()
    logged = logged_sentences(options.data)
    models: dict[str, Embedder] = {"table": StaticModel(), "minilm": CachedModel(options.cache)}
    if options.fit == "lexicon":
        (_CSRC / "text" / "stance_lexicon.inc").write_text(Lexicon(all_cases(), logged).source())
    elif options.fit == "models":
        fit_models(options.data, models, logged)
    else:
        sets = {name: held_out_scenes(name, logged[_OTHER_LINES:]) for name in HELD_OUT}
        sets |= public_scenes(options.data) if options.gate else {}
        asked = {name: ask_all(sets, model) for name, model in models.items()}
        report_revisions(
            {f"{name}, {held}": some[held] for held in HELD_OUT for name, some in asked.items()}
        )
        for name, some in asked.items():
            report_gate(name, some)


if __name__ == "__main__":
    main()
