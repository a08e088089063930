#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace weft::detail {

/// FNV-1a: unlike std::hash, the same on every platform.
class Fingerprint {
 public:
  Fingerprint& add(std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) value_ = (value_ ^ uint64_t(byte)) * 0x100000001b3U;
    return *this;
  }
  Fingerprint& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }
  Fingerprint& add(int64_t number) { return add(std::as_bytes(std::span(&number, 1))); }

  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0xcbf29ce484222325U;
};

}  // namespace weft::detail
