#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace gpt2 {

/// GPT-2's byte-pair encoding, from a folder's vocab.json and merges.txt.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& folder);

  /// Any bytes will do; `<|endoftext|>` is a token of its own.
  std::vector<int64_t> encode(std::string_view text) const;
  /// The bytes of one token, which may be part of a character.
  const std::string& decode(int64_t token) const;
  bool ends_text(int64_t token) const;

 private:
  struct Merge {
    int64_t rank;
    int64_t token;
  };

  int64_t token_of(const std::string& bytes) const;
  void encode_word(std::string_view word, std::vector<int64_t>& tokens) const;

  std::unordered_map<std::string, int64_t> tokens_;
  std::unordered_map<int64_t, std::string> bytes_;
  std::map<std::pair<int64_t, int64_t>, Merge> merges_;
};

}  // namespace gpt2
