#include <algorithm>

#include "cli/commands.h"
#include "cli/decimal_flag.h"
#include "reports/plan/check.h"
#include "reports/plan/plan.h"

namespace freshet {
namespace {

double seconds_flag(const Arguments& arguments, std::string_view name, double otherwise) {
  return arguments.has(name) ? static_cast<double>(arguments.number(name, 0, ValueKind::duration)) / 1e9 : otherwise;
}

/// As decimal_flag, which may be followed by k, M or B.
double count_flag(const Arguments& arguments, std::string_view name) {
  const std::string text = arguments.text(name, "0");
  const size_t suffix = text.empty() ? std::string::npos : std::string_view("kKmMbB").find(text.back());
  const bool has_suffix = suffix != std::string::npos;
  const std::optional<double> number = decimal_in(std::string_view(text).substr(0, text.size() - (has_suffix ? 1 : 0)));
  if (!number) fail(Exit::usage, "{}: \"{}\" is not a number such as 5000, 2e6, 100k, 1.5M or 1B", name, excerpt(text));
  constexpr auto kFactors = std::to_array({1e3, 1e6, 1e9});
  return *number * (has_suffix ? kFactors[suffix / 2] : 1);
}

double bytes_flag(const Arguments& arguments, std::string_view name, double otherwise) {
  return arguments.has(name) ? static_cast<double>(arguments.number(name, 0, ValueKind::bytes)) : otherwise;
}

/// The first choice is the default.
template <typename Enum>
Enum choice_flag(const Arguments& arguments, std::string_view name, std::string_view choices) {
  return static_cast<Enum>(arguments.number(name, 0, ValueKind::choice, choices));
}

Workload workload_of(const Arguments& arguments) {
  if (!arguments.has("--files-per-day")) fail(Exit::usage, "plan needs --files-per-day; see `freshet plan --help`");
  Workload work;
  work.files_per_day = count_flag(arguments, "--files-per-day");
  work.file_bytes = bytes_flag(arguments, "--file-size", work.file_bytes);
  work.days = decimal_flag(arguments, "--days", work.days);
  work.latency_seconds = seconds_flag(arguments, "--latency", work.latency_seconds);
  if (arguments.has("--peak-rate")) work.peak_rate = count_flag(arguments, "--peak-rate");
  work.existing_files = count_flag(arguments, "--existing-files");
  work.outage_seconds = seconds_flag(arguments, "--outage", work.outage_seconds);
  work.within_seconds = seconds_flag(arguments, "--within", work.within_seconds);
  work.format = choice_flag<DatasetFormat>(arguments, "--format", "json|csv");
  work.storage = choice_flag<SourceStorage>(arguments, "--storage", "local|s3|adls|gcs");
  if (arguments.has("--cores")) work.cores = arguments.number("--cores", 0);
  if (arguments.has("--ram")) work.ram_bytes = bytes_flag(arguments, "--ram", 0);
  work.check();
  return work;
}

Exit run_check(const Arguments& arguments, const Front& front) {
  const std::vector<Prediction> predictions =
      check_predictions(results_for_plan(arguments.all("--results")), results_for_plan(arguments.all("--check")));
  front.print(arguments.has("--json") ? predictions_json(predictions) : predictions_text(predictions));
  if (std::ranges::all_of(predictions, &Prediction::holds)) return Exit::done;
  front.flush();
  fail(Exit::limit_passed, "some predictions are more than {:.0f}% off", 100 * kPredictionTolerance);
}

Exit run_plan(const Arguments& arguments, Front& front) {
  if (arguments.has("--print-prices")) {
    front.print(built_in_prices().front().text);
    return Exit::done;
  }
  if (arguments.has("--check")) return run_check(arguments, front);
  const Workload work = workload_of(arguments);
  const Prices prices = read_prices(arguments.text("--prices"), work.storage);
  const Calibration calibration(results_for_plan(arguments.all("--results")), work.format, work.file_bytes);
  const CapacityPlan plan = make_plan(work, calibration, prices);
  front.print(arguments.has("--json") ? plan_json(plan) : plan_text(plan));
  return Exit::done;
}

}  // namespace

Command plan_command() {
  return {.name = "plan",
          .summary = "Say what a feed will need: cores, memory, space, money, listing or notification, and Spark.",
          .examples = {"freshet plan --files-per-day 100000 --file-size 4kB --days 730 --latency 5s",
                       "freshet plan --files-per-day 2e6 --peak-rate 500 --latency 1m --storage s3 --json",
                       "freshet bench calibrate -o mine.json && freshet plan --files-per-day 5000 --results mine.json"},
          .parameters =
              {{"--files-per-day", "N", "New files a day, such as 5000, 100k or 2M."},
               {"--file-size", "SIZE", "Their mean size, uncompressed. Default: 4kB."},
               {"--days", "N", "How far to plan. Default: 730."},
               {"--latency", "TIME", "The longest that a file may wait for its commit. Default: 5s."},
               {"--peak-rate", "N", "Files a second at the busiest time. Default: the day's average."},
               {"--existing-files", "N", "Files that the source holds already. Default: 0."},
               {"--format", "json|csv", "Default: json."},
               {"--storage", "local|s3|adls|gcs", "Default: local. The figures for object stores are assumed."},
               {"--outage", "TIME", "The outage to catch up after. Default: 1h."},
               {"--within", "TIME", "The longest that a backfill or catching up may take. Default: 24h."},
               {"--cores", "N", "Of your machine. Default: the calibration's, or more if the peak needs them."},
               {"--ram", "SIZE", "Of your machine. Default: the calibration's."},
               {.name = "--results",
                .value = "FILE",
                .help = "Calibrate by what `freshet bench -o` wrote, not by the project's results. May be repeated.",
                .repeats = true},
               {"--prices", "FILE", "In place of the built-in price file."},
               {"--print-prices", "", "Print the built-in price file, to edit, and make no plan."},
               {.name = "--check",
                .value = "FILE",
                .help = "Make no plan, but predict the runs in these results. Exit 5 if one is more than 25% off.",
                .repeats = true},
               {"--json", "", "Print one JSON object."}},
          .run = run_plan,
          .read_only = true};
}

}  // namespace freshet
