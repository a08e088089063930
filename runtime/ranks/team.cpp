#include <weft/graph/format.h>
#include <weft/runtime/ir/failure.h>
#include <weft/runtime/ranks/team.h>

#include <algorithm>
#include <map>
#include <utility>

namespace weft::detail {
namespace {

constexpr size_t kMaxMessageBytes = 1 << 16;
constexpr size_t kMaxCausesShown = 4;

std::string current_message() {
  try {
    throw;
  } catch (const std::exception& error) {
    if (*error.what() != 0) return std::string(error.what()).substr(0, kMaxMessageBytes);
  } catch (...) {  // NOLINT(bugprone-empty-catch): it has no message either.
  }
  return "an exception without a message was thrown";
}

bool current_is_non_finite() {
  try {
    throw;
  } catch (const NonFiniteResult&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

const Team::Connection* Team::connection_of(int device) const {
  const auto found = std::ranges::find(connections_.rbegin(), connections_.rend(), device,
                                       &std::pair<int, Connection>::first);
  return found == connections_.rend() ? nullptr : &found->second;
}

void Team::leave() {
  // The others may have much work of their own left.
  channel_->set_wait_limit(std::numeric_limits<double>::infinity());
  gather({.leaves = 1});
  departed_ = place().rank;
  if (!std::ranges::all_of(reports_, &Report::leaves)) return;
  for (const auto& [device, connection] : std::exchange(connections_, {})) connection.close();
}

void Team::share_failure() {
  const std::string message = current_message();
  meet({.failure_bytes = static_cast<uint32_t>(message.size()),
        .is_non_finite = current_is_non_finite()},
       message);
  throw Error(message);
}

bool Team::meet(const Report& mine, const std::string& failure) {
  gather(mine);
  if (departed_) {
    if (!failure.empty()) throw Error(failure);
    fail("rank {} has ended, but this step needs all ranks", *departed_);
  }
  if (std::ranges::any_of(reports_, &Report::failure_bytes)) throw_failures(failure);
  for (size_t rank = 1; rank < reports_.size(); ++rank) {
    if (reports_[rank].graph != reports_[0].graph) {
      fail("ranks 0 and {} run different graphs, or on different kinds of device", rank);
    }
    if (reports_[rank].exchanges != reports_[0].exchanges) {
      fail("ranks 0 and {} give different shapes or roots to all_reduce or broadcast", rank);
    }
  }
  return std::ranges::any_of(reports_, &Report::has_news);
}

void Team::gather(const Report& mine) {
  if (departed_) return;
  channel_->all_gather(std::as_bytes(std::span(&mine, 1)),
                       std::as_writable_bytes(std::span(reports_)));
  const auto leaver = std::ranges::find_if(reports_, &Report::leaves);
  if (leaver != reports_.end()) departed_ = static_cast<int>(leaver - reports_.begin());
}

// A rank that has failed sends meaningless data, which may fail others. So all causes are listed,
// the rarest first.
void Team::throw_failures(const std::string& own) {
  std::map<std::string, std::vector<int>> ranks_by_cause;
  for (int rank = 0; rank < std::ssize(reports_); ++rank) {
    if (reports_[rank].failure_bytes == 0) continue;
    std::string message = own;
    message.resize(reports_[rank].failure_bytes);
    channel_->broadcast(std::as_writable_bytes(std::span(message)), rank);
    ranks_by_cause[message].push_back(rank);
  }
  std::vector<std::pair<std::string, std::vector<int>>> causes(ranks_by_cause.begin(),
                                                               ranks_by_cause.end());
  std::ranges::sort(causes, {}, [](auto& c) { return std::pair(c.second.size(), c.second[0]); });
  std::vector<std::string> lines;
  for (const auto& [cause, ranks] : causes) {
    if (lines.size() == kMaxCausesShown) break;
    lines.push_back(fmt::format("on rank{} {}: {}", ranks.size() > 1 ? "s" : "",
                                fmt::join(ranks, ", "), cause));
  }
  if (causes.size() > lines.size()) lines.emplace_back("and more");
  const std::string message = fmt::to_string(fmt::join(lines, "\n"));
  // All ranks must join the search for the op at fault.
  if (std::ranges::any_of(reports_, &Report::is_non_finite)) throw NonFiniteResult(Error(message));
  throw Error(message);
}

}  // namespace weft::detail
