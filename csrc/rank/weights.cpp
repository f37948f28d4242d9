#include "rank/weights.h"

namespace rankledger {

// From bench/fit.py, rounded. Some are held further from zero than the sets ask: "identifiers",
// "answered" and "change" serve cases that the sets hardly have, and the review is fitted on top of
// "kind", "settled" and "tentative". "Near words" is held lower, and "lexical", "semantic" and
// "rare terms" take up the rest: they also know rare names.
const std::array<Feature, kFeatureCount> kFeatures = {{
    {"lexical", {0.85F, 0.85F}},     {"semantic", {1.25F, 2.3F}},
    {"closest", {1.8F, 3.5F}},       {"near words", {2.6F, 1.7F}},
    {"near phrase", {0.55F, 0.55F}}, {"rare terms", {1.4F, 2.4F}},
    {"identifiers", {1.8F, 1.8F}},   {"exact words", {8.0F, 8.0F}},
    {"buried", {7.6F, 7.8F}},        {"neighbours", {0.3F, 0.37F}},
    {"answer", {1.7F, 1.4F}},        {"answered", {-1.1F, -1.4F}},
    {"coverage", {1.35F, 1.6F}},     {"near coverage", {1.8F, 2.0F}},
    {"topic", {1.55F, 1.9F}},        {"second hop", {1.5F, 0.0F}},
    {"opening", {0.8F, 1.15F}},      {"source", {2.35F, 2.25F}},
    {"time", {1.45F, 1.7F}},         {"change", {1.4F, 1.7F}},
    {"value", {1.0F, 1.9F}},         {"asked value", {0.8F, 1.1F}},
    {"unrelated", {-1.0F, -1.0F}},   {"named step", {30.0F, 30.0F}},
    {"named time", {10.0F, 10.0F}},  {"kind", {0.8F, 0.8F}},
    {"settled", {1.8F, 1.8F}},       {"tentative", {-2.2F, -2.2F}},
    {"instruction", {2.05F, 1.95F}}, {"habit", {0.25F, 0.4F}},
    {"dated", {0.15F, 0.2F}},        {"aside", {1.2F, 1.5F}},
    {"new terms", {0.45F, 0.5F}},    {"long turn", {-0.45F, -0.45F}},
    {"short turn", {-0.1F, -0.2F}},  {"advice", {-0.4F, -0.6F}},
}};

}  // namespace rankledger
