// Compares each SIMD kernel of this CPU with the portable one, bit for bit, and prints its name.
// It also compares the two ways of reading a word.
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "rank/kernels.h"
#include "text/spelling.h"

using namespace rankledger;

namespace {

std::mt19937 random_bits(1);

int between(int least, int most) { return std::uniform_int_distribution(least, most)(random_bits); }

template <class T>
std::vector<T> filled(size_t size, int least, int most) {
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(between(least, most));
  return values;
}

template <class Run>
void compare(const Kernels& kernel, const char* what, const Run& run) {
  if (run(kernel) == run(*available_kernels().back())) return;
  std::printf("%s: %s differs\n", kernel.name, what);
  std::exit(1);
}

void check_dot(const Kernels& kernel, size_t dim) {
  const size_t stride = (dim + kDimGroup - 1) / kDimGroup * kDimGroup;
  for (const bool extreme : {false, true}) {
    auto query = filled<int16_t>(dim, extreme ? 2047 : -2047, 2047);
    auto row = filled<int8_t>(dim, -127, extreme ? -127 : 127);
    query.resize(stride);
    row.resize(stride);
    compare(kernel, "dot",
            [&](const Kernels& k) { return k.dot(query.data(), row.data(), stride); });
  }
  const auto query = filled<int16_t>(stride, -2047, 2047);
  const auto values = filled<int8_t>(7 * stride, -127, 127);
  std::vector<const int8_t*> rows(kDotGroup * between(0, 9));
  for (const int8_t*& row : rows) row = &values[between(0, 6) * stride];
  compare(kernel, "dots", [&](const Kernels& k) {
    std::vector<int32_t> products(rows.size());
    k.dots(query.data(), rows.data(), rows.size(), stride, products.data());
    return products;
  });
}

void check_scan(const Kernels& kernel, size_t dim, bool all_agree) {
  const auto block = filled<uint8_t>(dim * kPlaneBytes, all_agree ? 255 : 0, 255);
  const auto spreads = filled<int16_t>(kBlockRows, 0, 32767);
  const size_t heavy = kPlaneGroup * between(0, 4);
  const size_t light = kPlaneGroup * between(0, 7);
  std::vector<Plane> planes(heavy + light);
  for (Plane& plane : planes) {
    plane.offset = between(0, static_cast<int>(dim) - 1) * kPlaneBytes;
    plane.flip = all_agree ? 0 : -between(0, 1);
  }
  const ScanPlan plan = {planes.data(), heavy, light, static_cast<int16_t>(2 * heavy + light)};
  const auto gain = static_cast<int16_t>(between(0, 32767));
  const auto base = static_cast<int16_t>(between(-8192, 8192));
  auto priors = filled<int16_t>(kBlockRows, -2000, 500);
  for (int16_t& prior : priors) prior = between(0, 3) != 0 ? kHidden : prior;
  compare(kernel, "scan", [&](const Kernels& k) {
    std::vector<int16_t> cosines(kBlockRows + kBlockGroups);  // and then their peaks
    k.scan(plan, {block.data(), block.data(), spreads.data(), priors.data()}, gain, base,
           cosines.data(), &cosines[kBlockRows]);
    return cosines;
  });
}

void check_selection(const Kernels& kernel, size_t rows, int hidden_percent) {
  const auto cosines = filled<int16_t>(rows, -8192, 8192);
  const auto tallies = filled<uint32_t>(rows, INT32_MIN, INT32_MAX);
  auto priors = filled<int16_t>(rows, -2000, 500);
  for (int16_t& prior : priors) prior = between(0, 99) < hidden_percent ? kHidden : prior;

  compare(kernel, "best_tally",
          [&](const Kernels& k) { return k.best_tally(tallies.data(), priors.data(), rows); });
  const auto factors = filled<int16_t>(4, 0, 8000);
  const Blend blend = {factors[0], factors[1], factors[2], factors[3], {{3, 250}, {4, 90}}};
  compare(kernel, "blend", [&](const Kernels& k) {
    std::vector<int16_t> scores(rows + rows / kGroupRows);
    k.blend(blend, cosines.data(), tallies.data(), priors.data(), rows, scores.data(),
            &scores[rows]);
    return scores;
  });
  for (const size_t lanes : {size_t{32}, size_t{96}, rows}) {
    compare(kernel, "fold", [&](const Kernels& k) {
      std::vector<int16_t> highest(lanes);
      k.fold(cosines.data(), rows, lanes, highest.data());
      return highest;
    });
  }
  for (const size_t count : {size_t{1}, size_t{40}, rows + 1}) {
    compare(kernel, "bar", [&](const Kernels& k) { return k.bar(priors.data(), rows, count); });
  }
  for (const int16_t bar : {int16_t{kHidden + 1}, int16_t{0}, int16_t{490}, int16_t{32767}}) {
    compare(kernel, "reaching", [&](const Kernels& k) {
      std::vector<uint32_t> places(rows);
      places.resize(k.reaching(priors.data(), rows, bar, places.data()));
      return places;
    });
  }
}

void check_nearest(const Kernels& kernel, size_t count) {
  auto codes = filled<uint64_t>(100 * kCodeParts, 0, INT32_MAX);
  for (uint64_t& code : codes) code *= 0x9e3779b97f4a7c15;
  const auto words = filled<uint16_t>(count, 0, 99);
  AskedCodes asked{};
  for (size_t part = 0; part < kCodeParts; ++part) {
    for (size_t word = 0; word < kAskedWords; ++word) {
      const uint64_t own = codes[(count == 0 ? word : words[word % count]) * kCodeParts + part];
      asked[part][word] = word % 3 == 0 ? own : word % 3 == 1 ? ~own : own * 7;
    }
  }
  compare(kernel, "nearest", [&](const Kernels& k) {
    uint8_t most[kAskedWords];
    std::vector found = {k.nearest(asked, codes.data(), words.data(), count, 72, most)};
    found.insert(found.end(), most, most + kAskedWords);
    return found;
  });
}

void check_spellings() {
  const std::vector<std::string> parts = {"a", "Z", "7", " ", "@", "[", "`", "é", "中", "letters"};
  std::string text;
  for (const int part : filled<int>(20000, 0, 9)) text += parts[part];
  text += " last";
  for (size_t at = 0; at < text.size(); ++at) {
    if (character_at(text, at).script != Script::kSpaced) continue;
    const WrittenWord quick = spelling_at(text, at);
    const WrittenWord plain = any_spelling_at(text, at);
    if (quick.text != plain.text || quick.hash != plain.hash ||
        quick.has_digit != plain.has_digit || quick.is_plain != plain.is_plain) {
      std::fprintf(stderr, "the word at %zu is misread\n", at);
      std::exit(1);
    }
  }
}

}  // namespace

int main() {
  check_spellings();
  for (const Kernels* kernel : available_kernels()) {
    for (const size_t dim : {1, 7, 31, 32, 33, 65, 97, 383, 384, 385, 1025, 8192}) {
      check_dot(*kernel, dim);
      for (const bool all_agree : {false, false, true}) check_scan(*kernel, dim, all_agree);
    }
    for (const size_t blocks : {1, 2, 5}) {
      for (const int hidden : {0, 30, 99, 100})
        check_selection(*kernel, blocks * kBlockRows, hidden);
    }
    for (const size_t count : {0, 1, 5, 23}) check_nearest(*kernel, count);
    std::puts(kernel->name);
  }
}
