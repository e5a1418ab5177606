#include "bench/systems.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bench/figure_names.h"
#include "bench/process.h"
#include "bench/scenario.h"
#include "datasets/plain_file.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

using Json = nlohmann::json;

/// Gives `read` the object that a process printed last. Returns what went wrong, or nothing.
template <typename Read>
std::string read_report(const ProcessResult& result, Read read) {
  if (!result.failure.empty()) return result.failure;
  try {
    read(Json::parse(result.last_line));
    return "";
  } catch (const Json::exception&) {
    return formatted("it printed \"{}\", not its report", excerpt(result.last_line));
  }
}

SystemVersion version_in(const std::string& name, const ProcessResult& result) {
  SystemVersion system = {name};
  system.not_run = read_report(result, [&](const Json& report) { report.at("version").get_to(system.version); });
  return system;
}

void note_fault(BenchSample& sample, std::string fault) {
  if (!fault.empty()) sample.faults.push_back(std::move(fault));
}

}  // namespace

LoadReport read_load_report(const std::string& line) {
  LoadReport load;
  const std::string failure = read_report({.last_line = line}, [&](const Json& report) {
    const Json& version = report.at("table_version");
    load = {report.at("files_loaded"), version.is_null() ? -1 : version.get<int64_t>(),
            report.at("seconds"),      report.at("files_held"),
            report.at("rows_written"), report.at("rows_rescued"),
            report.at("bad_records")};
    if (!report.contains("profile")) return;
    const Json& profile = report.at("profile");
    load.profile.push_back({std::string(figure::kRequests), profile.at("requests"), "calls"});
    for (const auto& [stage, seconds] : profile.at("stages").items()) {
      load.profile.push_back({std::string(figure::kStagePrefix) + stage, seconds, "s"});
    }
    // In the order in which data passes them, as the line has them.
    std::ranges::sort(load.profile.begin() + 1, load.profile.end(), {}, [&](const Figure& one) {
      return line.find(formatted("\"{}\":", one.name.substr(figure::kStagePrefix.size())));
    });
    load.profile.push_back({std::string(figure::kSerialShare), profile.at("serial_share"), "share"});
  });
  if (!failure.empty()) fail("{}", failure);
  return load;
}

Systems::Systems(std::string program, std::string python, const std::string& folder, const Progress& progress)
    : program_(std::move(program)), python_(std::move(python)), workspace_(folder), progress_(progress) {
  for (const EmbeddedFile& file : peer_scripts()) {
    write_plain_file(formatted("{}/{}.py", workspace_.path(), file.name), file.text);
  }
}

std::vector<std::string> Systems::script(const std::string& name, const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = {python_, formatted("{}/{}.py", workspace_.path(), name)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

ProcessResult Systems::ask_checker(const std::vector<std::string>& task) const {
  Json words = Json::array();
  for (const std::string& word : task) words.push_back(escape_bytes(word));
  try {
    if (!checker_) checker_.emplace(script("checker"), progress_);
    return {.last_line = checker_->ask(words.dump())};
  } catch (const Error& error) {
    checker_.reset();
    check_bench_stop(progress_);
    return {.failure = error.what()};
  }
}

SystemVersion Systems::probe_peer(const std::string& peer) const {
  return version_in(peer, run_process(script(peer + "_peer"), progress_));
}

SystemVersion Systems::probe_reader() const {
  SystemVersion reader = version_in("pyarrow", ask_checker({"version"}));
  if (!reader.not_run.empty()) {
    fail(
        "cannot check the output of runs with {} ({}); name a Python 3.11 or later that has pyarrow with --python, "
        "or run `./dev bench`, which installs one",
        printable(python_), reader.not_run);
  }
  return reader;
}

RunOutcome Systems::run_peer(const std::string& peer, const std::string& source, const std::string& output,
                             Duration limit, const std::string& endpoint) const {
  const ProcessResult result = run_process(script(peer + "_peer", {source, output, endpoint}), progress_, {limit});
  if (result.timed_out) return std::unexpected(formatted("it had not finished after {}", format_duration(limit)));
  BenchSample sample = {result.usage};
  std::string declined;
  const auto take_times_without_startup = [&](const Json& report) {
    if (declined = report.value("not_run", ""); !declined.empty()) return;
    report.at("seconds").get_to(sample.usage.seconds);
    report.at("cpu_seconds").get_to(sample.usage.cpu_seconds);
  };
  note_fault(sample, read_report(result, take_times_without_startup));
  if (!declined.empty()) return std::unexpected(declined);
  return sample;
}

void Systems::convert(const std::string& source, const std::string& output, std::string_view format) const {
  const ProcessResult result = run_process(script("convert", {source, output, std::string(format)}), progress_);
  if (!result.failure.empty()) fail("the dataset could not be converted to {}: {}", format, result.failure);
}

void Systems::read_output(const std::vector<std::string>& task, BenchSample& sample) const {
  const std::string failure = read_report(ask_checker(task), [&](const Json& report) {
    report.at("rows").get_to(sample.rows);
    report.at("parquet_bytes").get_to(sample.parquet_bytes);
    report.at("data_files").get_to(sample.data_files);
    for (const Json& fault : report.at("faults")) sample.faults.push_back(fault);
  });
  if (!failure.empty()) note_fault(sample, "the output could not be read: " + failure);
}

void Systems::check(std::vector<std::string> datasets, const std::string& output, BenchSample& sample) const {
  datasets.insert(datasets.begin(), {"check", output});
  read_output(datasets, sample);
}

void Systems::check_rows(uint64_t rows, const std::string& output, BenchSample& sample) const {
  read_output({"count_rows", output}, sample);
  if (sample.faults.empty() && sample.rows != rows) note_fault(sample, formatted("{} rows, not {}", sample.rows, rows));
}

CommittedFiles Systems::commits_of_files(const std::string& table, int64_t first) const {
  CommittedFiles files;
  const std::string failure =
      read_report(ask_checker({"commits_of_files", table, std::to_string(first)}), [&](const Json& report) {
        for (const auto& [name, file] : report.items()) files[name] = {file.at(0), file.at(1)};
      });
  if (!failure.empty()) fail("the table's log could not be read: {}", failure);
  return files;
}

}  // namespace freshet
