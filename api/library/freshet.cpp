#include "freshet/freshet.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "api/arrow_stream.h"
#include "api/call.h"
#include "api/task.h"

namespace freshet {
namespace {

constexpr auto kControlCheck = std::chrono::milliseconds(20);

using TakeLine = std::function<void(std::string_view)>;

/// The values of a repeated name go together.
std::vector<Keyword> keywords_from(const Options& options) {
  std::vector<Keyword> keywords;
  for (const auto& [name, value] : options) {
    const auto same = std::ranges::find(keywords, name, &Keyword::first);
    (same != keywords.end() ? *same : keywords.emplace_back(name, std::vector<std::string>())).second.push_back(value);
  }
  return keywords;
}

/// Only the header's exception leaves the library.
auto publicly(auto call) {
  try {
    return call();
  } catch (const Error& error) {
    throw Failure(static_cast<FailureKind>(error.exit()), full_message(shown_error(error)));
  }
}

void run_controlled(const Task::Work& work, const Control& control, const TakeLine& take) {
  Task task(work);
  for (Task::News news; !news.has_ended;) {
    if (control.stop != nullptr && *control.stop) task.stop();
    news = task.news(kControlCheck);
    if (control.on_message) std::ranges::for_each(news.messages, std::cref(control.on_message));
    for (const auto line : news.output | std::views::split('\n')) {
      if (!line.empty()) take(std::string_view(line));
    }
  }
  task.result();
}

void run_named(std::string_view name, const std::vector<std::string>& places, const Options& options,
               const Control& control, const TakeLine& take) {
  publicly([&] {
    const Invocation invocation = invocation_of(command_named(name), places, keywords_from(options));
    if (needs_own_process(invocation)) fail(Exit::usage, "this needs a process of its own: run `freshet {}`", name);
    run_controlled(work_of(invocation), control, take);
  });
}

Summary summary_from(std::string_view line) {
  const nlohmann::json json = nlohmann::json::parse(line);
  const nlohmann::json& version = json.at("table_version");
  return {json.at("files_loaded"),
          json.at("files_held"),
          json.at("rows_written"),
          json.at("rows_rescued"),
          json.at("bad_records"),
          json.at("bytes_read"),
          version.is_null() ? -1 : version.get<int64_t>(),
          json.at("seconds"),
          std::string(line)};
}

}  // namespace

inline namespace v1 {

std::string_view version() { return FRESHET_VERSION; }

Summary load(const std::string& source, const std::string& table, const Options& options, const Control& control) {
  Summary summary;
  run_named("load", {source, table}, options, control, [&](std::string_view line) { summary = summary_from(line); });
  return summary;
}

void watch(const std::string& source, const std::string& table, const Options& options, const Control& control,
           const std::function<void(const Summary&)>& on_batch) {
  run_named("watch", {source, table}, options, control, [&](std::string_view line) {
    if (on_batch) on_batch(summary_from(line));
  });
}

std::vector<std::string> command(const std::string& name, const std::vector<std::string>& arguments,
                                 const Options& options, const Control& control) {
  std::vector<std::string> lines;
  run_named(name, arguments, options, control, [&](std::string_view line) { lines.emplace_back(line); });
  return lines;
}

std::vector<std::string> run_sql(const std::string& statements, const Options& options, const Control& control) {
  return command("sql", {statements}, options, control);
}

ArrowArrayStream read(const std::string& source, const Options& options, const Control& control) {
  return publicly([&] {
    const auto reader = std::make_shared<SourceRead>(source, keywords_from(options));
    run_controlled([&](Front& front) { return reader->open(front); }, control, [](std::string_view) {});
    const auto say = [control](const std::string& message) {
      if (control.on_message) control.on_message(message);
    };
    return arrow_stream(reader, {say, [stop = control.stop] { return stop != nullptr && *stop; }});
  });
}

}  // namespace v1
}  // namespace freshet
