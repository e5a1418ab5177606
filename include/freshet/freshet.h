#pragma once

// Freshet as a library, for C++17 and later. Each function runs what the command of its name runs, and any threads may
// call at once.

#include <atomic>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "freshet/arrow_abi.h"

#pragma GCC visibility push(default)

namespace freshet {
inline namespace v1 {

/// The command's exit status for a failure.
enum class FailureKind { failed = 1, usage = 2, schema_changed = 3, files_held = 4, limit_passed = 5 };

/// What every function here throws. Its text names the cause and what to do next. Earlier batches stay.
class Failure : public std::runtime_error {
 public:
  Failure(FailureKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  FailureKind kind() const { return kind_; }

 private:
  FailureKind kind_;
};

/// Names and values. A name is a flag without its dashes, or any that `-o` takes; a switch takes "true" or "false".
using Options = std::vector<std::pair<std::string, std::string>>;

struct Control {
  /// Takes each message, on the calling thread. If it throws, the call stops and throws the same.
  std::function<void(std::string_view)> on_message = nullptr;
  /// Once it is set, the batch in hand is finished or dropped. Then `watch` returns, and the others throw.
  const std::atomic<bool>* stop = nullptr;
};

/// What a run or one of its batches did.
struct Summary {
  std::uint64_t files_loaded = 0;
  /// Files that could not be loaded. The run went on without them, and the next one tries them again.
  std::uint64_t files_held = 0;
  std::uint64_t rows_written = 0;
  std::uint64_t rows_rescued = 0;
  std::uint64_t bad_records = 0;
  std::uint64_t bytes_read = 0;
  /// -1 while there is no table.
  std::int64_t table_version = -1;
  double seconds = 0;
  /// These and all other figures, as `--json` prints them.
  std::string json;
};

/// Such as "0.2.0".
std::string_view version();

/// Loads the files that are new.
Summary load(const std::string& source, const std::string& table, const Options& options = {},
             const Control& control = {});

/// Keeps loading until `control.stop`, and calls `on_batch` on the calling thread after each commit.
void watch(const std::string& source, const std::string& table, const Options& options, const Control& control,
           const std::function<void(const Summary&)>& on_batch = nullptr);

/// Runs statements, and returns a JSON object for each summary and each selected row.
std::vector<std::string> run_sql(const std::string& statements, const Options& options = {},
                                 const Control& control = {});

/// Runs another command, such as "sync" or "status", and returns the lines that it prints with `--json`.
std::vector<std::string> command(const std::string& name, const std::vector<std::string>& arguments,
                                 const Options& options = {}, const Control& control = {});

/// Parses a source's files into record batches, in order. The caller releases the stream. `control` is copied: its
/// `stop` must outlive the stream, and its `on_message` is also called by `get_next`, where it must not throw.
ArrowArrayStream read(const std::string& source, const Options& options = {}, const Control& control = {});

}  // namespace v1
}  // namespace freshet

#pragma GCC visibility pop
