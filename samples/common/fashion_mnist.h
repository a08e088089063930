#pragma once

#include <weft/weft.h>

#include <string>

namespace samples {

/// Each split is its images, u8 of shape (n, 28, 28), and its labels, u8 of shape (n).
struct FashionMnist {
  std::vector<weft::Tensor> train;
  std::vector<weft::Tensor> test;
};

/// From `folder`, or if that is empty, from Debian's package or the download of `./dev train`.
FashionMnist load_fashion_mnist(const std::string& folder);

/// The files that it may read.
std::vector<std::filesystem::path> fashion_mnist_files(const std::string& folder);

/// The share of `split` that a model gets right. `count_correct` counts it for one batch.
double accuracy(const weft::Function& count_correct, const std::vector<weft::Tensor>& split,
                int64_t batch_size = 250);

}  // namespace samples
