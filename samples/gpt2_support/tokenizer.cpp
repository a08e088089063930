#include "gpt2_support/tokenizer.h"

#include <weft/graph/error.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pcre2.h>

#include <memory>
#include <sstream>

#include "common/text.h"

namespace gpt2 {
namespace {

constexpr std::string_view kEndOfText = "<|endoftext|>";

// How GPT-2 cuts text into words, within which alone pairs merge.
constexpr const char* kWord =
    R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)";

// The files write each byte as a visible character: itself if it is one in Latin-1, else the next
// free one from U+0100 on.
std::string bytes_of(std::string_view visible) {
  static const std::map<int, char> kByteOf = [] {
    std::map<int, char> table;
    for (int byte = 0, next = 0x100; byte < 0x100; ++byte) {
      const bool is_visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      table[is_visible ? byte : next++] = static_cast<char>(byte);
    }
    return table;
  }();
  std::string bytes;
  for (size_t at = 0; at < visible.size(); ++at) {
    int code = static_cast<unsigned char>(visible[at]);
    if (code >= 0x80) code = (code & 0x3f) << 6 | (visible.at(++at) & 0x3f);
    if (!kByteOf.contains(code)) throw weft::Error(fmt::format("'{}' is no token", visible));
    bytes += kByteOf.at(code);
  }
  return bytes;
}

// Bytes that are not UTF-8 match nothing, and become words as they are.
std::vector<std::string_view> words_of(std::string_view text) {
  int status = 0;
  PCRE2_SIZE position = 0;
  static const std::shared_ptr<pcre2_code> kPattern(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(kWord), PCRE2_ZERO_TERMINATED,
                    PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF, &status, &position, nullptr),
      pcre2_code_free);
  if (!kPattern) throw weft::Error("PCRE2 was built without Unicode");
  // Without the JIT, each match would check the rest of the text for UTF-8 again.
  static const bool kIsCompiled = pcre2_jit_compile(kPattern.get(), PCRE2_JIT_COMPLETE) == 0;
  const auto find = kIsCompiled ? pcre2_jit_match : pcre2_match;
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                                pcre2_match_data_free);
  const PCRE2_SIZE* const ends = pcre2_get_ovector_pointer(match.get());
  std::vector<std::string_view> words;
  for (size_t done = 0; done < text.size(); done += words.back().size()) {
    const bool found = find(kPattern.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                            done, 0, match.get(), nullptr) >= 0;
    const size_t end = !found ? text.size() : ends[0] > done ? ends[0] : ends[1];
    words.push_back(text.substr(done, end - done));
  }
  return words;
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder) {
  try {
    const auto vocabulary = nlohmann::json::parse(samples::read_text(folder / "vocab.json"));
    for (const auto& [visible, token] : vocabulary.items()) {
      tokens_[bytes_[token.get<int64_t>()] = bytes_of(visible)] = token;
    }
    std::istringstream lines(samples::read_text(folder / "merges.txt"));
    for (std::string line; std::getline(lines, line);) {
      std::string left;
      std::string right;
      if (line.starts_with("#version") || !(std::istringstream(line) >> left >> right)) continue;
      merges_.insert({{token_of(bytes_of(left)), token_of(bytes_of(right))},
                      {std::ssize(merges_), token_of(bytes_of(left + right))}});
    }
  } catch (const std::exception& error) {
    throw weft::Error(fmt::format("no GPT-2 tokenizer in '{}': {}", folder.string(), error.what()));
  }
}

std::vector<int64_t> Tokenizer::encode(std::string_view text) const {
  std::vector<int64_t> tokens;
  while (true) {
    const size_t end = text.find(kEndOfText);
    for (const std::string_view word : words_of(text.substr(0, end))) encode_word(word, tokens);
    if (end == std::string_view::npos) return tokens;
    tokens.push_back(token_of(std::string(kEndOfText)));
    text.remove_prefix(end + kEndOfText.size());
  }
}

const std::string& Tokenizer::decode(int64_t token) const {
  if (!bytes_.contains(token))
    throw weft::Error(fmt::format("the vocabulary has no token {}", token));
  return bytes_.at(token);
}

bool Tokenizer::ends_text(int64_t token) const { return decode(token) == kEndOfText; }

int64_t Tokenizer::token_of(const std::string& bytes) const {
  if (!tokens_.contains(bytes)) throw weft::Error(fmt::format("the vocabulary lacks '{}'", bytes));
  return tokens_.at(bytes);
}

// From single bytes on, the pair with the lowest rank merges wherever it stands, until none can.
void Tokenizer::encode_word(std::string_view word, std::vector<int64_t>& tokens) const {
  std::vector<int64_t> parts;
  for (const char byte : word) parts.push_back(token_of({byte}));
  while (true) {
    auto best = merges_.end();
    for (size_t at = 1; at < parts.size(); ++at) {
      const auto merge = merges_.find({parts[at - 1], parts[at]});
      if (merge == merges_.end()) continue;
      if (best == merges_.end() || merge->second.rank < best->second.rank) best = merge;
    }
    if (best == merges_.end()) break;
    size_t kept = 0;
    for (size_t at = 0; at < parts.size(); ++at) {
      const bool merges =
          at + 1 < parts.size() && std::pair(parts[at], parts[at + 1]) == best->first;
      parts[kept++] = merges ? best->second.token : parts[at];
      if (merges) ++at;
    }
    parts.resize(kept);
  }
  tokens.insert(tokens.end(), parts.begin(), parts.end());
}

}  // namespace gpt2
