#include "bench/prices.h"

#include <chrono>
#include <sstream>

#include "datasets/plain_file.h"
#include "engine/base/formatted.h"
#include "engine/base/toml_table.h"

namespace freshet {
namespace {

constexpr int64_t kVersion = 1;
constexpr double kMost = 1e9;
constexpr double kMillion = 1e6;

template <typename Value>
Value needed(const TomlTable& table, std::string_view key, std::optional<Value> value) {
  if (!value) table.refuse(key, "is missing; `freshet plan --print-prices` shows a whole file");
  return *std::move(value);
}

double price_at(const TomlTable& table, std::string_view key, double least = 0) {
  return needed(table, key, table.number(key, least, kMost));
}

bool is_date(const std::string& text) {
  std::istringstream in(text);
  std::chrono::year_month_day day{};
  return (in >> std::chrono::parse("%F", day)) && formatted("{}", day) == text;
}

StoreTerms read_store(const TomlTable& table) {
  table.allow_only({"list", "read", "write", "event", "queue_request", "page_files", "request_bytes", "page_seconds",
                    "request_seconds", "event_seconds", "reads_per_second"});
  const uint64_t request_bytes = needed(table, "request_bytes", table.bytes("request_bytes"));
  if (request_bytes == 0) table.refuse("request_bytes", "must be above 0");
  return {.list = price_at(table, "list") / kMillion,
          .read = price_at(table, "read") / kMillion,
          .write = price_at(table, "write") / kMillion,
          .event = price_at(table, "event") / kMillion,
          .queue_request = table.number("queue_request", 0, kMost).value_or(0) / kMillion,
          .page_files = price_at(table, "page_files", 1),
          .request_bytes = static_cast<double>(request_bytes),
          .page_seconds = price_at(table, "page_seconds"),
          .request_seconds = price_at(table, "request_seconds"),
          .event_seconds = price_at(table, "event_seconds"),
          .reads_per_second = price_at(table, "reads_per_second", 1)};
}

}  // namespace

Prices read_prices(const std::string& path, SourceStorage storage) {
  const TomlTable top = path.empty() ? TomlTable::parse(built_in_prices().front().text, "the built-in prices")
                                     : TomlTable::parse(read_plain_file(path), path);
  if (needed(top, "version", top.integer("version", 1, INT64_MAX)) > kVersion) {
    top.refuse("version", formatted("is newer than this Freshet, which reads version {}", kVersion));
  }
  top.allow_only({"version", "date", "currency", "listing_budget", "s3", "adls", "gcs"});
  Prices prices = {.date = needed(top, "date", top.text("date")),
                   .currency = needed(top, "currency", top.text("currency")),
                   .listing_budget = price_at(top, "listing_budget")};
  if (!is_date(prices.date)) top.refuse("date", "must be a day such as \"2027-01-31\"");
  if (storage != SourceStorage::local) {
    const std::string_view name = kSourceStorageNames[static_cast<size_t>(storage)];
    prices.store = read_store(needed(top, name, top.table(name)));
  }
  return prices;
}

}  // namespace freshet
