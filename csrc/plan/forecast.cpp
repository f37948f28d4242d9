#include "plan/forecast.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "error.h"
#include "wide.h"

namespace rankledger::plan {
namespace {

// Outputs are summed this many at a time, which compilers keep in vector registers.
constexpr size_t kLanes = 16;
constexpr int32_t kMostTurnsAhead = 50;
// A chunk of which so many phrases are copied counts as used in full.
constexpr float kPhrasesOfFullUse = 2;
// What an agent made up itself, it can mostly make up again.
constexpr float kOwnWeight = 0.07F;
// One need of many counts for less, by this power of their number: such a step is rarely served.
constexpr float kSharing = 0.25F;

template <size_t lanes>
[[gnu::always_inline]] inline void apply_lanes(const Layer& layer, std::span<const float> inputs,
                                               size_t first, float* outputs) {
  std::array<float, lanes> sums;
  std::copy_n(&layer.biases[first], lanes, sums.begin());
  const float* weights = &layer.weights[first];
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      sums[lane] += inputs[input] * weights[input * layer.biases.size() + lane];
    }
  }
  std::ranges::copy(sums, outputs + first);
}

RANKLEDGER_WIDE void apply_layer(const Layer& layer, std::span<const float> inputs,
                                 std::span<float> outputs) {
  size_t first = 0;
  for (; first + 2 * kLanes <= outputs.size(); first += 2 * kLanes) {
    apply_lanes<2 * kLanes>(layer, inputs, first, outputs.data());
  }
  for (; first + kLanes <= outputs.size(); first += kLanes) {
    apply_lanes<kLanes>(layer, inputs, first, outputs.data());
  }
  for (; first < outputs.size(); ++first) apply_lanes<1>(layer, inputs, first, outputs.data());
}

[[noreturn]] void fail_shape() {
  throw Error(Fault::kInput, "the planner's model does not fit its features; fit it again");
}

Chances discounted(int32_t turns_ahead, float weight) {
  Chances chances{};
  for (size_t horizon = 0; horizon < kHorizons; ++horizon) {
    chances[horizon] = weight * std::pow(kDiscounts[horizon], std::max(turns_ahead - 1, 0));
  }
  return chances;
}

// About how many names and phrases the actions of one turn take from the usage's stretch.
float needs_of(const Usage& usage, std::span<const Page> pages, int32_t turn) {
  std::unordered_set<uint32_t> names;
  std::unordered_set<uint32_t> phrases;
  const std::span of_turn(std::ranges::lower_bound(pages, turn, {}, &Page::turn),
                          std::ranges::upper_bound(pages, turn, {}, &Page::turn));
  for (const Page& page : of_turn) {
    if (!is_action(page.voice)) continue;
    for (const uint32_t name : page.names) {
      const WordUse& use = usage.words[name];
      if (use.last_page != kNone && use.origin < kByAction && !use.is_in_opening)
        names.insert(name);
    }
    for (const uint32_t phrase : page.phrases) {
      const PhraseUse& use = usage.phrases[phrase];
      if (use.holder != kNone && !use.is_own) phrases.insert(phrase);
    }
  }
  return std::max(names.size() + phrases.size() / float{kPhraseWords}, 1.0F);
}

}  // namespace

Network::Network(std::vector<Layer> layers) : layers_(std::move(layers)) {
  if (layers_.empty() || layers_.back().biases.size() != kHorizons) fail_shape();
  for (size_t at = 1; at < layers_.size(); ++at) {
    const size_t inputs = layers_[at - 1].biases.size();
    if (layers_[at].weights.size() != inputs * layers_[at].biases.size()) fail_shape();
  }
}

std::vector<Chances> Network::predict(const Table& table) const {
  std::vector<Chances> chances(table.rows());
  if (chances.empty()) return chances;
  if (layers_[0].weights.size() != table.width * layers_[0].biases.size()) fail_shape();
  std::vector<float> inputs;
  std::vector<float> outputs;
  for (size_t row = 0; row < chances.size(); ++row) {
    outputs.resize(layers_[0].biases.size());
    apply_layer(layers_[0], table.row(row), outputs);
    for (size_t at = 1; at < layers_.size(); ++at) {
      std::swap(inputs, outputs);
      for (float& input : inputs) input = std::max(input, 0.0F);
      outputs.resize(layers_[at].biases.size());
      apply_layer(layers_[at], inputs, outputs);
    }
    for (size_t horizon = 0; horizon < kHorizons; ++horizon) {
      chances[row][horizon] = std::exp(std::min(outputs[horizon], 0.0F));
    }
  }
  return chances;
}

Forecast Model::forecast(const Usage& usage) const {
  const Features features = describe(usage);
  return {chunks.predict(features.chunks), names.predict(features.names)};
}

Forecast hindsight(const Usage& usage) {
  Forecast used{std::vector<Chances>(usage.first_chunks.back())};
  if (usage.pages.empty()) return used;
  std::vector<Chances> words(usage.words.size());
  // Only the next sight of a thing counts: once it is shown again, this copy is not needed.
  std::vector<bool> word_met(usage.words.size());
  std::vector<bool> phrase_met(usage.phrases.size());
  const std::span<const Page> all = usage.history.pages();
  const std::span<const Page> later = all.subspan(&usage.pages.back() - all.data() + 1);
  for (const Page& page : later) {
    const int32_t ahead = page.turn - usage.pages.back().turn;
    if (ahead > kMostTurnsAhead) break;
    if (page.voice == Voice::kProse) continue;
    const float share =
        is_action(page.voice) ? std::pow(needs_of(usage, later, page.turn), -kSharing) : 0;
    const Chances foreign = discounted(ahead, share);
    const Chances own = discounted(ahead, share * kOwnWeight);
    for (const uint32_t word : page.names) {
      if (!word_met[word]) words[word] = usage.words[word].origin >= kByAction ? own : foreign;
      word_met[word] = true;
    }
    for (const uint32_t phrase : page.phrases) {
      const PhraseUse& use = usage.phrases[phrase];
      if (use.holder == kNone || phrase_met[phrase]) continue;
      phrase_met[phrase] = true;
      const Chances& most = use.is_own ? own : foreign;
      for (size_t horizon = 0; horizon < kHorizons; ++horizon) {
        float& chance = used.chunks[use.holder][horizon];
        chance = std::clamp(most[horizon], chance, chance + most[horizon] / kPhrasesOfFullUse);
      }
    }
  }
  for (const uint32_t word : usage.names) used.names.push_back(words[word]);
  return used;
}

}  // namespace rankledger::plan
