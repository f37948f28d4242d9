"""Which of several statements holds now, when no key says so."""

import pytest

REVISED = [
    ("I live in Lyon", "I moved to Nantes", "where do I live?"),
    ("I live in Lyon", "I live in Nantes", "where do I live?"),
    ("I work at Acme as a welder", "I switched jobs and now work at Globex", "where do I work?"),
    (
        "My favourite colour is green",
        "My favourite colour is orange",
        "what is my favourite colour?",
    ),
    ("The timeout is 30 seconds", "The timeout is 45 seconds", "what is the timeout?"),
    ("The request timeout is 30 s", "We raised the request timeout to 90 s", "request timeout"),
    ("Service A uses port 80", "Service A uses port 8080", "which port does Service A use?"),
    ("The launch is on 3 March", "The launch was postponed to 9 April", "when is the launch?"),
    ("The standup is at 9:30", "Update: the standup is now at 10:15", "what time is the standup?"),
    ("Logs are kept for 14 days", "Logs are kept for 60 days", "how long are logs kept?"),
    ("The cache is enabled", "The cache is not enabled", "is the cache enabled?"),
    ("Priya owns the billing API", "Tomas now owns the billing API", "who owns the billing API?"),
    ("The on-call engineer is Priya", "The on-call engineer is Tomas", "who is on call?"),
    ("Step 4: the batch size is 32", "Step 90: the batch size is 64", "what is the batch size?"),
    ("We target Java 11", "Moved up to Java 21", "which Java version do we target?"),
    ("Tests use JUnit 4", "Migrated the tests to JUnit 5", "which test framework do we use?"),
    ("The app runs on Python 3.9", "Upgraded the app to Python 3.12", "what does the app run on?"),
    ("learning_rate = 0.001", "learning_rate = 0.0003", "learning rate"),
    (
        "Keep the job queue in SQLite",
        "Move the job queue to Postgres: SQLite locks up with 8 writers",
        "where is the job queue kept?",
    ),
    (
        "We use Redis for the session cache",
        "We no longer use Redis for the session cache; it is Memcached",
        "what do we use for the session cache?",
    ),
    ("Ran test_login.py: 2 failed", "Ran test_login.py: all passed", "result of test_login.py"),
    ("数据库的端口是5432", "数据库的端口是6543", "数据库的端口是多少"),
]

LOOK_ALIKES = [
    ("Service A uses port 80", "Service B uses port 81", "which port does Service A use?"),
    ("Service A uses port 80", "Service B uses port 80", "which port does Service A use?"),
    ("Service A uses port 80", "Service B now uses port 81", "which port does Service A use?"),
    ("Service A uses port 80", "Correction: Service B uses port 82", "port of Service A"),
    ("We use port 80 on Server 1", "We now use port 81 on Server 2", "which port on Server 1?"),
    ("Node 1 has 16 GB of memory", "Node 2 has 64 GB of memory", "how much memory has node 1?"),
    ("The port of auth is 80", "The port of billing is 81", "what is the port of auth?"),
    ("Alice lives in Lyon", "Bob moved to Nantes", "where does Alice live?"),
    ("I live in Lyon", "My sister moved to Nantes", "where do I live?"),
    ("I like pizza", "I moved to Nantes", "what food do I like?"),
    (
        "The read timeout is 30 s",
        "We raised the write timeout to 90 s",
        "what is the read timeout?",
    ),
    ("The staging database is MySQL", "The production database is Postgres", "staging database"),
    (
        "The timeout is 30 seconds",
        "Maybe the timeout should be 45 seconds?",
        "what is the timeout?",
    ),
    ("The meeting is in room 12", "The meeting is on Friday", "which room is the meeting in?"),
]


@pytest.fixture(params=["alone", "among others"])
def write_pair(request, ledger, routine):
    def write(earlier, later):
        others = routine if request.param == "among others" else []
        ids = ledger.write_many([*others[:20], earlier, *others[20:40], later, *others[40:]])
        return (ids[20], ids[41]) if others else ids

    return write


