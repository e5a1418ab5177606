// Where the server has the API for Delta clients, columns are set in one request. Otherwise an entry can only be
// deleted and made anew, so a spare is registered first, with all that the entry has:
//
//   make the spare, give it the grants | delete the entry | make it from the spare, give it the grants | drop the spare
//
// The spare proves that we may register the table, shows who would own it, and tells any later run on any machine where
// the table lies and what is left to do. Databricks refuses two tables in one location, so nothing is deleted there.
// Runs take turns by a lock in the table, and read its log while they hold it, so that columns never go back.

#include "engine/flows/catalog/publisher.h"

#include <algorithm>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/delta/snapshot.h"
#include "engine/flows/catalog/columns.h"
#include "engine/flows/catalog/entry.h"
#include "engine/ledger/flow_lock.h"
#include "engine/ledger/ledger.h"

namespace freshet {
namespace unity {
namespace {

/// One try to bring an entry up to date.
class Update {
 public:
  Update(CatalogPlace& place, DeltaTable& table, const CatalogSettings& settings, Progress& progress)
      : place_(place), name_(place.name), table_(table), progress_(progress), client_(settings, progress) {}

  /// Returns why the catalog cannot have the table's columns, or "".
  std::string run() {
    if (const auto entry = our_entry(); entry && columns(*entry).are_in(*entry) && !find_spare(client_, name_)) {
      place_.is_registered = true;
      return "";
    }
    const std::unique_ptr<Lock> lock = await_lock(table_.storage(), formatted("{}/.catalog.lock", kLedgerFolder),
                                                  "is updating the catalog", progress_.stop);
    table_.refresh();
    std::optional<Json> entry = settled_entry();
    if (!entry && place_.is_registered) return "it was dropped or renamed during this run";
    if (!entry) {
      entry = create(name_, {{"comment", table_.snapshot().metadata.description.value_or("")}});
      progress_.say(formatted("registered {} at {}", name_.text(), printable(place_.location)));
    }
    place_.is_registered = true;
    return columns(*entry).are_in(*entry) ? "" : set_columns(*entry);
  }

 private:
  TableColumns columns(const Json& entry) const {
    return {table_.snapshot().metadata.schema_json, table_.partition_columns(), entry};
  }

  void check_is_ours(const Json& entry, const FullName& name) const {
    const std::string location = delta_location(entry, name, true);
    if (location == place_.location) return;
    fail("the catalog now has {} in {}, which is another table", name.text(), printable(location));
  }

  std::optional<Json> our_entry() const {
    std::optional<Json> entry = client_.find_table(name_);
    if (entry) check_is_ours(*entry, name_);
    return entry;
  }

  /// The entry, once what a spare tells of is finished or undone.
  std::optional<Json> settled_entry() {
    const std::optional<Json> spare = find_spare(client_, name_);
    std::optional<Json> entry = our_entry();
    if (!spare) return entry;
    check_is_ours(*spare, spare_name(name_));
    if (!entry) {
      place_.is_registered = false;
      Json model = *spare;
      model.at("properties").erase(kReplacesProperty);
      entry = create(name_, model);
      // Only its owner sees all of the spare's grants, and no call gives a table back.
      if (const std::string owner = text_at(*spare, "owner"); !owner.empty() && owner != text_at(*entry, "owner")) {
        drop(name_);
        fail("{} was being registered anew, which takes a run with the token of its owner {}", name_.text(),
             printable(owner));
      }
    }
    place_.is_registered = true;
    if (text_at(*entry, "table_id") != text_at(spare->at("properties"), kReplacesProperty)) {
      copy_grants(spare_name(name_), name_);
      if (const std::string owner = text_at(*spare, "owner"); owner != text_at(*entry, "owner")) {
        progress_.say(formatted("{} was registered anew, and now belongs to {} in place of {}", name_.text(),
                                printable(text_at(*entry, "owner")), printable(owner)));
      }
    }
    drop(spare_name(name_));
    return entry;
  }

  /// With the model's comments and properties.
  Json create(const FullName& name, const Json& model) const {
    Json request = {{"name", name.table},
                    {"catalog_name", name.catalog},
                    {"schema_name", name.schema},
                    {"table_type", "EXTERNAL"},
                    {"data_source_format", "DELTA"},
                    {"storage_location", location_uri(place_.location)},
                    {"columns", columns(model).infos()}};
    for (const char* key : {"comment", "properties", "storage_location"}) {
      if (const Json& value = value_at(model, key); !value.is_null() && value != Json("")) request[key] = value;
    }
    const Answer answer = client_.ask("POST", "tables", request);
    // The name may be taken by our own request, whose reply was lost.
    const std::optional<Json> made = answer.is_good() ? std::nullopt : client_.find_table(name);
    if (!made) return answer.checked();
    check_is_ours(*made, name);
    return *made;
  }

