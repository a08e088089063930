#include <weft/runtime/cpu/processor.h>

// A feature's macro expands to 1 where it is defined, and stays a name where it is not.
#define WEFT_TEXT(macro) #macro
#define WEFT_BIT(bit, name, macro) | (WEFT_TEXT(macro)[0] == '1' ? 1U << (bit) : 0U)

const uint32_t weft::detail::cpu::kRequiredFeatures = 0U WEFT_X86_FEATURES(WEFT_BIT);
