#include "engine/flows/catalog/entry.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/url_text.h"
#include "engine/ingest/table_source.h"
#include "engine/io/cloud/location.h"
#include "engine/io/paths.h"

namespace freshet::unity {

std::string delta_location(const Json& entry, const FullName& name, bool writes) {
  const std::string type = text_at(entry, "table_type");
  const std::string format = text_at(entry, "data_source_format");
  const std::string uri = text_at(entry, "storage_location");
  if (type != "EXTERNAL" && (writes || type != "MANAGED")) {
    fail("{} has the type {} in the catalog, and Freshet {} tables; name another", printable(name.text()),
         excerpt(type), writes ? "changes only EXTERNAL" : "reads only EXTERNAL and MANAGED");
  }
  if (format != "DELTA") {
    fail("{} has the format {} in the catalog, and Freshet takes only DELTA; name another table",
         printable(name.text()), excerpt(format));
  }
  if (uri.empty()) fail("the catalog does not tell where {} lies", printable(name.text()));
  std::string location = uri_location(uri);
  if (!uri.contains('%') || is_delta_table(location)) return location;
  // Clients disagree on whether a location is escaped, so the table itself tells.
  std::string other = canonical_location(uri.starts_with("file:") ? uri : percent_decode(uri));
  if (is_delta_table(other)) return other;
  return location;
}

std::string location_uri(const std::string& location) {
  return is_remote(location) ? location : "file://" + percent_encode_all_but(location, "/-._~=@+,");
}

std::string uri_location(const std::string& uri) {
  if (!is_remote(uri) && !local_path(uri).starts_with('/')) {
    fail("the catalog's location {} is neither an absolute path nor a bucket's URL: correct it there", excerpt(uri));
  }
  return canonical_location(uri.starts_with("file:") ? percent_decode(uri) : uri);
}

FullName spare_name(FullName name) {
  name.table += "__freshet";
  return name;
}

std::optional<Json> find_spare(const Client& client, const FullName& name) {
  std::optional<Json> spare = client.find_table(spare_name(name));
  if (spare && !value_at(*spare, "properties").contains(kReplacesProperty)) spare.reset();
  return spare;
}

}  // namespace freshet::unity
