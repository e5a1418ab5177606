#include "engine/flows/catalog/lookup.h"

#include <algorithm>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/flows/catalog/entry.h"
#include "engine/flows/catalog/known_places.h"
#include "engine/ingest/table_source.h"
#include "engine/io/paths.h"
#include "engine/ledger/ledger.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace unity {
namespace {

constexpr std::string_view kPlaceKind = "freshet catalog place 1\n";

std::unique_ptr<Storage> open_places() { return open_storage(state_folder({}) + "/catalog"); }

std::string place_file(const FullName& name, const CatalogSettings& settings) {
  return formatted("{:016x}", checksum(catalog_url(settings) + ' ' + fold_case(name.text())));
}

std::string recalled_location(const FullName& name, const CatalogSettings& settings) {
  try {
    const std::string sealed = open_places()->read(place_file(name, settings)).value_or("");
    return std::string(unseal(kPlaceKind, sealed).value_or(""));
  } catch (const Error&) {
    return "";
  }
}

/// Databricks keeps names in lower case, but the open-source server as they were given, and it matches them so.
bool respell(std::string& name, const Json& items) {
  const auto name_of_item = [](const Json& item) { return text_at(item, "name"); };
  const auto found =
      std::ranges::find_if(items, [&](const Json& item) { return fold_case(name_of_item(item)) == name; });
  if (found != items.end()) name = name_of_item(*found);
  return found != items.end();
}

/// Whether one location holds the other, so that a vacuum of that one would remove the other's files.
bool overlaps(const std::string& location, const Json& entry) {
  try {
    const std::string other = uri_location(text_at(entry, "storage_location"));
    return is_within(location, other) || is_within(other, location);
  } catch (const Error&) {
    return false;  // A view, or a table in a kind of storage that Freshet does not write to.
  }
}

class Lookup {
 public:
  Lookup(FullName name, const CatalogSettings& settings, Progress& progress)
      : name_(std::move(name)), settings_(settings), client_(settings, progress) {}

  std::optional<CatalogPlace> place(TableUse use) {
    const bool writes = use != TableUse::read;
    std::optional<Json> entry = client_.find_table(name_);
    if (!entry) {
      const bool is_listed = find_spelling();
      if (const std::optional<Json> spare = find_spare(client_, name_)) return place_of(*spare, use, false);
      // Another run may have replaced the entry meanwhile, and may be doing so again.
      entry = client_.find_table(name_);
      if (!entry && is_listed) fail_busy("{} is being changed in the catalog: try again", name_.text());
    }
    if (entry) return place_of(*entry, use, true);

    const bool is_told = use == TableUse::make && !settings_.location.empty();
    const std::string begun = is_told ? "" : recalled_location(name_, settings_);
    if (!begun.empty() && (is_delta_table(begun) || (!writes && is_begun_table(begun)))) {
      return CatalogPlace{name_, begun, false};
    }
    if (use != TableUse::make) return std::nullopt;
    const std::string location = is_told ? canonical_location(settings_.location) : location_below_root();
    check_is_free(location);
    return CatalogPlace{name_, location, false};
  }

 private:
  CatalogPlace place_of(const Json& entry, TableUse use, bool is_registered) const {
    const std::string location = delta_location(entry, name_, use != TableUse::read);
    // It may be on another machine's disk, or behind another endpoint.
    if (use == TableUse::make && settings_.location.empty() && !value_at(entry, "columns").empty() &&
        !is_delta_table(location)) {
      fail(
          "the catalog has {} in {}, where no table can be read from here: make that place reachable, or give it as "
          "--location, or LOCATION in SQL, to begin an empty table there",
          name_.text(), printable(location));
    }
    return {name_, location, is_registered};
  }

  std::optional<Json> find_schema() const {
    return client_.find("schemas/" + in_url(name_.catalog + '.' + name_.schema));
  }

