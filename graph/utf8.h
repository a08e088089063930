#pragma once

#include <optional>
#include <string_view>

namespace weft::detail {

/// A leading byte and as many following ones as it announces.
struct Utf8Sequence {
  size_t length = 0;  ///< 0 if the bytes have no such form.
  /// Empty too for a surrogate, a code beyond Unicode, or one in more bytes than it needs.
  std::optional<char32_t> character = {};
};

/// The sequence that `text`, which is not empty, starts with.
Utf8Sequence first_utf8_sequence(std::string_view text);

}  // namespace weft::detail