@pytest.mark.parametrize(("earlier", "later", "subgoal"), REVISED)
def test_a_revision_goes_first_and_hides_nothing(ledger, write_pair, earlier, later, subgoal):
    old, new = write_pair(earlier, later)
    hits = ledger.recall(subgoal).hits
    assert [hit.entry.id for hit in hits[:2]] == [new, old]
    assert hits[1].notes == (("likely revised by", new),)
    assert ledger.get(old).status == "active"


@pytest.mark.parametrize(("earlier", "later", "subgoal"), LOOK_ALIKES)
def test_a_look_alike_does_not_bury_a_fact(ledger, write_pair, earlier, later, subgoal):
    wanted, _ = write_pair(earlier, later)
    first = ledger.recall(subgoal).hits[0]
    assert (first.entry.id, first.notes) == (wanted, ())


def test_both_services_stay(ledger, write_pair):
    both = write_pair("Service A uses port 80", "Service B uses port 81")
    hits = ledger.recall("which ports do the services use?", k=2).hits
    assert {(hit.entry.id, hit.notes) for hit in hits} == {(id, ()) for id in both}


def test_with_a_shared_key_the_earlier_one_is_gone(ledger):
    ledger.write("I live in Lyon", key="home")
    ledger.write("I moved to Nantes", key="home")
    assert [hit.passage for hit in ledger.recall("where do I live?").hits] == ["I moved to Nantes"]


def test_a_keyed_change_is_no_revision_of_another_decision(ledger):
    text = "The image resizer is looked after by team Falcon, since support asked for it."
    owner = ledger.write(text, kind="decision")
    for text in (
        "The image resizer is deployed in Dublin.",
        "Change of plan: the servers of the image resizer go to Singapore.",
    ):
        ledger.write(text, kind="decision", key="region")
    hits = ledger.recall("Who is responsible for the image resizer?").hits
    assert {hit.entry.id: hit.notes for hit in hits}[owner.id] == ()


def test_the_last_of_many_revisions_goes_first(ledger):
    names = [
        first + last for first in "Al Be Co Du Ev Fi".split() for last in "na ris ko mo".split()
    ]
    ledger.write_many(f"The release manager is {name}" for name in names)
    assert ledger.recall("who is the release manager?", k=1).hits[0].passage.endswith(names[-1])


def test_a_value_that_came_back_holds(ledger):
    ledger.write_many(f"The port is {port}" for port in (80, 81, 80))
    assert ledger.recall("what is the port?").hits[0].passage == "The port is 80"


@pytest.mark.parametrize("subgoal", ["when did I live in Lyon?", "where did I live originally?"])
def test_the_old_value_goes_first_when_it_is_asked_for(ledger, subgoal):
    ledger.write_many(["I live in Lyon", "I moved to Nantes"])
    assert ledger.recall(subgoal).hits[0].passage == "I live in Lyon"


def test_a_revision_outside_the_filter_is_not_seen(ledger):
    old = ledger.write("The timeout is 30 seconds", step=1)
    ledger.write("The timeout is 45 seconds", step=2)
    for within in ({"before_step": 2}, {"as_of": old.id}):
        (hit,) = ledger.recall("what is the timeout?", **within).hits
        assert (hit.entry.id, hit.notes) == (old.id, ())


def test_scores_fall_and_their_reasons_add_up(ledger, routine):
    ledger.write_many([*routine, *(text for case in REVISED for text in case[:2] * 2)])
    for _, _, subgoal in REVISED:
        hits = ledger.recall(subgoal, k=20).hits
        assert len({hit.entry.id for hit in hits}) == 20
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
        for hit in hits:
            assert sum(hit.reasons.values()) == pytest.approx(hit.score, abs=1e-3)


def test_revised_facts(ledger, shared_data):
    from rankledger.eval.tasks.facts import load_facts

    history = load_facts(shared_data / "facts")[0]
    ledger.write_many(history.records())
    right = [
        ledger.recall(question.text, k=1).hits[0].entry.step in question.evidence
        for question in history.questions
    ]
    assert sum(right) / len(right) >= 0.92
