#include "rank/weights.h"

namespace rankledger {

// From bench/fit.py, rounded. Some are held further from zero than the sets ask: "identifiers",
// "answered" and "change" serve cases that the sets hardly have, and the review is fitted on top of
// "kind", "settled" and "tentative". With the table, "near words" is held at three quarters, and
// "lexical", "semantic" and "rare terms" take up the rest: they also know rare names.
const std::array<Feature, kFeatureCount> kFeatures = {{
    {"lexical", {1.0F, 1.55F}},      {"semantic", {1.4F, 2.65F}},    {"closest", {1.8F, 3.15F}},
    {"near words", {3.3F, 0.0F}},    {"rare terms", {1.5F, 2.85F}},  {"identifiers", {0.9F, 0.9F}},
    {"exact words", {8.0F, 8.0F}},   {"buried", {7.1F, 8.3F}},       {"neighbours", {0.35F, 0.37F}},
    {"answer", {1.8F, 1.4F}},        {"answered", {-1.1F, -1.4F}},   {"coverage", {2.2F, 2.35F}},
    {"topic", {1.75F, 2.2F}},        {"second hop", {1.45F, 0.0F}},  {"opening", {0.8F, 1.5F}},
    {"source", {2.35F, 2.15F}},      {"time", {1.45F, 1.85F}},       {"change", {1.4F, 1.7F}},
    {"value", {1.0F, 2.0F}},         {"unrelated", {-1.0F, -1.0F}},  {"named step", {30.0F, 30.0F}},
    {"named time", {10.0F, 10.0F}},  {"kind", {0.8F, 0.8F}},         {"settled", {1.8F, 1.8F}},
    {"tentative", {-2.2F, -2.2F}},   {"instruction", {2.05F, 1.8F}}, {"habit", {0.25F, 0.4F}},
    {"dated", {0.15F, 0.3F}},        {"aside", {1.2F, 1.3F}},        {"new terms", {0.45F, 0.45F}},
    {"long turn", {-0.45F, -0.35F}}, {"short turn", {-0.2F, -0.3F}}, {"advice", {-0.4F, -0.75F}},
}};

}  // namespace rankledger