  void drop(const FullName& name) const {
    const Answer answer = client_.ask("DELETE", "tables/" + in_url(name.text()));
    if (answer.status != 404) answer.checked();
  }

  void copy_grants(const FullName& from, const FullName& to) const {
    const auto path = [](const FullName& name) { return "permissions/table/" + in_url(name.text()); };
    Json changes = Json::array();
    for (const Json& grant : client_.list(path(from), "privilege_assignments")) {
      if (array_at(grant, "privileges").empty()) continue;
      changes.push_back({{"principal", text_at(grant, "principal")},
                         {"add", array_at(grant, "privileges")},
                         {"remove", Json::array()}});
    }
    if (!changes.empty()) client_.ask("PATCH", path(to), {{"changes", changes}}).checked();
  }

  std::string set_columns(const Json& entry) {
    const Json is_the_same = {{"type", "assert-table-uuid"}, {"uuid", text_at(entry, "table_id")}};
    const Answer answer =
        client_.ask("POST",
                    formatted("delta/v1/catalogs/{}/schemas/{}/tables/{}", in_url(name_.catalog), in_url(name_.schema),
                              in_url(name_.table)),
                    {{"requirements", Json::array({is_the_same})}, {"updates", columns(entry).updates()}});
    if (answer.is_good()) return "";
    if (answer.status == 409) fail_busy("{}", answer.account);
    const bool has_no_such_call = answer.status == 404 || answer.status == 405 || answer.status == 501 ||
                                  text_at(value_at(answer.body, "error"), "type") == "UnsupportedTableFormatException";
    if (!has_no_such_call) return answer.account;

    std::string obstacle;
    try {
      delete_behind_spare(entry);
    } catch (const Error& error) {
      if (progress_.stop || is_passing(error.system_code())) throw;
      obstacle = formatted("the server can change them only by registering the table anew, and {}", error.what());
    }
    settled_entry();
    return obstacle;
  }

  void delete_behind_spare(const Json& entry) {
    const auto is_masked = [](const Json& column) { return !value_at(column, "mask").empty(); };
    if (!value_at(entry, "row_filter").empty() || !value_at(entry, "table_constraints").empty() ||
        std::ranges::any_of(array_at(entry, "columns"), is_masked)) {
      fail("its filters, masks or constraints would be lost");
    }
    Json model = entry;
    model["properties"][kReplacesProperty] = text_at(entry, "table_id");
    const Json spare = create(spare_name(name_), model);
    if (!find_spare(client_, name_)) fail("{} is taken", spare_name(name_).text());
    if (const std::string owner = text_at(entry, "owner"); !owner.empty() && owner != text_at(spare, "owner")) {
      fail("{} would no longer own it; a run with that owner's token can", printable(owner));
    }
    copy_grants(name_, spare_name(name_));
    // A deletion takes no condition, so this is the last moment to see that the entry is still the one that was copied.
    const Json now = our_entry().value_or(Json());
    for (const char* key : {"table_id", "updated_at"}) {
      if (value_at(now, key) == value_at(entry, key)) continue;
      // It would bring back an entry that somebody has dropped, or grants that are gone.
      drop(spare_name(name_));
      fail_busy("{} is being changed in the catalog", name_.text());
    }
    place_.is_registered = false;
    drop(name_);
  }

  CatalogPlace& place_;
  const FullName& name_;
  DeltaTable& table_;
  Progress& progress_;
  Client client_;
};

}  // namespace
}  // namespace unity

Publisher::Publisher(CatalogPlace place, CatalogSettings settings)
    : place_(std::move(place)), settings_(std::move(settings)), storage_(open_storage(place_.location)) {
  remember_place(place_, settings_);
}

void Publisher::publish(Progress& progress) {
  table_ ? table_->refresh() : void(table_.emplace(*storage_));
  if (!table_->exists() || table_->snapshot().metadata.schema_json == published_schema_) return;
  const std::string obstacle = unity::Update(place_, *table_, settings_, progress).run();
  published_schema_ = table_->snapshot().metadata.schema_json;
  remember_place(place_, settings_);
  if (obstacle.empty()) return;
  progress.say(formatted("the columns of {} in the catalog are out of date, which affects no row: {}",
                         place_.name.text(), obstacle));
}

}  // namespace freshet
