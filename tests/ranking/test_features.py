from rankledger.eval.tasks.eviction import generate_eviction


def steps(recall):
    return [hit.entry.step for hit in recall.hits]


def test_an_answer_is_found_by_the_question_before_it(ledger):
    chat = ["Ana: I love your garden!", "Ben: Thanks, I worked on it all spring."] * 3
    chat[2:2] = ["Ana: What did you name your new puppy?", "Ben: Biscuit! My niece chose it."]
    ledger.write_many({"text": text, "step": step} for step, text in enumerate(chat))
    assert 3 in steps(ledger.recall("What is Ben's puppy called?", k=2))


def test_an_answer_outranks_the_question_that_only_asked_for_it(ledger):
    ledger.write("The invoices go to Postgres.", source="assistant", step=1)
    ledger.write("What port does the dev server listen on?", source="user", step=2)
    ledger.write("8040. I moved it off 8000, which the shop has.", source="assistant", step=3)
    ledger.write("Add a health check to the server.", source="user", step=4)
    assert steps(ledger.recall("what port is the dev server on?"))[0] == 3


def test_i_is_the_user_and_you_in_the_past_the_assistant(ledger):
    ledger.write("A walnut desk would suit the study", source="user", step=1)
    ledger.write("An oak desk would suit the study", source="assistant", step=2)
    assert steps(ledger.recall("which desk did I want?"))[0] == 1
    assert steps(ledger.recall("which desk did you want?"))[0] == 2


def test_a_named_speaker_or_source_is_favoured(ledger):
    ledger.write("The launch should wait a week", source="Ana", step=1)
    ledger.write("The launch should go ahead", source="Ben", step=2)
    assert steps(ledger.recall("what does Ana say about the launch?"))[0] == 1
    assert steps(ledger.recall("what does Ben say about the launch?"))[0] == 2


def test_an_edit_outranks_a_view_when_a_change_is_asked_for(ledger):
    ledger.write("edit_file pay.py\ntimeout = 30", step=1)
    ledger.write("view_file pay.py\ntimeout = 30", step=2)
    assert steps(ledger.recall("where did we change the timeout in pay.py?"))[0] == 1


def test_the_fast_path_agrees_with_the_exact_one_on_real_embeddings(ledger):
    """Generated notes are the hard case: many score alike."""
    histories = [generate_eviction(seed, "tuning") for seed in range(4)]
    ledger.write_many(sorted({step.text for history in histories for step in history.steps}))
    assert len(ledger) > 1024
    agreed = [
        len({*ids(ledger, question.text, False)} & {*ids(ledger, question.text, True)})
        for history in histories
        for question in history.questions
    ]
    assert sum(agreed) >= 0.99 * 10 * len(agreed)


def ids(ledger, subgoal, exact):
    return [hit.entry.id for hit in ledger.recall(subgoal, k=10, exact=exact).hits]


def test_a_real_conversation_is_recalled_and_both_paths_agree(ledger, shared_data):
    from rankledger.eval.tasks.locomo import load_locomo

    history = load_locomo(shared_data / "locomo")[0]
    ledger.write_many(history.records())
    found = agreed = 0
    for question in history.questions:
        found += question.evidence_recall(steps(ledger.recall(question.text, k=10)))
        agreed += len({*ids(ledger, question.text, False)} & {*ids(ledger, question.text, True)})
    assert found >= 0.77 * len(history.questions)
    assert agreed >= 0.99 * 10 * len(history.questions)


def test_words_about_the_telling_are_not_searched_for(ledger):
    ledger.write("You never mention the weather, and I mention it daily", step=1)
    ledger.write("I saw a film about whales", step=2)
    hits = ledger.recall("which film did I mention?").hits
    assert [(hit.entry.step, hit.reasons["lexical"] > 0) for hit in hits] == [(2, True), (1, False)]
    assert steps(ledger.recall("mention"))[0] == 1


def test_a_standing_instruction_outranks_other_turns_on_its_subject(ledger):
    ledger.write("I spent the morning on the charts for my report", step=1)
    ledger.write("Always label the axes when I ask for charts", step=2)
    ledger.write("I think my charts came out well", step=3)
    assert steps(ledger.recall("draw a chart of sales"))[0] == 2


def test_a_decision_that_hardly_matches_gains_little_for_being_one(ledger):
    birds = ["heron", "swift", "wren", "kite", "crane", "finch", "stork", "raven", "robin"]
    tools = ["Postgres", "Redis", "Kafka", "Nginx", "Gradle", "Webpack", "Ansible", "Jenkins"]
    ledger.write("The osprey nests on the old mast")
    ledger.write_many({"text": f"A {bird} was feeding by the lake"} for bird in birds)
    ledger.write_many({"text": f"We decided on {tool}", "kind": "decision"} for tool in tools)
    hits = ledger.recall("where does the osprey nest?", k=50, exact=True).hits
    decisions = [hit.reasons for hit in hits if hit.entry.kind == "decision"]
    assert all(r["unrelated"] < -r["kind"] / 3 for r in decisions) and len(decisions) == len(tools)
    assert hits[0].entry.text.startswith("The osprey") and hits[0].reasons["unrelated"] == 0
