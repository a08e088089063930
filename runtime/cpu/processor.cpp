#include <weft/graph/format.h>
#include <weft/runtime/cpu/processor.h>

namespace weft::detail::cpu {

void require_capable_processor() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  std::vector<const char*> missing;
  const auto check = [&](int bit, const char* name, bool supported) {
    if ((kRequiredFeatures >> bit & 1U) != 0 && !supported) missing.push_back(name);
  };
#define WEFT_CHECK(bit, name, macro) check(bit, name, __builtin_cpu_supports(name));
  WEFT_X86_FEATURES(WEFT_CHECK)
#undef WEFT_CHECK
  if (!missing.empty()) {
    fail(
        "this processor lacks {}, which this build of Weft uses; rebuild it here, or with "
        "-DWEFT_CPU_ARCH=x86-64",
        fmt::join(missing, ", "));
  }
#endif
}

}  // namespace weft::detail::cpu
