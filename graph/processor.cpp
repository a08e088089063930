#include <weft/graph/format.h>
#include <weft/graph/processor.h>

#include <cstdlib>

namespace weft::detail {
namespace {

std::vector<const char*> lacking_among([[maybe_unused]] Features needs) {
  std::vector<const char*> lacking;
#if defined(__x86_64__)
  __builtin_cpu_init();
  const auto check = [&](int bit, const char* name, bool supported) {
    if ((needs >> bit & 1U) != 0 && !supported) lacking.push_back(name);
  };
#define WEFT_CHECK(bit, name, macro) check(bit, name, __builtin_cpu_supports(name));
  WEFT_X86_FEATURES(WEFT_CHECK)
#undef WEFT_CHECK
#endif
  return lacking;
}

Features allowed_features() {
  const char* const setting = std::getenv("WEFT_CPU_LEVEL");
  const std::string_view level = setting != nullptr ? setting : "";
  if (level.empty() || level == "avx512") return ~Features{0};
  if (level == "avx2") return kAvx2Features;
  if (level == "baseline") return 0;
  fail("WEFT_CPU_LEVEL must be baseline, avx2 or avx512, not '{}'", level);
}

}  // namespace

std::optional<bool> switch_in_environment(const char* name) {
  const char* const setting = std::getenv(name);
  const std::string_view wish = setting != nullptr ? setting : "";
  if (wish.empty()) return std::nullopt;
  if (wish != "0" && wish != "1") fail("{} must be 0 or 1, not '{}'", name, wish);
  return wish == "1";
}

size_t best_level(std::span<const Features> needs) {
  if (const std::vector<const char*> lacking = lacking_among(needs[0]); !lacking.empty()) {
    fail(
        "this processor lacks {}, which this build of Weft uses; rebuild it with "
        "-DWEFT_CPU_ARCH=any",
        fmt::join(lacking, ", "));
  }
  const Features allowed = allowed_features();
  size_t level = needs.size() - 1;
  while (level > 0 && ((needs[level] & ~allowed) != 0 || !lacking_among(needs[level]).empty()))
    --level;
  return level;
}

}  // namespace weft::detail
