#include "engine/flows/catalog/kept_table.h"

#include <filesystem>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/base/ticker.h"
#include "engine/flows/catalog/publisher.h"

namespace freshet {
namespace {

/// What the catalog is given once the job has been told to stop.
constexpr Duration kTimeAfterStop = std::chrono::seconds(5);

/// Nothing for a path.
std::optional<CatalogPlace> needed_place(const std::string& table, const CatalogSettings& settings, TableUse use,
                                         Progress& progress) {
  const std::optional<FullName> name = full_name_in(table, settings);
  if (name) {
    std::optional<CatalogPlace> place = look_up(*name, settings, use, progress);
    if (!place) fail("the catalog has no table {}: `freshet load SOURCE TABLE` makes one", name->text());
    return place;
  }
  if (use != TableUse::make) return std::nullopt;
  if (!settings.location.empty()) {
    fail(Exit::usage, "--location is for a table that is given as catalog.schema.table, with --catalog URL");
  }
  if (std::error_code ignored; parse_full_name(table) && !std::filesystem::exists(table, ignored)) {
    progress.say(formatted("{} is taken for a folder; with --catalog URL it would be a name in Unity Catalog", table));
  }
  return std::nullopt;
}

}  // namespace

std::string locate_table(const std::string& table, const CatalogSettings& settings, TableUse use, Progress& progress) {
  const std::optional<CatalogPlace> place = needed_place(table, settings, use, progress);
  return place ? place->location : table;
}

std::optional<std::string> find_table(const std::string& table, const CatalogSettings& settings, Progress& progress) {
  const std::optional<FullName> name = full_name_in(table, settings);
  if (!name) return table;
  return look_up(*name, settings, TableUse::read, progress).transform([](const CatalogPlace& place) {
    return place.location;
  });
}

class KeptTable::Keeper {
 public:
  Keeper(CatalogPlace place, const CatalogSettings& settings, Progress& progress)
      : publisher_(std::move(place), settings), progress_(progress) {
    try {
      publisher_.publish(progress_);
    } catch (const Error& error) {
      if (progress_.stop || (!publisher_.place().is_registered && !is_passing(error.system_code()))) throw;
      is_due = true;
    }
    ticker_.emplace([this] { return step(); });
  }

  void finish() {
    ticker_.reset();
    Progress last{.say = progress_.say};
    const Ticker limit([&, left = kTimeAfterStop]() mutable {
      if (progress_.stop) left -= kStopCheckInterval;
      if (left <= Duration::zero()) last.stop = true;
      return kStopCheckInterval;
    });
    try {
      publisher_.publish(last);
    } catch (const std::exception& error) {
      const CatalogPlace& place = publisher_.place();
      const std::string cause = last.stop ? "the catalog took too long" : error.what();
      if (!place.is_registered) {
        fail("the rows are stored in {}, but {} is not registered: {}; the next run will try again",
             printable(place.location), place.name.text(), cause);
      }
      progress_.say(failure_line(cause));
    }
  }

  void say(std::string_view line) const { progress_.say(line); }

  std::atomic<bool> is_due = false;

 private:
  Duration step() {
    if (!is_due.exchange(false)) return kStopCheckInterval;
    try {
      publisher_.publish(progress_);
      if (!std::exchange(last_failure_, {}).empty()) progress_.say("the catalog is up to date again");
      backoff_.reset();
      return kStopCheckInterval;
    } catch (const std::exception& error) {
      is_due = true;
      if (!progress_.stop && std::exchange(last_failure_, error.what()).empty())
        progress_.say(failure_line(error.what()));
      return backoff_.next();
    }
  }

  std::string failure_line(std::string_view cause) const {
    return formatted("cannot update {} in the catalog, which affects no row, and will be tried again: {}",
                     publisher_.place().name.text(), cause);
  }

  Publisher publisher_;
  Progress& progress_;
  Backoff backoff_{std::chrono::milliseconds(500)};
  std::string last_failure_;
  std::optional<Ticker> ticker_;
};

KeptTable::KeptTable(const std::string& table, const CatalogSettings& settings, TableUse use, Progress& progress) {
  std::optional<CatalogPlace> place = needed_place(table, settings, use, progress);
  location_ = place ? place->location : table;
  if (place && use != TableUse::read) keeper_ = std::make_unique<Keeper>(std::move(*place), settings, progress);
}

KeptTable::~KeptTable() {
  try {
    if (keeper_) keeper_->finish();
  } catch (const std::exception& error) {
    keeper_->say(error.what());
  }
}

void KeptTable::note_commit() {
  if (keeper_) keeper_->is_due = true;
}

void KeptTable::finish() {
  if (const std::unique_ptr<Keeper> keeper = std::move(keeper_)) keeper->finish();
}

}  // namespace freshet