  /// Returns whether the schema lists the name.
  bool find_spelling() {
    schema_ = find_schema();
    if (!schema_ && respell(name_.catalog, client_.list("catalogs", "catalogs")) &&
        respell(name_.schema, client_.list("schemas?catalog_name=" + in_url(name_.catalog), "schemas"))) {
      schema_ = find_schema();
    }
    if (!schema_) {
      fail("the catalog has no schema {}.{} for {}: create it there first", name_.catalog, name_.schema, name_.table);
    }
    siblings_ = client_.list(formatted("tables?catalog_name={}&schema_name={}&omit_columns=true&omit_properties=true",
                                       in_url(name_.catalog), in_url(name_.schema)),
                             "tables");
    if (respell(name_.table, siblings_)) return true;
    if (std::string spare = spare_name(name_).table; respell(spare, siblings_)) {
      name_.table = spare.substr(0, spare.size() - spare_name({}).table.size());
    }
    return false;
  }

  /// Beside `__unitystorage`, in which the catalog keeps its managed tables, and no other table may lie.
  std::string location_below_root() const {
    std::string root = text_at(*schema_, "storage_root");
    if (root.empty())
      root = text_at(client_.find("catalogs/" + in_url(name_.catalog)).value_or(Json()), "storage_root");
    if (root.empty()) {
      fail(Exit::usage,
           "{} is new, and neither its schema nor its catalog has a storage root: give --location DIR, or "
           "LOCATION in SQL",
           name_.text());
    }
    return join_path(uri_location(root), fold_case(formatted("{}/{}/{}", name_.catalog, name_.schema, name_.table)));
  }

  void check_is_free(const std::string& location) const {
    for (const Json& sibling : siblings_) {
      if (!overlaps(location, sibling)) continue;
      fail("{} is new and would go to {}, but the table {} lies in {}: give another place with --location DIR",
           name_.text(), printable(location), printable(text_at(sibling, "name")),
           printable(text_at(sibling, "storage_location")));
    }
  }

  FullName name_;
  const CatalogSettings& settings_;
  Client client_;
  std::optional<Json> schema_;
  Json siblings_;
};

std::optional<CatalogPlace> current_or_known_place(const FullName& name, const CatalogSettings& settings, TableUse use,
                                                   Progress& progress) {
  KnownPlaces::Answers none;
  KnownPlaces::Answers& known = KnownPlaces::current() == nullptr ? none : *KnownPlaces::current();
  const std::pair key(catalog_url(settings) + ' ' + name.text(), use);
  auto last = known.extract(key);
  try {
    std::optional<CatalogPlace> place = Lookup(name, settings, progress).place(use);
    if (place) known.emplace(key, *place);
    return place;
  } catch (const Error& error) {
    if (last.empty() || !is_passing(error.system_code())) throw;
    CatalogPlace& place = known.insert(std::move(last)).position->second;
    // The run that found it new may have registered it.
    if (!place.is_registered) place.is_registered = recalled_location(name, settings).empty();
    progress.say(formatted("{}; going on with {} in {}", error.what(), name.text(), printable(place.location)));
    return place;
  }
}

}  // namespace
}  // namespace unity

std::optional<CatalogPlace> look_up(const FullName& name, const CatalogSettings& settings, TableUse use,
                                    Progress& progress) {
  if (!settings.location.empty() && canonical_location(settings.location).contains("/__unitystorage")) {
    fail(Exit::usage, "{} is where the catalog keeps its managed tables: give another location",
         printable(canonical_location(settings.location)));
  }
  std::optional<CatalogPlace> place = unity::current_or_known_place(name, settings, use, progress);
  if (use == TableUse::make && !settings.location.empty() && canonical_location(settings.location) != place->location) {
    fail(Exit::usage, "the catalog has {} in {}, and not in {}: leave the location out, or name another table",
         name.text(), printable(place->location), printable(canonical_location(settings.location)));
  }
  return place;
}

void remember_place(const CatalogPlace& place, const CatalogSettings& settings) {
  try {
    const std::unique_ptr<Storage> places = unity::open_places();
    const std::string file = unity::place_file(place.name, settings);
    if (!place.is_registered) return places->put(file, seal(unity::kPlaceKind, place.location));
    if (places->stat(file)) places->remove(file);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the same command finds the same place without it.
  }
}

}  // namespace freshet
