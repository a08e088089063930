// Keeps ranks in step. They meet before and after the part of a step that can fail, so that either
// all of them change their variables or all of them throw.
#pragma once

#include <weft/graph/access.h>
#include <weft/runtime/ranks/channel.h>

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace weft::detail {

/// What a rank is about to do. Ranks that disagree on either fingerprint get an error.
struct Intent {
  uint64_t graph = 0;
  uint64_t exchanges = 0;
  bool has_news = false;
};

class Team {
 public:
  explicit Team(std::unique_ptr<Channel> channel)
      : channel_(std::move(channel)), reports_(channel_->place().ranks) {}

  Channel& channel() const { return *channel_; }
  const Place& place() const { return channel_->place(); }

  /// Runs `work`, which gives an Intent, and waits for the other ranks. If it threw on any, all
  /// throw the same Error. Returns whether any has news.
  template <class Work>
  bool agree(const Work& work) {
    Intent intent;
    try {
      intent = work();
    } catch (...) {
      share_failure();
    }
    return meet(
        {.graph = intent.graph, .exchanges = intent.exchanges, .has_news = intent.has_news});
  }

  /// The same for work that gives nothing.
  template <class Work>
  void together(const Work& work) {
    agree([&] {
      work();
      return Intent{};
    });
  }

  /// Calls `run` with each index below `count`, together. After a failure it goes on with those
  /// that the other ranks wait for.
  template <class Run>
  void run_steps(size_t count, const Run& run, const std::vector<bool>& is_awaited) {
    together([&] {
      size_t next = 0;
      try {
        for (; next < count; ++next) run(next);
      } catch (...) {
        while (++next < count) {
          if (is_awaited[next]) run(next);
        }
        throw;
      }
    });
  }

  /// A device library's own way between the ranks, which only all of them together can close.
  struct Connection {
    void* handle;
    std::function<void()> close;
  };

  /// It is closed if all ranks leave in the same meeting, and otherwise ends with the process.
  void keep(int device, Connection connection) {
    connections_.emplace_back(device, std::move(connection));
  }
  /// The latest for that device, or null.
  const Connection* connection_of(int device) const;

  /// This rank's last meeting. The others get an error from it, instead of waiting for ever.
  void leave();

  Access::State users = 0;  ///< A step holds it.

 private:
  struct Report {
    uint64_t graph = 0;
    uint64_t exchanges = 0;
    uint32_t failure_bytes = 0;  ///< The length of its message, or 0.
    uint16_t has_news = 0;
    uint8_t leaves = 0;
    uint8_t is_non_finite = 0;  ///< Whether its failure is a NonFiniteResult.
  };

  /// Within a `catch`.
  [[noreturn]] void share_failure();
  bool meet(const Report& mine, const std::string& failure = {});
  void gather(const Report& mine);
  [[noreturn]] void throw_failures(const std::string& own);

  const std::unique_ptr<Channel> channel_;
  std::vector<Report> reports_;
  std::optional<int> departed_;
  std::vector<std::pair<int, Connection>> connections_;
};

}  // namespace weft::detail
