#include "rank/weights.h"

namespace rankledger {

// From bench/fit.py, rounded. Some are held further from zero than the sets ask: "identifiers",
// "answered" and "change" serve cases that the sets hardly have, and the review is fitted on top of
// "kind", "settled" and "tentative".
const std::array<Feature, kFeatureCount> kFeatures = {{
    {"lexical", {1.65F, 1.55F}},      {"semantic", {2.3F, 2.65F}},    {"closest", {2.1F, 3.15F}},
    {"rare terms", {2.75F, 2.85F}},   {"identifiers", {0.9F, 0.9F}},  {"exact words", {8.0F, 8.0F}},
    {"buried", {10.2F, 8.1F}},        {"neighbours", {0.38F, 0.37F}}, {"answer", {1.75F, 1.7F}},
    {"answered", {-1.1F, -1.1F}},     {"coverage", {2.2F, 2.0F}},     {"topic", {1.75F, 2.45F}},
    {"opening", {1.4F, 1.2F}},        {"source", {2.3F, 2.1F}},       {"time", {1.55F, 1.75F}},
    {"change", {1.4F, 1.7F}},         {"value", {1.6F, 2.0F}},        {"unrelated", {-1.0F, -1.0F}},
    {"named step", {30.0F, 30.0F}},   {"named time", {10.0F, 10.0F}}, {"kind", {0.8F, 0.8F}},
    {"settled", {1.8F, 1.8F}},        {"tentative", {-2.2F, -2.2F}},  {"instruction", {1.8F, 1.6F}},
    {"habit", {0.4F, 0.4F}},          {"dated", {0.3F, 0.25F}},       {"long turn", {-0.4F, -0.5F}},
    {"short turn", {-0.65F, -0.75F}}, {"advice", {-0.5F, -0.6F}},
}};

}  // namespace rankledger
