#include "text/words.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "cache_slot.h"
#include "fork_gate.h"

namespace rankledger {
namespace {

constexpr std::string_view kStopWords =
    "a about also am an and any are aren as at be been being both but by can could couldn did "
    "didn do does doesn doing don each for from had hadn has hasn have haven having he her here "
    "hers herself him himself his how i if in into is isn it its itself just me my myself of on "
    "or our ours she should shouldn so some such than that the their theirs them themselves then "
    "there these they this those to too us very was wasn we were weren what when where which "
    "while who whom whose why will with would wouldn you your yours yourself";

// Forms that no suffix rule relates. A question says "buy" where its answer said "bought".
constexpr std::string_view kIrregularForms =
    "ate:eat became:become began:begin begun:begin bought:buy broke:break broken:break "
    "brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose "
    "drawn:draw drew:draw driven:drive drove:drive eaten:eat failure:fail failures:fail "
    "fell:fall felt:feel flew:fly "
    "forgot:forget forgotten:forget found:find gave:give given:give goes:go gone:go got:get "
    "gotten:get grew:grow grown:grow heard:hear held:hold kept:keep knew:know known:know "
    "lost:lose made:make meant:mean met:meet paid:pay ran:run reran:rerun rewritten:rewrite "
    "rewrote:rewrite said:say saw:see seen:see sent:send shown:show sold:sell spent:spend "
    "spoke:speak spoken:speak taken:take taught:teach thought:think threw:throw thrown:throw "
    "told:tell took:take understood:understand went:go wore:wear written:write wrote:write";

// Each word stands for all with its stem.
constexpr auto kWordClasses = std::to_array<std::pair<WordClass, std::string_view>>({
    {WordClass::kSelf, "i me my myself"},
    {WordClass::kReader, "you your yours yourself"},
    {WordClass::kNumber,
     "once twice two three four five six seven eight nine ten eleven twelve fifteen twenty thirty "
     "forty fifty sixty ninety hundred thousand"},
    {WordClass::kTime,
     "yesterday today tonight tomorrow ago last next recently lately weekend monday tuesday "
     "wednesday thursday friday saturday sunday january february march april june july august "
     "september october november december"},
    {WordClass::kUnit, "day week month year"},
    {WordClass::kMeasure, "long date"},
    {WordClass::kAsking, "how many what which"},
    {WordClass::kWhen, "when"},
    {WordClass::kWho, "who where"},
    {WordClass::kChanging,
     "add added append change create delete edit fix implement insert install modify "
     "modification move mv patch put remove rename replace rewrite rm take update write"},
    {WordClass::kHabitual, "always never usually prefer favorite favourite"},
    {WordClass::kAside, "btw fyi fwiw incidentally"},
    {WordClass::kIdiom, "way record"},
    {WordClass::kTelling, "mention discuss remember"},
    {WordClass::kFailing, "fail crash fatal panic traceback denied refused rejected declined"},
    {WordClass::kFault, "error exception problem wrong"},
});

template <typename Visit>
void for_each_item(std::string_view list, Visit visit) {
  for (size_t begin = 0; begin < list.size();) {
    const size_t end = std::min(list.find(' ', begin), list.size());
    visit(list.substr(begin, end - begin));
    begin = end + 1;
  }
}

// SQLite's Porter stemmer over its Unicode folding. It belongs to a connection, so to one thread.
class Stemmer {
 public:
  Stemmer() {
    const InsideSqlite inside;
    sqlite3_open(":memory:", &connection_);

    fts5_api* fts5 = nullptr;
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(connection_, "SELECT fts5(?1)", -1, &statement, nullptr) == SQLITE_OK) {
      sqlite3_bind_pointer(statement, 1, static_cast<void*>(&fts5), "fts5_api_ptr", nullptr);
      sqlite3_step(statement);
    }
    sqlite3_finalize(statement);

    void* context = nullptr;
    std::array<const char*, 5> options = {"unicode61", "remove_diacritics", "2", "categories",
                                          "L* N* M* Co"};
    if (fts5 == nullptr || fts5->xFindTokenizer(fts5, "porter", &context, &methods_) != SQLITE_OK ||
        methods_.xCreate(context, options.data(), options.size(), &tokenizer_) != SQLITE_OK) {
      sqlite3_close(connection_);
      throw std::runtime_error("rankledger needs a SQLite library that was built with FTS5");
    }
  }
  Stemmer(const Stemmer&) = delete;
  Stemmer& operator=(const Stemmer&) = delete;
  ~Stemmer() {
    const InsideSqlite inside;
    methods_.xDelete(tokenizer_);
    sqlite3_close(connection_);
  }

