import pytest


@pytest.fixture(scope="session")
def chat_tokenizer():
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    return Tokenizer.from_file(path)


@pytest.fixture(scope="session")
def hard_texts():
    """Texts with many tokens for their length."""
    return {
        "prose": "We moved the job queue to Postgres, because SQLite locked up with 8 writers.",
        "code": "def parse_cfg(xs: list[int]) -> None:\n\tif (n := len(xs)) >= 0x7F: del xs[::2]",
        "json": '{"id":"a91f03c7","px":[1.0625,-2e-9,40117],"tags":{"k":null},"ok":true}',
        "base64": "q8ZkX3vT0pLw9RbYc2NfHs7JmE4uGdA1iVoK6tWx5yCzQ+/hBnMlDj==",
        "chinese": "我们决定把任务队列迁移到数据库，因为八个写入者会导致锁死。",
        "japanese": "ジョブキューをデータベースに移行することを決定しました。",
        "korean": "작업 대기열을 데이터베이스로 옮기기로 결정했습니다.",
        "russian": "Мы решили перенести очередь задач в базу данных.",
        "german": "Wir haben beschlossen, die Warteschlange wegen der Schreibzugriffe umzuziehen.",
        "emoji": "🎉🔥 shipped 🧪🧬",
    }
