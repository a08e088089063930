// A model in several safetensors files, and the JSON index that says which holds each tensor.
#pragma once

#include <weft/io/input_file.h>
#include <weft/io/safetensors.h>

#include <set>

namespace weft::detail {

/// By its contents, since a hub's cache keeps files under names that say nothing.
bool is_shard_index(const InputFile& file);

/// Its errors name the shard, but not the index.
class SafetensorsShards {
 public:
  /// Checks that each shard holds just the tensors that the index gives it.
  SafetensorsShards(InputFile& index, std::filesystem::path folder);

  std::map<std::string, Tensor> read_tensors() const;
  Metadata read_metadata() const;

 private:
  template <class Visit>
  void for_shards(const Visit& visit) const;

  std::filesystem::path folder_;
  std::map<std::string, std::set<std::string>> tensors_of_shard_;
};

}  // namespace weft::detail
