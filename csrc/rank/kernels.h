// The inner loops of a recall. Each instruction set has a table of them, and all give the same
// bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace rankledger {

// Vector codes are bit-sliced. A block has one plane for each dimension, with a bit for each row:
// row r is bit r / 128 of byte r % 128. A scan reads only the planes where the query is large.
inline constexpr size_t kBlockRows = 1024;
inline constexpr size_t kPlaneBytes = kBlockRows / 8;
inline constexpr size_t kPlaneGroup = 16;  // planes are summed this many at a time
inline constexpr size_t kDimGroup = 32;    // int8 vectors are padded to a multiple of this
inline constexpr size_t kDotGroup = 4;     // rows are multiplied this many at a time

// A block's rows that are equal modulo this make a group of eight. A kernel that writes a value for
// each row also writes each group's peak, so that the best rows are found without reading them all.
inline constexpr size_t kBlockGroups = kPlaneBytes;
inline constexpr size_t kGroupRows = kBlockRows / kBlockGroups;

// The prior and the score of a row that may not be returned.
inline constexpr int16_t kHidden = INT16_MIN;

// A prior is a score shifted up by this many bits. The bits below are tags, for `Blend::tags`.
inline constexpr int kPriorShift = 3;
inline constexpr int kPriorTags = (1 << kPriorShift) - 1;

struct Plane {
  uint32_t offset;  // in the block, in bytes
  uint32_t flip;    // all ones where the query is negative
};

struct ScanPlan {
  const Plane* planes;  // the heavy ones, which count twice, then the light ones
  size_t heavy, light;  // multiples of kPlaneGroup
  int16_t total;        // the count of a row that agrees everywhere, at most 255
};

// Fixed-point factors, where 32768 is one.
struct Blend {
  int16_t cosine, lexical;
  int16_t neighbours;  // of the two adjacent rows' sum of those
  int16_t flag;        // added as it is where a row's tally has its flag set
  struct {
    int16_t any, gain;  // added as it is where a row's prior has any of these tags
  } tags[2];
};

// A tally holds a row's BM25 in bits 0 to 14, a flag in bit 15, and a bit for each term above.
inline constexpr uint32_t kTallyScore = 0x7fff;
inline constexpr uint32_t kTallyFlag = 0x8000;
inline constexpr int kTallyTermShift = 16;

// A block as the scan reads it.
struct Codes {
  const uint8_t* planes;
  const uint8_t* next;  // the planes to prefetch
  const int16_t* spreads;
  const int16_t* priors;
};

// A word's code has this many parts of 64 bits, and is compared with this many at once.
inline constexpr size_t kCodeParts = 2;
inline constexpr size_t kAskedWords = 8;
using AskedCodes = uint64_t[kCodeParts][kAskedWords];

// Row counts are multiples of kBlockRows.
struct Kernels {
  const char* name;

  // Writes base + (2 * agreements - total) * 64 * spread * gain for each row of a block.
  // Hidden rows make no peaks.
  void (*scan)(const ScanPlan& plan, const Codes& codes, int16_t gain, int16_t base,
               int16_t* cosines, int16_t* peaks);

  int32_t (*dot)(const int16_t* query, const int8_t* row, size_t dim);
  // The same for many rows, which it prefetches. `count` is a multiple of kDotGroup.
  void (*dots)(const int16_t* query, const int8_t* const* rows, size_t count, size_t dim,
               int32_t* products);

  // The highest BM25 among the rows that are not hidden.
  int16_t (*best_tally)(const uint32_t* tallies, const int16_t* priors, size_t rows);

  // Writes each row's prior plus the blend of its cosine and tally and those of the rows around
  // it, or kHidden.
  void (*blend)(const Blend& blend, const int16_t* cosines, const uint32_t* tallies,
                const int16_t* priors, size_t rows, int16_t* scores, int16_t* peaks);

  // highest[i] is the highest of the values i, i + lanes, i + 2 * lanes ... Both sizes are
  // multiples of 32.
  void (*fold)(const int16_t* values, size_t size, size_t lanes, int16_t* highest);

  // The highest bar that `count` values reach, or else kHidden + 1. `size` is a multiple of 32.
  int16_t (*bar)(const int16_t* values, size_t size, size_t count);

  // Lists the places where a value reaches the bar, and returns how many there are. `places` has
  // room for `size`.
  size_t (*reaching)(const int16_t* values, size_t size, int16_t bar, uint32_t* places);

  // Writes for each asked code the most bits in which it agrees with the code of one of the words,
  // of which there are up to 32. Returns a bit for each word that agrees with any in over `bar`.
  uint32_t (*nearest)(const AskedCodes& asked, const uint64_t* codes, const uint16_t* words,
                      size_t count, int16_t bar, uint8_t* most);
};

// Those that this CPU can run, fastest first. The last is the portable one.
std::span<const Kernels* const> available_kernels();
const Kernels& kernels();
// False if this CPU has no kernel of that name.
bool use_kernels(std::string_view name);

}  // namespace rankledger
