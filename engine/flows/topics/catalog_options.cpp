// The options for tables that are given by name. None is stored, so that a table never says where a token is.

#include "engine/flows/topics/topics.h"
#include "engine/io/cloud/cloud_settings.h"

namespace freshet::topics {

std::vector<Topic> catalog_topics() {
  std::vector<Option> reaching = {
      {.flag = "catalog",
       .value = "URL",
       .otherwise = "$UNITY_CATALOG_URL",
       .help = "The [Unity Catalog](catalog.md) in which a table that is given as `catalog.schema.table` is found.",
       .apply = [](S s, V v) { s.catalog.url = checked_url(v.text, "it"); }},
      {.flag = "catalog-token-env",
       .value = "VARIABLE",
       .otherwise = "UNITY_CATALOG_TOKEN",
       .help = "The environment variable that holds the catalog's bearer token.",
       .apply = [](S s, V v) { s.catalog.token_variable = v.text; }},
      {.flag = "catalog-token-file",
       .value = "FILE",
       .help = "In its place, the file that holds it. It is read for each request.",
       .apply = [](S s, V v) { s.catalog.token_file = v.text; }},
  };
  std::vector<Option> placing = {
      {.flag = "location",
       .value = "DIR",
       .otherwise = "below the schema's or the catalog's storage root",
       .help = "Where the table lies, if its name is new to the catalog.",
       .apply = [](S s, V v) { s.catalog.location = v.text; }},
  };
  return {{"Unity Catalog", OptionScope::running, std::move(reaching)},
          {"A new table in Unity Catalog", OptionScope::feeding, std::move(placing)}};
}

}  // namespace freshet::topics
