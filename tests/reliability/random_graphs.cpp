// Checks the random graphs of a range of seeds: weft_random_graphs FIRST COUNT [WITH_TRANSFORMS]
#include <weft/runtime/cpu/arena_poison.h>

#include <fmt/format.h>

#include <charconv>
#include <cstring>

#include "support/random_graph_check.h"

#ifdef WEFT_POISONS_ARENAS
#include <sanitizer/common_interface_defs.h>
#endif

namespace {

uint64_t current_seed = 0;

bool parse(const char* text, uint64_t& number) {
  const char* end = text + std::strlen(text);
  const auto [stop, error] = std::from_chars(text, end, number);
  return error == std::errc{} && stop == end;
}

bool all_pass(uint64_t first, uint64_t count, const weft::RandomGraphOptions& kind) {
  weft::RandomGraphTally tally;
  int64_t faults = 0;
  for (uint64_t done = 0; done < count; ++done) {
    if (done > 0 && done % 5000 == 0) fmt::print(stderr, "{} of {}\n", done, count);
    current_seed = first + done;
    const std::string fault = weft::check_random_graph(current_seed, tally, kind);
    if (fault.empty()) continue;
    fmt::print(stderr, "{}\n", fault);
    ++faults;
  }
  fmt::print(
      "{} faults in {} graphs {} transforms, of {} rules. Ill-conditioned: {}. Finite differences: "
      "{} agreed, {} unsteady. Steps failed on purpose: {}.\n",
      faults, count, kind.transforms ? "with" : "without", tally.uses_of_rules.size(),
      tally.ill_conditioned + tally.rounded_elsewhere, tally.differences_agreed,
      tally.differences_unsteady, tally.failed_steps);
  return faults == 0;
}

}  // namespace

int main(int count_of_words, char** words) {
  uint64_t first = 0;
  uint64_t count = 0;
  uint64_t with_transforms = 0;
  if (count_of_words < 3 || count_of_words > 4 || !parse(words[1], first) ||
      !parse(words[2], count) || !parse(words[count_of_words - 1], with_transforms)) {
    fmt::print(stderr, "usage: ./dev random-graphs FIRST_SEED COUNT [COUNT_WITH_TRANSFORMS]\n");
    return 2;
  }
#ifdef WEFT_POISONS_ARENAS
  __sanitizer_set_death_callback([] { fmt::print(stderr, "at seed {}\n", current_seed); });
#endif
  const bool flat_pass = all_pass(first, count, {});
  return all_pass(first, with_transforms, {.transforms = true}) && flat_pass ? 0 : 1;
}
