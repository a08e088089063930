#include <weft/io/checkpoint.h>
#include <weft/io/npy.h>

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "support/helpers.h"

namespace {
bool sync_finds_no_space = false;
// Runs once, when a save has written its temporary file.
std::function<void()> before_next_sync;
}  // namespace

// A file system that allocates blocks late reports a full disk only here.
extern "C" int fsync(int file) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  if (before_next_sync) std::exchange(before_next_sync, {})();
  if (!sync_finds_no_space) return static_cast<int>(syscall(SYS_fsync, file));
  errno = ENOSPC;
  return -1;
}

namespace weft {
namespace {

namespace fs = std::filesystem;

// Makes writes fail part of the way, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_limit_);
    const rlimit limit{bytes, old_limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_limit_);
    std::signal(SIGXFSZ, old_handler_);
  }

 private:
  rlimit old_limit_{};
  void (*old_handler_)(int);
};

class Saving : public testing::Test {
 protected:
  int64_t count_files() const {
    return std::distance(fs::directory_iterator(folder_ / ""), fs::directory_iterator());
  }

  TemporaryFolder folder_;
  const fs::path path_ = folder_.write("file", "old");
  const State state_{{"w", counting({1000})}};
};

TEST_F(Saving, AFailedWriteLeavesTheOldFileAndNoOther) {
  const std::vector<std::function<void()>> writers{
      [&] { save_safetensors(path_, state_); },
      [&] { save_checkpoint(path_, state_); },
      [&] { save_npy(path_, state_.at("w")); },
  };
  for (const std::function<void()>& write : writers) {
    const std::string error = [&] {
      const FileSizeLimit limit(1000);
      return error_of(write);
    }();
    EXPECT_THAT(error, testing::HasSubstr("file': cannot write it: File too large"));
    EXPECT_EQ(read_file(path_), "old");
    EXPECT_EQ(count_files(), 1);
  }
}

TEST_F(Saving, WhereverTheDiskFillsUpThePreviousCheckpointOpensWhole) {
  const State previous{{"w", counting({9})}};
  const auto save_next = [&] { save_checkpoint(path_, {{"w", Tensor::full({9}, 1)}}); };
  const auto expect_previous = [&] {
    EXPECT_TRUE(has_same_bits(load_checkpoint(path_).state.at("w"), previous.at("w")));
    EXPECT_EQ(count_files(), 1);
  };
  save_checkpoint(path_, previous);
  for (rlim_t room = 0; room < fs::file_size(path_); ++room) {
    const std::string error = (FileSizeLimit(room), error_of(save_next));
    EXPECT_THAT(error, testing::HasSubstr("cannot write it")) << room;
    expect_previous();
  }
  sync_finds_no_space = true;
  EXPECT_ERROR(save_next(), "cannot write it: No space left on device");
  sync_finds_no_space = false;
  expect_previous();
  save_next();
  EXPECT_TRUE(has_same_bits(load_checkpoint(path_).state.at("w"), Tensor::full({9}, 1)));
}

TEST_F(Saving, AKillAtAnyMomentLeavesAWholeCheckpoint) {
  const auto save = [&](int number) {
    const Tensor value = Tensor::full({1 << 14}, number, DType::i32);
    save_checkpoint(path_, {{"a", value}, {"b", value}}, {{"number", std::to_string(number)}});
  };
  save(0);
  std::mt19937 random(1);
  // A kill between two saves shows nothing. One within a save leaves its temporary file.
  for (int round = 0, kills_within = 0; kills_within < 200; ++round) {
    ASSERT_LT(round, 10'000) << "too few kills came during a save";
    std::array<int, 2> started{};
    ASSERT_EQ(pipe(started.data()), 0);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      error_of([&] {
        save(1);
        close(started[1]);
        for (int number = 2; number < 100'000; ++number) save(number);
      });
      std::_Exit(1);
    }
    close(started[1]);
    char nothing = 0;
    EXPECT_EQ(read(started[0], &nothing, 1), 0);  // Returns once the child is under way.
    close(started[0]);
    usleep(random() % 5000);
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status));
    ASSERT_LE(count_files(), 2);
    if (count_files() == 2) ++kills_within;
    const auto [state, metadata] = load_checkpoint(path_);
    const Tensor expected = Tensor::full({1 << 14}, std::stoi(metadata.at("number")), DType::i32);
    ASSERT_TRUE(has_same_bits(state.at("a"), expected));
    ASSERT_TRUE(has_same_bits(state.at("b"), expected));
  }
}

TEST_F(Saving, TheNextSaveClearsWhatAKilledOneLeftButNotALiveOnesFile) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    before_next_sync = [] { raise(SIGSTOP); };
    error_of([&] { save_safetensors(path_, state_); });
    std::_Exit(1);
  }
  int status = 0;
  waitpid(child, &status, WUNTRACED);
  ASSERT_TRUE(WIFSTOPPED(status));
  folder_.write("weft-save-of-mine.tmp", "");
  save_npy(folder_ / "other", counting({2}));
  EXPECT_EQ(count_files(), 4);
  kill(child, SIGKILL);
  waitpid(child, &status, 0);
  save_npy(folder_ / "other", counting({2}));
  EXPECT_EQ(count_files(), 3);
  EXPECT_EQ(read_file(path_), "old");
}

TEST_F(Saving, ASaveDoesNotHarmAnotherOfTheSameProcess) {
  before_next_sync = [&] { save_npy(folder_ / "other", counting({2})); };
  save_safetensors(path_, state_);
  EXPECT_TRUE(has_same_bits(load_safetensors(path_).at("w"), state_.at("w")));
  EXPECT_EQ(count_files(), 2);
}

TEST_F(Saving, KeepsLinksAndPermissions) {
  const fs::perms only_owner = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path_, only_owner);
  fs::create_symlink("file", folder_ / "link");
  save_safetensors(folder_ / "link", state_);
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_TRUE(has_same_bits(load_safetensors(path_).at("w"), state_.at("w")));
  EXPECT_EQ(fs::status(path_).permissions(), only_owner);
  EXPECT_EQ(count_files(), 2);
}

TEST_F(Saving, OnlyRegularFilesAreReplacedOrRead) {
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  fs::create_symlink("loop", folder_ / "loop");
  EXPECT_ERROR(save_safetensors(folder_ / "pipe", state_), "not a regular file");
  EXPECT_ERROR(load_safetensors(folder_ / "pipe"), "not a regular file");
  EXPECT_ERROR(save_safetensors(folder_ / "", state_), "it is a folder");
  EXPECT_ERROR(save_safetensors(folder_ / "loop", state_), "form a loop");
  EXPECT_ERROR(save_safetensors(folder_ / "absent/a", state_), "open its folder: No such file");
  EXPECT_ERROR(save_safetensors("", state_), "the path is empty");
  EXPECT_EQ(count_files(), 3);
}

}  // namespace
}  // namespace weft