  std::string stem(std::string_view word) {
    std::string result;
    const auto append = [](void* out, int, const char* token, int size, int, int) {
      static_cast<std::string*>(out)->append(token, static_cast<size_t>(size));
      return SQLITE_OK;
    };
    const InsideSqlite inside;
    methods_.xTokenize(tokenizer_, &result, FTS5_TOKENIZE_DOCUMENT, word.data(),
                       static_cast<int>(word.size()), append);
    return result;
  }

 private:
  sqlite3* connection_ = nullptr;
  fts5_tokenizer methods_{};
  Fts5Tokenizer* tokenizer_ = nullptr;
};

struct Vocabulary {
  std::unordered_set<Term> stop_words;                    // by literal term
  std::unordered_map<Term, std::string_view> base_forms;  // likewise
  std::unordered_map<Term, WordClass> classes;            // by term

  explicit Vocabulary(Stemmer& stemmer) {
    for_each_item(kStopWords,
                  [&](std::string_view word) { stop_words.insert(literal_term(word)); });
    for_each_item(kIrregularForms, [&](std::string_view pair) {
      const size_t colon = pair.find(':');
      base_forms.emplace(literal_term(pair.substr(0, colon)), pair.substr(colon + 1));
    });
    for (const auto& listed : kWordClasses) {
      for_each_item(listed.second, [&](std::string_view word) {
        const Term literal = literal_term(word);
        classes.emplace(stop_words.contains(literal) ? literal : literal_term(stemmer.stem(word)),
                        listed.first);
      });
    }
  }
};

// The lowest byte of every term is 1, so the cache keeps the rest of a Word there.
constexpr uint64_t kLowByte = 0xFF;

[[gnu::noinline]] uint64_t analyse(std::string_view word) {
  thread_local Stemmer stemmer;
  // Never destroyed: a daemon thread may still be here as the process exits.
  static const Vocabulary& vocabulary = *new Vocabulary(stemmer);
  const Term literal = literal_term(word);
  std::string stem;
  if (!vocabulary.stop_words.contains(literal)) {
    const auto base = vocabulary.base_forms.find(literal);
    stem = stemmer.stem(base == vocabulary.base_forms.end() ? word : base->second);
  }
  const Term term = stem.empty() ? literal : literal_term(stem);
  const auto found = vocabulary.classes.find(term);
  const WordClass word_class =
      found == vocabulary.classes.end() ? WordClass::kOther : found->second;
  return (term & ~kLowByte) | static_cast<uint64_t>(word_class) << 1U | (stem.empty() ? 1 : 0);
}

constexpr unsigned kCacheBits = 15;

}  // namespace

Term literal_term(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;  // FNV-1a, then a finalizer that spreads it over all bits
  for (const char character : text) {
    const unsigned byte = static_cast<unsigned char>(character);
    hash = (hash ^ (byte - 'A' < 26U ? byte + 32U : byte)) * 0x100000001B3;
  }
  hash = (hash ^ (hash >> 32U)) * 0xD6E8FEB86659FD93;
  return ((hash ^ (hash >> 32U)) & ~kLowByte) | 1;
}

Word look_up_word(std::string_view word, uint64_t spelling_hash) {
  static std::array<CacheSlot, size_t{1} << kCacheBits> cache;
  if (is_digit(word.front()) && is_digit(word.back())) {
    // Numbers have no stem, and would flood the cache.
    const bool is_year = word.size() == 4 && (word.starts_with("19") || word.starts_with("20"));
    return {literal_term(word), false, is_year ? WordClass::kTime : WordClass::kNumber};
  }
  CacheSlot& slot = cache[spelling_hash >> (64 - kCacheBits)];
  const auto known = slot.find(spelling_hash);
  const uint64_t value = known ? *known : analyse(word);
  if (!known) slot.keep(spelling_hash, value);
  return {(value & ~kLowByte) | 1, (value & 1) != 0,
          static_cast<WordClass>((value & kLowByte) >> 1U)};
}

}  // namespace rankledger
