// The small fitted models of the review, and the record of their inputs that fitting reads.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>
#include <vector>

#include "entry.h"
#include "text/stance.h"
#include "wide.h"

namespace rankledger {

// A model's inputs are a struct of floats.
template <class Inputs>
using InputValues = std::array<float, sizeof(Inputs) / sizeof(float)>;

// Beyond this a stance is certain, and its odds only measure the length of the text.
inline constexpr float kSurestOdds = 6;

inline float odds_of(const Stances& stances, Stance stance) {
  return std::clamp(stances.odds(stance), -kSurestOdds, kSurestOdds);
}

constexpr float flag(bool condition) { return condition ? 1 : 0; }

template <class Inputs>
struct Linear {
  InputValues<Inputs> weights;
  float bias;

  float operator()(const Inputs& inputs) const {
    const auto values = std::bit_cast<InputValues<Inputs>>(inputs);
    float sum = bias;
    for (size_t i = 0; i < values.size(); ++i) sum += values[i] * weights[i];
    return sum;
  }
};

// A linear model, and one hidden layer for what it misses.
template <class Inputs>
struct Network {
  using Units = std::array<float, 24>;
  Linear<Inputs> linear;
  Units biases, outputs;
  std::array<Units, sizeof(Inputs) / sizeof(float)> weights;

  RANKLEDGER_WIDE float operator()(const Inputs& inputs) const {
    const auto values = std::bit_cast<InputValues<Inputs>>(inputs);
    Units units = biases;
    for (size_t i = 0; i < values.size(); ++i) {
#pragma GCC unroll 24
      for (size_t j = 0; j < units.size(); ++j) units[j] += values[i] * weights[i][j];
    }
    float sum = linear(inputs);
    for (size_t j = 0; j < units.size(); ++j) sum += std::max(0.F, units[j]) * outputs[j];
    return sum;
  }
};

// What one model was asked about an entry, or about a pair of them.
struct Judgement {
  std::string_view model;
  Id entry, other;
  std::vector<float> inputs;
};

// While it is set, each judgement on this thread is appended.
inline thread_local std::vector<Judgement>* recorded_judgements = nullptr;

template <class Inputs>
void record(std::string_view model, Id entry, Id other, const Inputs& inputs) {
  if (recorded_judgements == nullptr) return;
  const auto values = std::bit_cast<InputValues<Inputs>>(inputs);
  recorded_judgements->push_back({model, entry, other, {values.begin(), values.end()}});
}

}  // namespace rankledger
