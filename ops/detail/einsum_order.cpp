// Greedy: factors with the same labels first and outer products last. Between them comes the pair
// that shrinks the data most, or else the one with the least work. A pair's merit stays the same
// while other pairs are multiplied, so each is judged once.
#include <weft/ops/detail/einsum_order.h>

#include <queue>
#include <set>
#include <tuple>

namespace weft::detail {
namespace {

class GreedyOrder {
 public:
  GreedyOrder(std::vector<Labels> factors, const LabelLengths& lengths, const Labels& kept)
      : factors_(std::move(factors)), lengths_(lengths), kept_(kept), changed_at_(factors_.size()) {
    for (const int label : kept) ++holders_[label];
    for (const Labels& labels : factors_) {
      for (const int label : labels) ++holders_[label];
    }
  }

  std::vector<Contraction> run() && {
    for (const size_t factor : merge_alike()) {
      if (rivals_.size() == kMostRivals) multiply_best_pair();
      enter(factor);
    }
    while (rivals_.size() > 1) multiply_best_pair();
    return std::move(order_);
  }

 private:
  // Further factors wait for a place, so that the pairs to judge grow only as fast as the factors.
  static constexpr size_t kMostRivals = 256;

  struct Choice {
    bool operator>(const Choice& other) const {
      return std::tie(is_outer, growth, work, first, second) >
             std::tie(other.is_outer, other.growth, other.work, other.first, other.second);
    }

    bool is_outer;
    double growth;
    double work;
    size_t first;
    size_t second;
    size_t judged_at;
  };

  // Returns the factors that are left.
  std::vector<size_t> merge_alike() {
    std::map<std::set<int>, size_t> first_with;
    std::vector<size_t> left;
    for (size_t factor = 0; factor < factors_.size(); ++factor) {
      const std::set<int> labels(factors_[factor].begin(), factors_[factor].end());
      const auto [entry, is_new] = first_with.emplace(labels, factor);
      if (is_new) {
        left.push_back(factor);
      } else {
        multiply(entry->second, factor);
      }
    }
    return left;
  }

  void enter(size_t factor) {
    for (const size_t rival : rivals_) {
      choices_.push(judge(std::min(rival, factor), std::max(rival, factor)));
    }
    rivals_.insert(factor);
  }

  Choice judge(size_t first, size_t second) const {
    const Labels& a = factors_[first];
    const Labels& b = factors_[second];
    bool is_outer = true;
    double shared = 1;
    double summed = 1;
    for (const int label : a) {
      if (!is_among(label, b)) continue;
      is_outer = false;
      shared *= lengths_.at(label);
      if (holders_.at(label) == 2) summed *= lengths_.at(label);
    }
    const double size_a = size_of_labels(a);
    const double size_b = size_of_labels(b);
    const double work = size_a / shared * size_b;
    return {is_outer, work / summed - size_a - size_b, work, first, second, order_.size()};
  }

  double size_of_labels(const Labels& labels) const {
    double size = 1;
    for (const int label : labels) size *= lengths_.at(label);
    return size;
  }

  void multiply_best_pair() {
    const auto is_stale = [&](const Choice& choice) {
      return std::max(changed_at_[choice.first], changed_at_[choice.second]) > choice.judged_at;
    };
    while (is_stale(choices_.top())) choices_.pop();
    const Choice best = choices_.top();
    multiply(best.first, best.second);
    rivals_.erase(best.first);
    rivals_.erase(best.second);
    enter(best.first);
  }

  void multiply(size_t first, size_t second) {
    for (const size_t factor : {first, second}) {
      for (const int label : factors_[factor]) --holders_[label];
    }
    Labels all = joined(factors_[first], factors_[second]);
    std::erase_if(all, [&](int label) { return holders_[label] == 0; });
    for (const int label : all) ++holders_[label];
    factors_[first] = joined(only(kept_, all), all);
    order_.push_back({first, second, factors_[first]});
    changed_at_[first] = changed_at_[second] = order_.size();
  }

  std::vector<Labels> factors_;
  const LabelLengths& lengths_;
  const Labels& kept_;
  std::vector<size_t> changed_at_;  // For each factor, the length of the order at that time.
  std::map<int, int> holders_;      // For each label, how many factors have it, and the output.
  std::set<size_t> rivals_;
  std::priority_queue<Choice, std::vector<Choice>, std::greater<>> choices_;
  std::vector<Contraction> order_;
};

}  // namespace

std::vector<Contraction> contraction_order(std::vector<Labels> factors, const LabelLengths& lengths,
                                           const Labels& kept) {
  return GreedyOrder(std::move(factors), lengths, kept).run();
}

}  // namespace weft::detail
