#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace samples {

struct TokenizerOptions {
  /// Texts that are one token wherever they stand.
  std::vector<std::string> special_tokens = {"<|endoftext|>"};
  bool splits_digits = false;  ///< Whether each digit is a word of its own.
};

/// GPT-2's byte-pair encoding, which later models use too, from a folder's vocab.json and
/// merges.txt.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& folder, TokenizerOptions options = {});

  /// Any bytes that the vocabulary has will do.
  std::vector<int64_t> encode(std::string_view text) const;
  /// The bytes of one token, which may be part of a character.
  const std::string& decode(int64_t token) const;
  bool is_special(int64_t token) const;

 private:
  struct Merge {
    int64_t rank;
    int64_t token;
  };

  int64_t token_of(const std::string& bytes) const;
  void encode_plain(std::string_view text, std::vector<int64_t>& tokens) const;
  void encode_word(std::string_view word, std::vector<int64_t>& tokens) const;

  TokenizerOptions options_;
  std::unordered_map<std::string, int64_t> tokens_;
  std::unordered_map<int64_t, std::string> bytes_;
  std::map<std::pair<int64_t, int64_t>, Merge> merges_;
};

}  // namespace samples
