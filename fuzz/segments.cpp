// libFuzzer target: a saved index segment with damage that its checksum did not catch. It must be
// refused with no change to the index, or be safe to extend, change and search.
//
// The input is a list of edits to a sound segment, so no seed file has to follow the format.
#include <cmath>
#include <cstring>

#include "packed_table.h"
#include "rank/search.h"
#include "require.h"
#include "review/review.h"

using namespace rankledger;

namespace {

constexpr size_t kDim = 8;
constexpr Id kEntries = 400;  // enough for a search to take its shortcuts
constexpr std::array kTexts = {"Maybe move the queue to Postgres", "pytest: tests/queue.py\nfailed",
                               "Ann: the port is 80", "Correction: the port is 81", "数据库"};

Entry entry_of(Id id) {
  Entry entry{.id = id, .text = kTexts[id % kTexts.size()], .kind = static_cast<Kind>(id % 3)};
  entry.text += " " + std::to_string(id % 40);
  if (id % 100 == 0) entry.text += std::string(900, '.') + " queue";
  if (id % 2 == 0) entry.run = "run";
  entry.step = id / 2;
  return entry;
}

std::vector<float> vector_of(Id id) {
  std::vector<float> vector(kDim);
  for (size_t i = 0; i < kDim; ++i) vector[i] = std::sin(static_cast<float>(id * (i + 1)));
  normalise(vector);
  return vector;
}

// It gives the passages their key words.
const Table& table() {
  static const Table unpacked = [] {
    std::string rows;
    for (size_t i = 0; i < 6 * WordCodes::kBits; ++i) rows += static_cast<char>(i * i / 7);
    return Table::unpack(packed_table("the\nto\nis\nqueue\nport\nfailed\n", rows));
  }();
  return unpacked;
}

void add(Index& index, Id id) {
  const Entry entry = entry_of(id);
  const Slot slot = index.add(entry);
  index.set_key_words(index.entries()[slot].first_row, table().pieces_of(entry.text));
  index.set_vectors(slot, vector_of(id));
}

const std::string& sound_segment() {
  static const std::string bytes = [] {
    Index index(kDim, Family::kTable, &table());
    for (Id id = 1; id <= kEntries; ++id) add(index, id);
    REQUIRE(index.key_words(index.entries()[index.slot_of(3)].first_row).count > 0);
    index.seal();
    return index.save(0);
  }();
  return bytes;
}

struct [[gnu::packed]] Edit {
  uint32_t place;
  uint8_t action;
  uint32_t value;
};

void apply_edit(const Edit& edit, std::string& bytes) {
  if (bytes.empty()) return;
  const size_t place = edit.place % bytes.size();
  const uint32_t value = edit.value;
  if (edit.action == 0xfe) {
    bytes.erase(place, value);
  } else {
    const size_t width = std::min<size_t>(edit.action % 4 + 1, bytes.size() - place);
    std::memcpy(&bytes[place], &value, width);
  }
}

void search(const Index& index, std::string_view subgoal, const Filter* filter, bool exact) {
  static Search search;
  const std::vector<float> vector = vector_of(7);
  std::vector<Candidate> hits;
  std::vector<Candidate> notices;
  const Request request{
      .subgoal = subgoal, .vector = vector, .filter = filter, .k = 5, .exact = exact};
  if (!search.run(index, request, hits, notices)) return;  // An entry is marked as pending.
  const Fetch fetch = [](Candidate& candidate) -> const Entry& {
    if (!candidate.entry) candidate.entry = std::make_shared<Entry>(entry_of(candidate.id & 0xfff));
    // The engine, too, gives up at a passage that lies outside its text.
    const Span span = candidate.passage;
    if (span.begin > span.end || span.end > candidate.entry->text.size()) throw span;
    return *candidate.entry;
  };
  try {
    review(
        search.evidence(), request.k, hits, notices,
        [](Slot slot) { return search.consider(slot); }, fetch);
  } catch (const Span&) {
    return;
  }
  for (const Candidate& hit : hits) {
    REQUIRE(std::isfinite(hit.score));
    REQUIRE(index.entries()[index.slot_of(hit.id)].status == Status::kActive);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string bytes = sound_segment();
  for (Edit edit{}; size >= sizeof edit; data += sizeof edit, size -= sizeof edit) {
    std::memcpy(&edit, data, sizeof edit);
    apply_edit(edit, bytes);
  }
  Index index(kDim, Family::kTable, &table());
  if (!index.load(bytes, 1, kEntries)) {
    REQUIRE(bytes != sound_segment() && index.entries().empty());
    return 0;
  }
  add(index, kEntries + 1);
  index.apply({kEntries + 2, 5, Status::kRetracted});
  index.apply({kEntries + 3, 100, Status::kPurged});
  index.refresh();
  const Filter filter{.run = name_hash("run"), .before_step = 190};
  search(index, "which port did Ann give the queue?", nullptr, false);
  search(index, "why did tests/queue.py fail at step 8?", &filter, true);
  return 0;
}
